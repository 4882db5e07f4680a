"""How many swaps a graph needs before its rewirings have forgotten it."""

from dataclasses import dataclass

import numpy as np

from rowkin.network.rewiring import Links
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map
from rowkin.runtime.seeding import generator

# A link is then tried six times, which in a sparse graph leaves one in 400 in place.
_FEWEST_SWAPS = 3
# The last is 96 swaps for each link. A chain that needs more would not finish in useful time.
_MOST_DOUBLINGS = 5
# A small graph runs several trial chains, so that they have links enough to show a small change.
_TRIAL_LINKS = 50_000
_MOST_TRIALS = 16
# A rewiring is two runs away from the graph, so it retains about the square of this share.
_TOLERANCE = 0.01
_STANDARD_ERRORS = 2
# Keeps the trials apart from the streams of the rewirings.
_TRIAL_STREAM = 0


@dataclass(frozen=True)
class Mixing:
    """After `swaps_per_edge`, a share `moved` of the links are elsewhere.

    It `has_settled` if as many swaps again move hardly any more.
    """

    swaps_per_edge: int
    moved: float
    has_settled: bool


def check_mixing(links: Links, *, seed: int, jobs: int | None) -> Mixing:
    """Double the length of some trial chains until they get no further from the graph.

    One-way and mutual links must both settle, since a few mutual ones may be the slower.
    """
    n_trials = np.clip(_TRIAL_LINKS // len(links), 1, _MOST_TRIALS)
    streams = [generator(seed, _TRIAL_STREAM, trial) for trial in range(n_trials)]
    chains = [links] * n_trials

    def advance(swaps_per_edge: int) -> Array:
        chains[:] = parallel_map(
            lambda trial: chains[trial].switched(streams[trial], swaps_per_edge),
            range(n_trials),
            jobs=jobs,
            stage="Trying the swaps",
        )
        return np.sum([links.n_absent_from(chain) for chain in chains], axis=0)

    later = advance(_FEWEST_SWAPS)
    for doublings in range(_MOST_DOUBLINGS + 1):
        swaps = _FEWEST_SWAPS * 2**doublings
        n_moved, later = later, advance(swaps)
        allowance = _TOLERANCE * later + _STANDARD_ERRORS * np.sqrt(later)
        if has_settled := bool(np.all(later - n_moved <= allowance)):
            break
    return Mixing(swaps, float(n_moved.sum() / (n_trials * len(links))), has_settled)
