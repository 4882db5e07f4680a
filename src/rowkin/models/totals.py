"""A family's statistics of all the rows, from sums over their parts.

Where a linear predictor is needed, `kept` is the key under which each part holds its own.
"""

from collections.abc import Callable

import numpy as np

from rowkin.families import Family, Units, append_shape
from rowkin.outcome import Outcome
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array
from rowkin.runtime.shelves import Key


def standardised(rows: Rows, family: Family) -> tuple[Rows, Units]:
    """The rows without their units, and those."""

    def average(terms: Callable[[Outcome], tuple[Array, Array]]) -> float:
        total, weight = rows.sum(_weighted_total, terms)
        return float(total / weight)

    units = family.units(average)
    return rows.with_outcome(units.removed_from), units


def _weighted_total(
    part: Part, terms: Callable[[Outcome], tuple[Array, Array]]
) -> tuple[float, float]:
    values, weights = terms(part.outcome)
    return np.sum(values * weights), np.sum(weights)


def null_predictor(rows: Rows, family: Family) -> Array:
    if rows.whole:
        # The family of a stage finds its constant in steps, and never has its rows in parts.
        return family.null_predictor(rows.whole.outcome)
    observed, volume = rows.sum(_observed_total, family)
    return family.link(observed / volume)


def _observed_total(part: Part, family: Family) -> tuple[Array, float]:
    volume = part.outcome.volume
    return volume @ family.observed(part.outcome), volume.sum()


def imbalance(rows: Rows, family: Family, kept: Key) -> float:
    if rows.whole:
        return family.imbalance(rows.whole.outcome, rows.whole.shelf[kept])
    if family.is_categorical:
        return 0.0
    (observed, volume), predicted = rows.sum(_observed_and_predicted, family, kept)
    return float((family.link(observed / volume) - family.link(predicted / volume))[0])


def _observed_and_predicted(
    part: Part, family: Family, kept: Key
) -> tuple[tuple[Array, float], Array]:
    predicted = part.outcome.volume @ family.inverse_link(part.shelf[kept])
    return _observed_total(part, family), predicted


def dispersion(rows: Rows, family: Family, kept: Key) -> float:
    return family.dispersion_from(rows.sum(_noise_totals, family, kept), len(rows))


def _noise_totals(part: Part, family: Family, kept: Key) -> Array:
    derivatives = family.gradient_hessian(part.outcome, part.shelf[kept])
    return family.noise_totals(part.outcome, *derivatives)


def fit_shape(rows: Rows, family: Family, kept: Key) -> Array:
    if rows.whole:
        return family.fit_shape(rows.whole.outcome, rows.whole.shelf[kept])
    return family.least_shape(lambda shape: rows.sum(_loss_under_shape, family, kept, shape))


def _loss_under_shape(part: Part, family: Family, kept: Key, shape: Array) -> float:
    linear_predictor = append_shape(part.shelf[kept][:, : family.n_outputs], shape)
    return float(part.outcome.weight @ family.loss(part.outcome, linear_predictor))


def target_varies(rows: Rows, family: Family) -> bool:
    ends = np.concatenate(rows.map(_observed_ends, family))
    return bool(np.ptp(ends, axis=0).any())


def _observed_ends(part: Part, family: Family) -> Array:
    observed = family.observed(part.outcome)
    return np.array([observed.min(axis=0), observed.max(axis=0)])


def shift(part: Part, kept: Key, amount: Array | float, n_columns: int | None = None) -> None:
    """Add to the first so many columns of a kept linear predictor."""
    part.shelf[kept][:, :n_columns] += amount
