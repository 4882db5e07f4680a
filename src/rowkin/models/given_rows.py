"""From the arguments of an estimator's `fit` or `score` to the rows that it works on."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from rowkin.data.frames import with_columns
from rowkin.errors import DataError, listing, require
from rowkin.families import Family
from rowkin.models.sample import Sample
from rowkin.outcome import Outcome
from rowkin.prepare.encoding import Encoder
from rowkin.records import Array
from rowkin.scoring.groups import keep_together, row_hashes

# Below this share of distinct rows, a table is a few profiles, each many times over, and its
# repeats are no copies.
_LEAST_DISTINCT_SHARE = 0.2
_UNGROUPED = -1


def target_array(estimator: object, y: Any, dtype: type | None) -> Array:
    """One finite value for each row. scikit-learn's checks look for the wording of the refusal."""
    if y is None:
        name = type(estimator).__name__
        raise DataError(f"{name} requires y to be passed, but the target y is None.")
    return check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=dtype, input_name="y")


def class_ranks(classes: Array, y: Any, ordered: bool | tuple[Any, ...]) -> Array:
    """The place of each of the sorted `classes` in the order that `Classifier.fit` was given."""
    dtype = getattr(y, "dtype", None)
    if not isinstance(ordered, bool | np.bool_):
        order = pd.Index(list(ordered)).unique()
    elif ordered and isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        order = dtype.categories
    else:
        return np.arange(len(classes))
    places = order.get_indexer(classes)
    require((places >= 0).all(), f"ordered lacks {listing(classes[places < 0].tolist())}.")
    return np.argsort(np.argsort(places))


def row_amounts(given: ArrayLike | None, n_rows: int, name: str) -> Array:
    """A weight or an exposure for each row, from an array, from one number, or else 1."""
    if given is None:
        return np.ones(n_rows)
    amounts = np.asarray(given, float)
    if amounts.ndim and amounts.shape != (n_rows,):
        raise DataError(f"{name} has the shape {amounts.shape}, but X has {n_rows} rows.")
    amounts = np.broadcast_to(amounts, n_rows)
    is_valid = np.isfinite(amounts) & (amounts >= 0)
    if not is_valid.all():
        row = is_valid.argmin()
        raise DataError(f"{name} must be zero or more, but row {row + 1} holds {amounts[row]}.")
    return amounts


def given_outcome(
    rows: Any,
    y: Array,
    *,
    sample_weight: ArrayLike | None,
    exposure: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Outcome:
    """The outcome of some `rows`, from scikit-learn's arguments."""
    check_consistent_length(rows, y, groups)
    if groups is None:
        group = np.full(len(y), _UNGROUPED)
    else:
        group, _ = pd.factorize(np.asarray(groups), use_na_sentinel=False)
    return Outcome.of(
        y,
        weight=row_amounts(sample_weight, len(y), "sample_weight"),
        exposure=row_amounts(exposure, len(y), "exposure"),
        group=group,
    )


def given_sample(encoder: Encoder, frame: pd.DataFrame, outcome: Outcome) -> Sample:
    """The rows that count, just as they were given, for intervals."""
    has_volume = outcome.volume > 0
    outcome = outcome.take(has_volume)
    groups = None if outcome.group[0] == _UNGROUPED else outcome.group
    return Sample.of(encoder.encode(frame[has_volume]), outcome, groups)


def check_possible(outcome: Outcome, family: Family) -> None:
    """Refuse an outcome that the family cannot produce, or in which no row counts."""
    refuse_impossible(outcome, family.impossible_rows(outcome))


def refuse_impossible(outcome: Outcome, rules: list[tuple[Array, str]]) -> None:
    for is_impossible, rule in rules:
        rows = np.flatnonzero(is_impossible & (outcome.weight > 0))
        if rows.size:
            raise DataError(f"Row {rows[0] + 1} has y = {outcome.y[rows[0]]:g}, but {rule}.")
    if not outcome.volume.any():
        raise DataError("Every sample weight or exposure is zero, which leaves nothing to fit.")


def training_rows(frame: pd.DataFrame, outcome: Outcome) -> tuple[pd.DataFrame, Outcome]:
    """The rows as a study would have them, with a mean weight of 1, whatever their order.

    Copies of a row become one row of their total weight. Rows that are alike only because the
    columns have few values stay apart, since each of them is evidence.
    """
    has_volume = outcome.volume > 0
    frame = frame[has_volume]
    outcome = outcome.take(has_volume)

    hashes = _hashes_apart_from_weight(frame, outcome)
    _, rows, distinct_index = np.unique(hashes, return_index=True, return_inverse=True)
    if _are_repeats_copies(frame.iloc[rows], len(frame)):
        weight = np.bincount(distinct_index, outcome.weight)
    else:
        rows = np.lexsort([outcome.weight, hashes])
        weight = outcome.weight[rows]
    frame = frame.iloc[rows]
    outcome = replace(outcome.take(rows), weight=weight / weight.mean())

    given_groups = None if outcome.group[0] == _UNGROUPED else outcome.group
    group, _ = keep_together(frame, given_groups, target=outcome.y)
    return frame, replace(outcome, group=group)


def _are_repeats_copies(distinct: pd.DataFrame, n_rows: int) -> bool:
    """Whether some measurement is so fine that no two different rows share a value of it."""
    if len(distinct) < _LEAST_DISTINCT_SHARE * n_rows:
        return False
    return any(cells.is_unique for _, cells in distinct.select_dtypes(float).items())


def _hashes_apart_from_weight(frame: pd.DataFrame, outcome: Outcome) -> Array:
    # The hashes set the order of the rows, and ranks keep that order the same in any units.
    numbers = frame.select_dtypes(float)
    ranks = {name: _ranks(cells) for name, cells in numbers.items()}
    compared = {name: _ranks(array) for name, array in outcome.arrays.items() if name != "weight"}
    return row_hashes(pd.DataFrame({"inputs": row_hashes(with_columns(frame, ranks)), **compared}))


def _ranks(values: Array | pd.Series) -> Array:
    return pd.factorize(values, sort=True)[0]


def deviance_explained(outcome: Outcome, rate: Array, family: Family) -> float:
    """D squared of predicted rates, under a family whose loss is half its deviance."""
    check_possible(outcome, family)
    has_volume = outcome.volume > 0
    outcome = outcome.take(has_volume)
    if not np.ptp(family.observed(outcome)):
        # Nothing is left to explain, and `r2_score` gives 0 for that too.
        return 0.0
    loss = family.mean_loss(outcome, family.link(rate[has_volume, None]))
    return 1 - loss / family.mean_loss(outcome, family.null_fit(outcome))
