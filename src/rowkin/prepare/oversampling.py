"""SMOTE (Chawla and others, 2002), for any mix of numbers, categories and gaps."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rowkin.outcome import Outcome
from rowkin.prepare.features import Features
from rowkin.prepare.imputation import column_ranges, two_valued
from rowkin.prepare.neighbours import ANY_COLUMN, nearest
from rowkin.records import Array
from rowkin.runtime.seeding import generator

# The number that Chawla and others used.
N_NEIGHBOURS = 5


@dataclass(frozen=True, kw_only=True)
class SyntheticSamples:
    """New rows, each a `step` of up to a half from its `near` parent towards its `far` one."""

    near: Array
    far: Array
    step: Array

    @classmethod
    def draw(
        cls,
        values: Array,
        nominal: Array,
        labels: Array,
        *,
        n_neighbours: int,
        seed: int,
        jobs: int | None,
    ) -> Self:
        """Enough to bring every class up to the largest. A class of one row is copied."""
        random = generator(seed)
        class_sizes = np.bincount(labels)
        ranges = column_ranges(values)
        pairs = [np.zeros((0, 2), np.intp)]
        for label in np.flatnonzero((class_sizes > 0) & (class_sizes < class_sizes.max())):
            members = np.flatnonzero(labels == label)
            n_new = class_sizes.max() - len(members)
            # Members take turns, so that each is the origin of about as many new rows.
            origins = np.resize(random.permutation(len(members)), n_new)
            candidates = _neighbours_of(
                origins, values[members], nominal, ranges, count=n_neighbours, jobs=jobs
            )
            choice = random.integers(candidates.shape[1], size=n_new)
            partners = candidates[np.arange(n_new), choice]
            pairs.append(np.column_stack([members[origins], members[partners]]))
        origin, partner = np.vstack(pairs).T
        step = random.random(len(origin))
        is_nearer_origin = step < 0.5
        return cls(
            near=np.where(is_nearer_origin, origin, partner),
            far=np.where(is_nearer_origin, partner, origin),
            step=np.minimum(step, 1 - step),
        )

    def between(self, column: Array) -> Array:
        """Numbers between the parents', whole if all are. Beside a gap, the near parent's."""
        difference = np.nan_to_num(column[self.far] - column[self.near])
        interpolated = column[self.near] + self.step * difference
        has_fractions = np.nan_to_num(column % 1).any()
        return interpolated if has_fractions else interpolated.round()


def _neighbours_of(
    rows: Array, values: Array, nominal: Array, ranges: Array, *, count: int, jobs: int | None
) -> Array:
    """For each of these rows, up to `count` nearest other rows, or itself if it is alone."""
    distinct, distinct_index = np.unique(rows, return_inverse=True)
    queries = np.column_stack([distinct, np.full(len(distinct), ANY_COLUMN)])
    n_with_itself = min(count + 1, len(values))
    found = nearest(values, values, nominal, ranges, queries, count=n_with_itself, jobs=jobs)
    # A row is not always its own nearest: a copy may come first, and its own gaps count.
    itself_last = np.argsort(found == distinct[:, None], axis=1, kind="stable")
    others = np.take_along_axis(found, itself_last, axis=1)
    return others[distinct_index, : max(n_with_itself - 1, 1)]


def oversampled(features: Features, outcome: Outcome, seed: int) -> tuple[Features, Outcome]:
    """Balance the classes' rows, but keep each class's total weight, and so the probabilities."""
    labels = outcome.y.astype(np.intp)
    nominal = features.categorical | two_valued(features.values)
    samples = SyntheticSamples.draw(
        features.values, nominal, labels, n_neighbours=N_NEIGHBOURS, seed=seed, jobs=1
    )
    rows = np.append(np.arange(len(labels)), samples.near)
    values = features.values[rows]
    for index in np.flatnonzero(~nominal):
        values[len(labels) :, index] = samples.between(features.values[:, index])

    resampled = outcome.take(rows)
    new_labels = labels[rows]
    class_weight_before = np.bincount(labels, outcome.weight)[new_labels]
    class_weight_after = np.bincount(new_labels, resampled.weight)[new_labels]
    weight = resampled.weight * (class_weight_before / class_weight_after)
    return Features(values, features.info), replace(resampled, weight=weight)
