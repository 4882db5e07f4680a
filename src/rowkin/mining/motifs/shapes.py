"""The connected shapes of one size, with their names and how they lie within each other."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.mining.canonical import canonical
from rowkin.mining.motifs.codes import IN, MUTUAL, N_CODES, NO_LINK, OUT, PAIRS
from rowkin.records import Array

# A skeleton is a shape without its directions. These have their links in the order of `PAIRS`, and
# draw well with the nodes at the corners of a square, from the top left and row by row.
_SKELETONS = {
    3: {"wedge": (1, 1, 0, 0, 0, 0), "triangle": (1, 1, 1, 0, 0, 0)},
    4: {
        "star": (1, 1, 0, 1, 0, 0),
        "path": (1, 1, 0, 0, 1, 0),
        "tailed triangle": (1, 1, 1, 0, 1, 0),
        "cycle": (1, 1, 0, 0, 1, 1),
        "diamond": (1, 1, 1, 0, 1, 1),
        "clique": (1, 1, 1, 1, 1, 1),
    },
}
# By size and id. Other directed shapes are named by their skeleton and their id.
_DIRECTED_NAMES = {
    (3, 6): "out-star",
    (3, 12): "chain",
    (3, 14): "mutual pair with a link out",
    (3, 36): "in-star",
    (3, 38): "feed-forward loop",
    (3, 46): "mutual pair with a common target",
    (3, 74): "mutual pair with a link in",
    (3, 78): "mutual wedge",
    (3, 98): "cycle",
    (3, 102): "cycle with a mutual link",
    (3, 108): "mutual pair with a common source",
    (3, 110): "triangle with two mutual links",
    (3, 238): "mutual triangle",
    (4, 14): "out-star",
    (4, 204): "bi-fan",
    (4, 328): "chain",
    (4, 904): "bi-parallel",
    (4, 2184): "in-star",
    (4, 4740): "directed cycle",
    (4, 31710): "mutual clique",
}
# Holland and Leinhardt's names of the triads, by id.
_TRIADS = {
    **{6: "021D", 12: "021C", 14: "111U", 36: "021U", 74: "111D", 78: "201"},
    **{38: "030T", 46: "120U", 98: "030C", 102: "120C", 108: "120D", 110: "210", 238: "300"},
}
_SHIFTS = 2 * np.arange(len(PAIRS))


class Shape(NamedTuple):
    """`id` is mfinder's: the least number whose bits are an adjacency matrix of the shape.

    `kinds` has the kind of link of each of the `PAIRS`.
    """

    name: str
    id: int
    size: int
    skeleton: str
    kinds: tuple[int, ...]

    @property
    def links(self) -> list[tuple[int, int, bool]]:
        """Where each link starts and ends, and whether it is mutual."""
        return [
            (second, first, False) if kind == IN else (first, second, kind == MUTUAL)
            for (first, second), kind in zip(PAIRS, self.kinds, strict=True)
            if kind != NO_LINK
        ]


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The `shapes`, and for each code the position of its shape, or -1 if it is none of them."""

    size: int
    is_directed: bool
    shapes: tuple[Shape, ...]
    positions: Array

    @cached_property
    def skeletons(self) -> Array:
        return np.array([shape.skeleton for shape in self.shapes])

    @cached_property
    def copies(self) -> Array:
        """How many copies of the row's shape are left by dropping links of the column's."""
        is_kept = np.array(list(product((0, 1), repeat=len(PAIRS))))
        columns = []
        for shape in self.shapes:
            within = self.positions[np.unique(_codes(is_kept * shape.kinds))]
            columns.append(np.bincount(within[within >= 0], minlength=len(self.shapes)))
        return np.column_stack(columns)

    @cached_property
    def _inverse(self) -> Array:
        """That of `copies`, by inclusion and exclusion over the links that a copy lacks."""
        signs = np.array([(-1) ** len(shape.links) for shape in self.shapes])
        return self.copies * np.outer(signs, signs)

    def induced(self, n_copies: Array) -> Array:
        """The counts of induced shapes, from those of all copies."""
        return self._inverse @ n_copies

    def totals(self, tally: Array) -> Array:
        """A tally by code, as one by shape."""
        codes = np.flatnonzero((self.positions >= 0) & (tally != 0))
        totals = np.zeros(len(self.shapes), np.int64)
        np.add.at(totals, self.positions[codes], tally[codes])
        return totals

    def position_of(self, kinds: list[int]) -> int:
        return self.positions[_codes(np.array(kinds))]

    def table(self) -> pd.DataFrame:
        """The columns of motifs.csv that say which shape a row is."""
        columns = {
            "shape": [shape.name for shape in self.shapes],
            "id": [shape.id for shape in self.shapes],
            "edges": [self._edges_text(shape) for shape in self.shapes],
        }
        if self.is_directed and self.size == 3:
            columns["triad"] = [_TRIADS[shape.id] for shape in self.shapes]
        return pd.DataFrame(columns)

    def _edges_text(self, shape: Shape) -> str:
        """As in patterns.csv, where a mutual link is two arcs."""
        pairs = [(start, end) for start, end, _ in shape.links]
        if self.is_directed:
            pairs += [(end, start) for start, end, is_mutual in shape.links if is_mutual]
        joint = ">" if self.is_directed else "-"
        return "; ".join(f"{start}{joint}{end}" for start, end in sorted(pairs))


@cache
def catalogue_of(size: int, is_directed: bool) -> Catalogue:
    """The shapes come by skeleton, and then by id."""
    link_kinds = (OUT, IN, MUTUAL) if is_directed else (MUTUAL,)
    choices = [(NO_LINK, *link_kinds) if second < size else (NO_LINK,) for _, second in PAIRS]
    kinds = np.array(list(product(*choices)))
    matrices = _matrices(kinds, size)
    bits = 1 << np.arange(size**2).reshape(size, size)
    ids = np.tensordot(matrices, bits)
    classes = np.tensordot([canonical(matrix)[0] for matrix in matrices], bits)

    shapes: list[Shape] = []
    positions = np.full(N_CODES, -1)
    for skeleton, is_linked in _SKELETONS[size].items():
        drawn = np.flatnonzero(((kinds != NO_LINK) == is_linked).all(axis=1))
        # The first of a class has the most links that point down the page.
        first_of_class = drawn[np.unique(classes[drawn], return_index=True)[1]]
        by_id = {int(ids[classes == classes[row]].min()): row for row in first_of_class}
        for id, row in sorted(by_id.items()):
            name = _DIRECTED_NAMES.get((size, id), f"{skeleton} {id}") if is_directed else skeleton
            positions[_codes(kinds[classes == classes[row]])] = len(shapes)
            shapes.append(Shape(name, id, size, skeleton, tuple(kinds[row].tolist())))
    return Catalogue(size, is_directed, tuple(shapes), positions)


def _codes(kinds: Array) -> Array:
    return (kinds << _SHIFTS).sum(axis=-1)


def _matrices(kinds: Array, size: int) -> Array:
    """The adjacency matrix of each row of kinds."""
    matrices = np.zeros((len(kinds), size, size), np.int32)
    for (first, second), column in zip(PAIRS, kinds.T, strict=True):
        if second < size:
            matrices[:, first, second] = np.isin(column, (OUT, MUTUAL))
            matrices[:, second, first] = np.isin(column, (IN, MUTUAL))
    return matrices
