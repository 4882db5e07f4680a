"""Counts of the shapes that a graph's sets of three or four nodes induce."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb, prod

import numpy as np

from rowkin.mining.motifs import copies
from rowkin.mining.motifs.codes import IN, MUTUAL, NO_LINK, OUT, PAIRS
from rowkin.mining.motifs.rows import Numbering, Rows
from rowkin.mining.motifs.sampling import PathSample
from rowkin.mining.motifs.shapes import Catalogue
from rowkin.network.rewiring import Links
from rowkin.records import Array
from rowkin.runtime.parallel import count_jobs, parallel_map

# Each part has scratch space for every node, so they are few. Sums of integers ignore their number.
_PARTS_A_THREAD = 4


@dataclass(frozen=True)
class Census:
    """Counts a graph and its rewirings: exactly, or from a sample of `n_paths` in each.

    Its counts lack the copies of stars, which the degrees fix. Only those can overflow 64 bits, so
    `with_stars` adds them last, as Python's integers.
    """

    catalogue: Catalogue
    numbering: Numbering
    n_paths: int | None

    def counts(self, links: Links, random: np.random.Generator) -> Array:
        """In one thread, for a rewiring."""
        if self.n_paths:
            return self.sample(links, random).counts
        rows = self.numbering.rows(links)
        return self.catalogue.induced(self._copies(rows, np.arange(len(rows.higher))) // 2)

    def exact_counts(self, links: Links, jobs: int | None) -> Array:
        rows = self.numbering.rows(links)
        n_parts = _PARTS_A_THREAD * count_jobs(jobs)
        # Neighbouring numbers have like degrees, so parts that interleave take like times.
        parts = [np.arange(part, len(rows.higher), n_parts) for part in range(n_parts)]
        found = parallel_map(
            lambda nodes: self._copies(rows, nodes), parts, jobs=jobs, stage="Counting shapes"
        )
        return self.catalogue.induced(np.sum(found, axis=0) // 2)

    def sample(self, links: Links, random: np.random.Generator) -> PathSample:
        assert self.n_paths
        return PathSample.of(self.numbering.rows(links), self.catalogue, self.n_paths, random)

    def _copies(self, rows: Rows, nodes: Array) -> Array:
        """Twice the copies that are met from some nodes. One copy's halves may be in two parts."""
        if self.catalogue.size == 3:
            return self.catalogue.totals(2 * copies.triangles(rows, nodes))
        met_once = copies.cycles(rows, nodes) + copies.cliques(rows, nodes)
        return self.catalogue.totals(2 * met_once + copies.around_links(rows, nodes))

    def star_copies(self) -> Array:
        """For each shape that is a star, the ways to choose its links at one node."""
        catalogue = self.catalogue
        distinct = Counter(map(tuple, self.numbering.degrees.tolist()))
        n_copies = np.zeros(len(catalogue.shapes), object)
        link_kinds = (OUT, IN, MUTUAL) if catalogue.is_directed else (MUTUAL,)
        for rays in combinations_with_replacement(link_kinds, catalogue.size - 1):
            kinds = dict(zip(((0, 1), (0, 2), (0, 3)), rays, strict=False))
            position = catalogue.position_of([kinds.get(pair, NO_LINK) for pair in PAIRS])
            n_copies[position] = sum(
                n_nodes * prod(comb(degrees[kind], rays.count(kind)) for kind in set(rays))
                for degrees, n_nodes in distinct.items()
            )
        return n_copies


def with_stars(counts: Array, star_copies: Array) -> Array:
    """Whole numbers, in 64 bits where those are enough. An estimate below zero becomes zero."""
    whole = counts.round().astype(np.int64)
    fits = max(star_copies) + int(whole.max(initial=0)) <= np.iinfo(np.int64).max
    return np.maximum(whole + star_copies.astype(np.int64 if fits else object), 0)
