"""Of all pairs of columns, those that are worth searching with care."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from rowkin.models.rating.backfitting import Backfitting
from rowkin.models.rating.constraints import Constraints
from rowkin.models.rating.fine_table import FineTable
from rowkin.models.rating.pair_grid import TablePair
from rowkin.models.rating.pair_screening import pair_scores
from rowkin.records import Array

# Fewer rows could not tell one pair from another.
_FEWEST_ROWS = 100
# The pairs among so many of the strongest columns need no score to be searched.
_N_STRONGEST = 8
# A score only roughly ranks the other pairs, so more are searched than are wanted.
_SCREENED_IN_PER_PAIR = 2.5
# Scoring the half a million pairs of these takes a few seconds.
_MOST_COLUMNS = 1_000


class Candidate(NamedTuple):
    """A pair, and the logarithm of the number of pairs that were as likely beforehand."""

    pair: TablePair
    naming_cost: float

    @property
    def feature_indices(self) -> tuple[int, ...]:
        return tuple(table.feature_index for table in self.pair)


class Shortlist(NamedTuple):
    """`n_pairs` is how many there were to choose from."""

    candidates: list[Candidate]
    n_pairs: int


def shortlist(
    backfitting: Backfitting, singles: Sequence[FineTable], constraints: Constraints, n_wanted: int
) -> Shortlist:
    """The promising pairs on which the user has not decided."""
    if not n_wanted or len(backfitting.rows) < _FEWEST_ROWS:
        return Shortlist([], 0)
    unpaired = constraints.unpaired_features
    # Two cells are one value and the missing ones.
    pairable = [
        table for table in singles if table.feature_index not in unpaired and table.n_cells > 2
    ]
    ranked = sorted(pairable, key=lambda table: -table.gain)[:_MOST_COLUMNS]
    ranks = _undecided(ranked, constraints)
    weaker_rank = ranks[:, 0]
    # Strong columns interact more often, so a pair competes only with pairs of columns as strong.
    n_rivals = np.maximum(weaker_rank + 1, min(_N_STRONGEST, len(ranked)))
    costs = np.log(n_rivals * (n_rivals - 1) / 2)

    is_kept = weaker_rank < _N_STRONGEST
    others = np.flatnonzero(~is_kept)
    n_screened_in = int(_SCREENED_IN_PER_PAIR * n_wanted)
    if len(others) > n_screened_in:
        promise = pair_scores(ranked, ranks[others], backfitting) / 2 - costs[others]
        others = others[np.argsort(-promise, kind="stable")[:n_screened_in]]
    is_kept[others] = True
    candidates = []
    for pair_ranks, cost in zip(ranks[is_kept], costs[is_kept], strict=True):
        tables = (ranked[rank] for rank in pair_ranks)
        first, second = sorted(tables, key=attrgetter("feature_index"))
        candidates.append(Candidate((first, second), float(cost)))
    return Shortlist(candidates, len(ranks))


def _undecided(tables: Sequence[FineTable], constraints: Constraints) -> Array:
    """The two positions of each pair that is neither forced nor forbidden, the later first."""
    position = {table.feature_index: each for each, table in enumerate(tables)}
    is_open = np.tri(len(tables), k=-1, dtype=bool)
    for first, second in (*constraints.forbidden_pairs, *constraints.forced_pairs):
        if first in position and second in position:
            is_open[position[first], position[second]] = False
            is_open[position[second], position[first]] = False
    return np.argwhere(is_open)
