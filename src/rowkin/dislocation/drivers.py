"""What drives the largest rises and falls: each column's part in their change."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.dislocation.prices import NO_CHANGE, Prices, Segments
from rowkin.families.scales import LOG
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.fitted import FittedModel
from rowkin.predictors.perils import tables_by_peril
from rowkin.records import Array
from rowkin.runtime.seeding import generator

ALL_ROWS = "(all rows)"
UNEXPLAINED = "(unexplained)"
_RATES = "(base rates and trend)"
TAIL_SHARE = 0.05
# More rows would not move a mean by a tenth of a percent.
_MOST_ROWS = 20_000
# Bands of related columns trade their effects slowly, but their sum settles in a few sweeps.
_N_SWEEPS = 10
# A band's mean is shrunk as if it had this many more rows of no effect.
_PRIOR_ROWS = 5
# A segment is named as typical of the moves if it holds this much more of them than of all rows.
_LEAST_EXCESS = 0.1


class Priced(NamedTuple):
    """A model of a file, and the rows as that file reads them."""

    saved: SavedModel
    name: str
    frame: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class Moves:
    """The rows with the largest rises, or falls.

    Attributes
    ----------
    change
        Their geometric mean.
    drivers
        For each column or pair, the `change` that it gives them beyond what it gives all rows, and
        any `segment` that is typical of them, with its `share` of them and `share_of_all`. One
        plus each change multiplies to one plus theirs.
    is_exact
        Whether that comes from two sets of rating tables. Otherwise it is a regression's.
    """

    n_rows: int
    change: float
    drivers: pd.DataFrame
    is_exact: bool


def largest_moves(
    prices: Prices, segments: Sequence[Segments], before: Priced | None, after: Priced
) -> dict[str, Moves]:
    """Under "rises" and "falls", if there are any."""
    tails = _tails(prices.change)
    if not tails:
        return {}
    random = generator(0)
    everyone = random.permutation(len(prices))[:_MOST_ROWS]
    samples = {name: random.permutation(tail)[: _MOST_ROWS // 2] for name, tail in tails.items()}
    rows = np.unique(np.concatenate([everyone, *samples.values()]))
    log_change = np.log1p(prices.change[rows])
    exact = before and _by_tables(before, after, rows)
    parts = exact or _by_regression(
        log_change, {each.column.name: each.group[rows] for each in segments}
    )
    parts[_RATES if exact else UNEXPLAINED] = log_change - sum(parts.values())
    by_row = pd.DataFrame(parts, index=rows)
    usual = by_row.loc[everyone].mean()
    moves = {}
    for name, tail in tails.items():
        beyond = by_row.loc[samples[name]].mean() - usual
        beyond = beyond.sort_values(key=np.abs, ascending=False, kind="stable")
        beyond[ALL_ROWS] = usual.sum()
        drivers = np.expm1(beyond).to_frame("change").join(_typical(segments, tail))
        moves[name] = Moves(
            n_rows=len(tail),
            change=float(np.expm1(beyond.sum())),
            drivers=drivers.rename_axis("driver"),
            is_exact=bool(exact),
        )
    return moves


def _tails(change: Array) -> dict[str, Array]:
    size = max(int(TAIL_SHARE * len(change)), FEWEST_ROWS)
    tails = {}
    for name, signed in (("rises", change), ("falls", -change)):
        largest = np.sort(np.argpartition(-signed, size)[:size])
        largest = largest[signed[largest] > NO_CHANGE]
        if len(largest) >= FEWEST_ROWS:
            tails[name] = largest
    return tails


def _by_tables(before: Priced, after: Priced, rows: Array) -> dict[str, Array] | None:
    """Each table's part in each row's log change. None unless both are tariffs of like perils.

    A peril counts by the logarithmic mean of its two premiums, which makes the parts add up.
    """
    old, new = _terms(before, rows), _terms(after, rows)
    if not old or old.keys() != new.keys():
        return None
    totals = [np.logaddexp.reduce([whole for whole, _ in each.values()]) for each in (old, new)]
    parts: dict[str, Array] = defaultdict(lambda: np.zeros(len(rows)))
    for peril in old:
        weight = _logarithmic_mean(old[peril][0], new[peril][0]) / _logarithmic_mean(*totals)
        for sign, (_, terms) in ((-1, old[peril]), (1, new[peril])):
            for name, term in terms.items():
                parts[name] += sign * weight * term
    return dict(parts)


def _terms(priced: Priced, rows: Array) -> dict[str, tuple[Array, dict[str, Array]]]:
    """For each peril, its log premium and each table's term. Empty for any other kind of model."""
    fitted = priced.saved.models[priced.name]
    if not (isinstance(fitted, FittedModel) and priced.saved.task.family.scale is LOG):
        return {}
    features = fitted.encoder.encode(priced.frame.iloc[rows])
    found = {}
    for peril, tables in tables_by_peril(fitted.predictor).items():
        terms: dict[str, Array] = defaultdict(lambda: np.zeros(len(rows)))
        for table in tables.tables:
            if not tables.is_of_time(table):
                name = " × ".join(
                    sorted({features.info[each].source for each in table.feature_indices})
                )
                terms[name] += table.values[table.cells(features.values)][:, 0]
        found[peril] = tables.linear_predictor(features.values)[:, 0], terms
    return found


def _logarithmic_mean(first_log: Array, second_log: Array) -> Array:
    """(a - b) / (log a - log b), which is a where the two are equal."""
    gap = second_log - first_log
    return np.exp(first_log) * np.divide(np.expm1(gap), gap, out=np.ones(len(gap)), where=gap != 0)


def _by_regression(log_change: Array, groups: Mapping[str, Array]) -> dict[str, Array]:
    """Each column's effect. A row's comes from the other half, so noise explains nothing."""
    half = generator(0).permutation(len(log_change)) % 2
    parts = {name: np.zeros(len(log_change)) for name in groups}
    for is_learned in (half == 0, half == 1):
        residual = log_change[is_learned] - log_change[is_learned].mean()
        learned = {name: group[is_learned] for name, group in groups.items()}
        effects = {name: np.zeros(group.max() + 1) for name, group in groups.items()}
        for _ in range(_N_SWEEPS):
            for name, group in learned.items():
                size = len(effects[name])
                residual += effects[name][group]
                n_rows = np.bincount(group, minlength=size) + _PRIOR_ROWS
                effects[name] = np.bincount(group, residual, size) / n_rows
                residual -= effects[name][group]
        for name, group in groups.items():
            parts[name][~is_learned] = effects[name][group[~is_learned]]
    return parts


def _typical(segments: Sequence[Segments], tail: Array) -> pd.DataFrame:
    """For each column, the segment in which the tail is most over-represented, if it clearly is."""
    found = {}
    for each in segments:
        of_all = each.sizes / len(each.group)
        n_rows = np.bincount(each.group[tail], minlength=len(of_all))
        excess = np.where(n_rows >= FEWEST_ROWS, n_rows / len(tail) - of_all, 0)
        best = int(excess.argmax())
        if excess[best] >= _LEAST_EXCESS:
            found[each.column.name] = each.labels[best], n_rows[best] / len(tail), of_all[best]
    return pd.DataFrame.from_dict(
        found, orient="index", columns=["segment", "share", "share_of_all"]
    )
