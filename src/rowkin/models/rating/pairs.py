"""Choose the pairs of columns whose table adds something to the single tables.

A pair may have sharp edges, which a coarse grid fits, or change gradually, which a smooth surface
fits. Marginal likelihood decides. In fine tables, a surface may also lie on top of a grid.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import structs

from rowkin.models.rating.backfitting import Backfitting
from rowkin.models.rating.cells import crossed, keep_cells
from rowkin.models.rating.constraints import Constraints
from rowkin.models.rating.detail import Detail
from rowkin.models.rating.fine_table import FineTable
from rowkin.models.rating.pair_candidates import Candidate, shortlist
from rowkin.models.rating.pair_grid import GridSearch, PairGrid, TablePair
from rowkin.models.rating.smooth_pairs import LEAST_LOG_BAYES_FACTOR, SmoothPairs
from rowkin.records import Array

# A grid of two by two only roughly ranks the pairs, so some beyond those wanted are grown, and so
# are some that do not yet pay for their cuts.
_N_SPARE_PAIRS = 8
_LEAST_FIRST_GAIN = -3
# A grid has fewer cells, and has paid for its cuts, so it wins with this share of a surface's gain.
_SHARE_OF_SMOOTH_GAIN = 0.6
# A new pair overlaps its columns' own tables, and these refits share the effect out among them.
_N_LOCAL_SWEEPS = 2


def add_pairs(
    backfitting: Backfitting, singles: Sequence[FineTable], constraints: Constraints, detail: Detail
) -> list[FineTable]:
    """Add the forced pairs, and then the best others.

    Grids join the tables of `backfitting`. Smooth tables are in its linear predictor, but cannot be
    refitted cell by cell, so they are returned.
    """
    by_feature = {table.feature_index: table for table in singles}
    forced = [(by_feature[first], by_feature[second]) for first, second in constraints.forced_pairs]
    for pair in forced:
        _add_grid(backfitting, pair, GridSearch(backfitting, pair).grow())
    candidates, n_pairs = shortlist(backfitting, singles, constraints, detail.most_pairs)
    offered = [*candidates, *(Candidate(pair, naming_cost=0) for pair in forced)]
    smooth = SmoothPairs(backfitting, n_pairs + len(forced), detail)
    first_gains = []
    for candidate in offered:
        # One pass over the rows serves both kinds of table.
        search = GridSearch(backfitting, candidate.pair)
        first_gains.append(search.first_cuts().gain)
        smooth.offer(candidate, search.totals)
    unforced = np.array(first_gains[: len(candidates)])
    n_grids = _add_best_grids(backfitting, candidates, unforced, smooth.gains, detail.most_pairs)
    return smooth.fit(n_new_pairs=detail.most_pairs - n_grids)


def _add_best_grids(
    backfitting: Backfitting,
    candidates: Sequence[Candidate],
    first_gains: Array,
    smooth_gains: Mapping[tuple[int, ...], float],
    most_pairs: int,
) -> int:
    """Add grids by lazy greedy search, and say how many.

    A pair's gain seldom rises when another is added, so only the leader is measured again.
    """
    costs = np.array([each.naming_cost for each in candidates])
    leaders = np.argsort(costs - first_gains, kind="stable")[: most_pairs + _N_SPARE_PAIRS]
    gain_bounds = {
        int(index): np.inf for index in leaders if first_gains[index] > _LEAST_FIRST_GAIN
    }
    # The grids that have been grown since a pair was last added.
    current_grids: dict[int, PairGrid] = {}
    n_added = 0
    while gain_bounds and n_added < most_pairs:
        leader = max(gain_bounds, key=gain_bounds.__getitem__)
        if gain_bounds[leader] < LEAST_LOG_BAYES_FACTOR:
            break
        candidate = candidates[leader]
        if leader in current_grids:
            _add_grid(backfitting, candidate.pair, current_grids[leader])
            del gain_bounds[leader]
            current_grids.clear()
            n_added += 1
            continue
        grid = current_grids[leader] = GridSearch(backfitting, candidate.pair).grow()
        gain_bounds[leader] = grid.gain - candidate.naming_cost
        if grid.gain < _SHARE_OF_SMOOTH_GAIN * smooth_gains.get(candidate.feature_indices, 0):
            del gain_bounds[leader]
    return n_added


def _add_grid(backfitting: Backfitting, pair: TablePair, grid: PairGrid) -> None:
    axes = []
    for single, groups in zip(pair, grid.groups, strict=True):
        fine_axis = single.axes[0]
        # Numbering afresh drops a group that no bin leads to.
        _, renumbered = np.unique(groups[fine_axis.groups], return_inverse=True)
        axes.append(structs.replace(fine_axis, groups=renumbered))
    down, across = axes
    n_cells = down.size * across.size
    squares = crossed(pair[0].cells, pair[1].cells, down.groups, across.groups, across.size)
    cells, counts = keep_cells(backfitting.rows, squares, n_cells)
    table = FineTable(
        axes=(down, across),
        cells=cells,
        counts=counts,
        values=np.zeros((n_cells, backfitting.family.n_outputs)),
        is_fixed=True,
    )
    # The screening of columns may have set one aside that matters only beside another.
    backfitting.tables += [single for single in pair if not single.priors]
    backfitting.tables.append(table)
    for _ in range(_N_LOCAL_SWEEPS):
        backfitting.update(table, choose_priors=True)
        for single in pair:
            backfitting.update(single, choose_priors=not single.priors)
    backfitting.linearise(is_routine=True)
