"""Choose the pairs of columns whose table adds something to the single tables."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from msgspec import structs

from rowkin.models.rating.backfitting import Backfitting
from rowkin.models.rating.constraints import Constraints
from rowkin.models.rating.fine_table import FineTable
from rowkin.models.rating.pair_grid import GridSearch, PairGrid, TablePair

# Few rows could not tell many pairs apart, so they are offered none, or those of fewer columns.
_FEWEST_ROWS = 300
_FEWEST_ROWS_FOR_MANY_COLUMNS = 5_000
_FEW_COLUMNS = 8
_MANY_COLUMNS = 16
# A grid of two by two only roughly ranks the pairs, so some beyond those wanted are grown, and so
# are some that do not yet pay for their cuts.
_N_SPARE_PAIRS = 8
_LEAST_FIRST_GAIN = -3
# Naming one of n pairs costs log(n). Beyond that, the Bayes factor must be exp(2), or about 7.
_LEAST_LOG_BAYES_FACTOR = 2
# A new pair overlaps its columns' own tables, and these refits share the effect out among them.
_N_LOCAL_SWEEPS = 2


def add_pairs(backfitting: Backfitting, constraints: Constraints, most_pairs: int) -> None:
    """Add the forced pairs, then up to `most_pairs` others, best first."""
    singles = {table.feature_index: table for table in backfitting.tables}
    candidates = _candidates(singles, constraints, n_rows=len(backfitting.outcome))
    for first, second in constraints.forced_pairs:
        pair = (singles[first], singles[second])
        _add_pair(backfitting, pair, GridSearch(backfitting, pair).grow())
    if most_pairs and candidates:
        _add_best_pairs(backfitting, candidates, most_pairs)


def _candidates(
    singles: Mapping[int, FineTable], constraints: Constraints, n_rows: int
) -> list[TablePair]:
    """The pairs among the strongest columns on which the user has not decided."""
    if n_rows < _FEWEST_ROWS:
        return []
    # Two cells are one value and the missing ones.
    pairable = [
        index
        for index, table in singles.items()
        if index not in constraints.directions and table.n_cells > 2
    ]
    n_columns = _FEW_COLUMNS if n_rows < _FEWEST_ROWS_FOR_MANY_COLUMNS else _MANY_COLUMNS
    strongest = sorted(pairable, key=lambda index: -singles[index].gain)[:n_columns]
    decided = {*constraints.forbidden_pairs, *constraints.forced_pairs}
    return [
        (singles[first], singles[second])
        for first, second in combinations(sorted(strongest), 2)
        if (first, second) not in decided
    ]


def _add_best_pairs(
    backfitting: Backfitting, candidates: Sequence[TablePair], most_pairs: int
) -> None:
    """Add pairs by lazy greedy search.

    A pair's gain seldom rises when another is added, so only the leader is measured again.
    """
    least_gain = np.log(len(candidates)) + _LEAST_LOG_BAYES_FACTOR
    first_gains = np.array([GridSearch(backfitting, pair).first_cuts().gain for pair in candidates])
    shortlist = np.argsort(-first_gains, kind="stable")[: most_pairs + _N_SPARE_PAIRS]
    gain_bounds = {
        int(index): np.inf for index in shortlist if first_gains[index] > _LEAST_FIRST_GAIN
    }
    # The grids that have been grown since a pair was last added.
    current_grids: dict[int, PairGrid] = {}
    n_added = 0
    while gain_bounds and n_added < most_pairs:
        leader = max(gain_bounds, key=gain_bounds.__getitem__)
        if gain_bounds[leader] < least_gain:
            return
        if leader in current_grids:
            _add_pair(backfitting, candidates[leader], current_grids[leader])
            del gain_bounds[leader]
            current_grids.clear()
            n_added += 1
        else:
            current_grids[leader] = GridSearch(backfitting, candidates[leader]).grow()
            gain_bounds[leader] = current_grids[leader].gain


def _add_pair(backfitting: Backfitting, pair: TablePair, grid: PairGrid) -> None:
    axes = []
    for single, groups in zip(pair, grid.groups, strict=True):
        fine_axis = single.axes[0]
        # Numbering afresh drops a group that no bin leads to.
        _, renumbered = np.unique(groups[fine_axis.groups], return_inverse=True)
        axes.append(structs.replace(fine_axis, groups=renumbered))
    down, across = axes
    cells = down.groups[pair[0].cells] * across.size + across.groups[pair[1].cells]
    table = FineTable(
        axes=(down, across),
        cells=cells.astype(np.uint32),
        values=np.zeros((down.size * across.size, backfitting.family.n_outputs)),
        is_fixed=True,
    )
    backfitting.tables.append(table)
    for _ in range(_N_LOCAL_SWEEPS):
        backfitting.update(table, choose_priors=True)
        for single in pair:
            backfitting.update(single, choose_priors=False)
    backfitting.linearise()
