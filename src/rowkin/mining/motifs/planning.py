"""How many rewirings to count, and whether exactly. It depends on the graph, never the machine."""

import numpy as np

from rowkin.mining.motifs.rows import Numbering
from rowkin.network.rewiring import Links
from rowkin.options.mining import MotifOptions

# By default the rewirings have about so many links in all, which take a few seconds.
_LINKS_TO_REWIRE = 5_000_000
_USUAL_SHUFFLES = (100, 200, 500, 1_000)
# A shape that makes one path in ten thousand is then hit a hundred times.
_DEFAULT_PATHS = 1_000_000
# A step is one look at a neighbour, and this many take a core a minute or two.
_AFFORDABLE_STEPS = 5e10
# Below these, sampling a graph would save little beside drawing its paths, or rewiring it.
_FEWEST_STEPS_TO_SAMPLE = 5e8
_FEWEST_STEPS_A_LINK = 1_000
# For each triple of a node's higher neighbours. Without direction a word of bits tests many at
# once. With it each clique is met, and this supposes that one triple in eight completes one.
_CLIQUE_STEPS = 1 / 64
_DIRECTED_CLIQUE_STEPS = 1 / 8


def count_shuffles(options: MotifOptions, links: Links) -> int:
    if options.shuffles is not None:
        return options.shuffles
    affordable = [each for each in _USUAL_SHUFFLES if each * len(links) <= _LINKS_TO_REWIRE]
    return max(affordable, default=_USUAL_SHUFFLES[0])


def count_paths(options: MotifOptions, links: Links, numbering: Numbering) -> int | None:
    """None if the counts are to be exact."""
    if options.sample or options.exact or options.size == 3:
        return options.sample
    affordable = max(
        _AFFORDABLE_STEPS / (1 + count_shuffles(options, links)),
        _FEWEST_STEPS_TO_SAMPLE,
        _FEWEST_STEPS_A_LINK * len(links),
    )
    return _DEFAULT_PATHS if _exact_steps(links, numbering) > affordable else None


def _exact_steps(links: Links, numbering: Numbering) -> float:
    """Two kernels scan the lower end of each link, and one seeks cliques."""
    lower = np.minimum(numbering.numbers[links.first], numbering.numbers[links.second])
    n_higher = np.bincount(lower, minlength=len(numbering.numbers)).astype(float)
    n_triples = np.sum(n_higher**3) / 6
    clique_steps = _DIRECTED_CLIQUE_STEPS if links.n_arcs else _CLIQUE_STEPS
    return 2 * np.sum(n_higher * numbering.degrees.sum(axis=1)) + clique_steps * n_triples
