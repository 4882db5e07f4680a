"""How many rewirings to count, and whether exactly. It depends on the graph, never the machine."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from rowkin.errors import require
from rowkin.mining.motifs.rows import Numbering
from rowkin.network.switching import Links
from rowkin.options.mining import present, refuse_unused, require_positive
from rowkin.spelling import option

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


@dataclass(frozen=True, kw_only=True)
class MotifOptions:
    size: int
    shuffles: int | None
    exact: bool
    sample: int | None

    def __post_init__(self) -> None:
        for name in present(size=self.size, shuffles=self.shuffles, sample=self.sample):
            value = getattr(self, name)
            require(isinstance(value, Integral), f"{option(name)} must be a whole number.")
        require(
            self.size in (3, 4),
            f"{option('size')} must be 3 or 4, not {self.size}. For larger patterns, use mine.",
        )
        require(
            self.shuffles is None or self.shuffles == 0 or self.shuffles > 1,
            f"{option('shuffles')} must be at least 2, or 0 only to count, not {self.shuffles}.",
        )
        require_positive("sample", self.sample)
        if self.exact:
            refuse_unused(present(sample=self.sample), f"with {option('exact', True)}")
        if self.size == 3:
            refuse_unused(present(sample=self.sample), "for three nodes, which are always exact")

    def n_shuffles(self, links: Links) -> int:
        if self.shuffles is not None:
            return self.shuffles
        affordable = [each for each in _USUAL_SHUFFLES if each * len(links) <= _LINKS_TO_REWIRE]
        return max(affordable, default=_USUAL_SHUFFLES[0])

    def n_paths(self, links: Links, numbering: Numbering) -> int | None:
        """None if the counts are to be exact."""
        if self.sample or self.exact or self.size == 3:
            return self.sample
        affordable = max(
            _AFFORDABLE_STEPS / (1 + self.n_shuffles(links)),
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
