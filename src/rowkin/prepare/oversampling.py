"""SMOTE (Chawla and others, 2002), for any mix of numbers, categories and gaps."""

from dataclasses import dataclass, replace

import numpy as np

from rowkin.outcome import Outcome
from rowkin.prepare.features import Features
from rowkin.prepare.imputation import column_ranges, two_valued
from rowkin.prepare.neighbours import nearest
from rowkin.records import Array
from rowkin.runtime.seeding import generator


@dataclass(frozen=True)
class SyntheticSamples:
    """New rows, each a `step` of up to a half from its `near` parent towards its `far` one."""

    near: Array
    far: Array
    step: Array

    @classmethod
    def draw(
        cls, values: Array, nominal: Array, y: Array, neighbours: int, seed: int, jobs: int | None
    ) -> "SyntheticSamples":
        """Enough to bring every class up to the largest. A class of one row is copied."""
        random, sizes, ranges = generator(seed), np.bincount(y), column_ranges(values)
        pairs = [np.zeros((0, 2), np.intp)]
        for label in np.flatnonzero((sizes > 0) & (sizes < sizes.max())):
            members, wanted = np.flatnonzero(y == label), sizes.max() - sizes[label]
            used, drawn = np.unique(
                np.resize(random.permutation(len(members)), wanted), return_inverse=True
            )
            count = min(neighbours + 1, len(members))
            found = nearest(
                values[members],
                values[members],
                nominal,
                ranges,
                np.column_stack([used, np.full(len(used), -1)]),
                count,
                jobs,
            )
            others = np.take_along_axis(
                found, np.argsort(found == used[:, None], 1, kind="stable"), 1
            )
            pairs.append(
                members[
                    np.column_stack(
                        [
                            used[drawn],
                            others[drawn, random.integers(max(count - 1, 1), size=wanted)],
                        ]
                    )
                ]
            )
        first, second = np.vstack(pairs).T
        step = random.random(len(first))
        return cls(
            np.where(step < 0.5, first, second),
            np.where(step < 0.5, second, first),
            np.minimum(step, 1 - step),
        )

    def between(self, column: Array) -> Array:
        """Numbers between the parents', whole if all are. Beside a gap, the near parent's."""
        near, far = column[self.near], column[self.far]
        made = near + self.step * np.nan_to_num(far - near)
        return made if np.nan_to_num(column % 1).any() else made.round()


def oversampled(
    features: Features, outcome: Outcome, seed: int, neighbours: int = 5
) -> tuple[Features, Outcome]:
    """Balance the classes' rows, but keep each class's total weight, and so the probabilities."""
    values, y = features.values, outcome.y.astype(np.intp)
    nominal = features.categorical | two_valued(values)
    new = SyntheticSamples.draw(values, nominal, y, neighbours, seed, 1)
    rows = np.append(np.arange(len(y)), new.near)
    grown, values = outcome.take(rows), values[rows]
    for place in np.flatnonzero(~nominal):
        values[len(y) :, place] = new.between(features.values[:, place])
    shrinking = (
        np.bincount(y, outcome.weight)[y[rows]] / np.bincount(y[rows], grown.weight)[y[rows]]
    )
    return Features(values, features.info), replace(grown, weight=grown.weight * shrinking)
