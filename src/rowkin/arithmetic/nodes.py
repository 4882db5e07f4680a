"""The operations of which a model's arithmetic is made.

A node stands for `width` numbers of each row. No node is ever NaN or infinite: an empty number
reads as 0, and `IsGap` tells of it apart. So a target needs no rules for gaps, and may work out
both branches of a `where`.

Each node's `compute` is its definition. It takes and gives arrays with a row for each row of the
table, or one row for all of them, and `width` columns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod
from typing import Any, Literal

import numpy as np

from rowkin.data.kinds.column import Column
from rowkin.predictors.tables import RatingTable
from rowkin.predictors.trees import Trees
from rowkin.records import Array

type Operand = Node | Array | float


def _folded(function: Callable[[Array, Array], Array]) -> Callable[..., Array]:
    return lambda *operands: reduce(function, operands)


FUNCTIONS: dict[str, Callable[..., Array]] = {
    # These take two operands or more.
    "add": _folded(np.add),
    "multiply": _folded(np.multiply),
    "either": _folded(np.logical_or),
    # These take two.
    "subtract": np.subtract,
    "divide": np.divide,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "less": np.less,
    "equal": np.equal,
    # These take one.
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "floor": np.floor,
    # A truth, what it picks, and what it picks otherwise.
    "where": np.where,
}
_GIVE_TRUTHS = ("either", "less", "equal")


class Node:
    """Nodes compare by identity, so a value that is used twice is one node.

    A node that `is_truth` is one yes or no, which only `where`, `either` and a `Band` read.
    """

    # An array on the left of an operator then leaves the work to the node.
    __array_ufunc__ = None

    @property
    def operands(self) -> tuple[Node, ...]:
        return ()

    @property
    def width(self) -> int:
        return 1

    @property
    def is_truth(self) -> bool:
        return False

    def compute(self, *operands: Any) -> Array:
        raise NotImplementedError

    def __add__(self, other: Operand) -> Node:
        return apply("add", self, other)

    def __radd__(self, other: Operand) -> Node:
        return apply("add", other, self)

    def __sub__(self, other: Operand) -> Node:
        return apply("subtract", self, other)

    def __rsub__(self, other: Operand) -> Node:
        return apply("subtract", other, self)

    def __mul__(self, other: Operand) -> Node:
        return apply("multiply", self, other)

    def __rmul__(self, other: Operand) -> Node:
        return apply("multiply", other, self)

    def __truediv__(self, other: Operand) -> Node:
        return apply("divide", self, other)

    def __rtruediv__(self, other: Operand) -> Node:
        return apply("divide", other, self)

    def __neg__(self) -> Node:
        return apply("subtract", 0, self)

    def __matmul__(self, matrix: Array) -> Node:
        return fold(MatrixProduct(self, np.asarray(matrix, float).reshape(self.width, -1)))


@dataclass(frozen=True, eq=False, repr=False)
class Input(Node):
    """What is read from one of the user's columns. `compute` takes that column's cells."""

    column: Column


@dataclass(frozen=True, eq=False, repr=False)
class Number(Input):
    """A number, a date in days since 1970, or a time in days. An empty cell gives 0."""

    def compute(self, *operands: Any) -> Array:
        return np.nan_to_num(np.asarray(operands[0], float))[:, None]


@dataclass(frozen=True, eq=False, repr=False)
class IsGap(Input):
    """Whether the cell of a number, a date or a time is empty."""

    @property
    def is_truth(self) -> bool:
        return True

    def compute(self, *operands: Any) -> Array:
        return np.isnan(np.asarray(operands[0], float))[:, None]


@dataclass(frozen=True, eq=False, repr=False)
class Inexpressible(Node):
    """What no target can work out. It is refused only if a prediction depends on it."""

    cause: str
    remedy: str


@dataclass(frozen=True, eq=False, repr=False)
class Constant(Node):
    """One with a `label` is a coefficient that a reader may want to see, or to change."""

    values: Array
    label: str = ""

    @property
    def width(self) -> int:
        return len(self.values)

    def compute(self, *operands: Any) -> Array:
        return self.values[None]


@dataclass(frozen=True, eq=False, repr=False)
class Elementwise(Node):
    """One of `FUNCTIONS`. An operand of width 1 serves every column of the others."""

    function: str
    arguments: tuple[Node, ...]

    @property
    def operands(self) -> tuple[Node, ...]:
        return self.arguments

    @cached_property
    def width(self) -> int:
        return max(each.width for each in self.arguments)

    @property
    def is_truth(self) -> bool:
        return self.function in _GIVE_TRUTHS

    def compute(self, *operands: Any) -> Array:
        return FUNCTIONS[self.function](*operands)


@dataclass(frozen=True, eq=False, repr=False)
class Join(Node):
    """The columns of `parts`, side by side."""

    parts: tuple[Node, ...]

    @property
    def operands(self) -> tuple[Node, ...]:
        return self.parts

    @cached_property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    def compute(self, *operands: Any) -> Array:
        (n_rows,) = np.broadcast_shapes(*(len(each) for each in operands))
        return np.hstack([np.broadcast_to(each, (n_rows, each.shape[1])) for each in operands])


@dataclass(frozen=True, eq=False, repr=False)
class Unary(Node):
    operand: Node

    @property
    def operands(self) -> tuple[Node, ...]:
        return (self.operand,)


@dataclass(frozen=True, eq=False, repr=False)
class Named(Unary):
    """Its operand, under the name by which a reader knows it.

    A `factor` multiplies the others of its rating plan, and a `term` adds to the others of its
    linear predictor. A `feature` is a column as the model takes it, and a `peril` one's premium.

    Attributes
    ----------
    sources
        The user's columns on which it depends.
    table
        The rating table of which it is a cell, if it is one.
    """

    name: str
    role: Literal["feature", "factor", "term", "peril"]
    sources: tuple[str, ...] = ()
    table: RatingTable | None = None

    @property
    def width(self) -> int:
        return self.operand.width

    def compute(self, *operands: Any) -> Array:
        return operands[0]


@dataclass(frozen=True, eq=False, repr=False)
class Take(Unary):
    """Some of the operand's columns."""

    columns: tuple[int, ...]

    @property
    def width(self) -> int:
        return len(self.columns)

    def compute(self, *operands: Any) -> Array:
        return operands[0][:, self.columns]


@dataclass(frozen=True, eq=False, repr=False)
class MatrixProduct(Unary):
    matrix: Array

    @property
    def width(self) -> int:
        return self.matrix.shape[1]

    def compute(self, *operands: Any) -> Array:
        return operands[0] @ self.matrix


@dataclass(frozen=True, eq=False, repr=False)
class Largest(Unary):
    """The largest of the operand's columns."""

    def compute(self, *operands: Any) -> Array:
        return operands[0].max(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False, repr=False)
class ArgMax(Unary):
    """The index of the first of the operand's largest columns."""

    def compute(self, *operands: Any) -> Array:
        return operands[0].argmax(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False, repr=False)
class Interpolation(Unary):
    """Straight lines between `heights` at rising `knots`, and level beyond them."""

    knots: Array
    heights: Array

    @property
    def pieces(self) -> Array:
        """For each `Band` around the knots, a row: where it starts, its height there, its slope."""
        runs = np.diff(self.knots)
        slopes = np.divide(np.diff(self.heights), runs, np.zeros(len(runs)), where=runs > 0)
        starts = np.append(self.knots[0], self.knots)
        heights = np.append(self.heights[0], self.heights)
        return np.column_stack([starts, heights, np.pad(slopes, 1)])

    def compute(self, *operands: Any) -> Array:
        return np.interp(operands[0], self.knots, self.heights)


@dataclass(frozen=True, eq=False, repr=False)
class Band(Node):
    """The index of a number's band around rising `cuts`. After the last band comes that of a gap.

    A number on a cut is in the band above it, unless bands are `closed_above`. With no `is_gap`,
    there are no gaps.
    """

    number: Node
    is_gap: Node | None
    cuts: Array
    closed_above: bool = False

    @property
    def operands(self) -> tuple[Node, ...]:
        return (self.number, self.is_gap) if self.is_gap else (self.number,)

    @property
    def size(self) -> int:
        return len(self.cuts) + 2

    def compute(self, *operands: Any) -> Array:
        band = np.searchsorted(self.cuts, operands[0], "left" if self.closed_above else "right")
        return np.where(operands[1], self.size - 1, band) if self.is_gap else band


@dataclass(frozen=True, eq=False, repr=False)
class Grouped(Node):
    """Each of `indices` is a whole number from 0, and picks what its `groups` hold there."""

    indices: tuple[Node, ...]
    groups: tuple[Array, ...]

    @property
    def operands(self) -> tuple[Node, ...]:
        return self.indices

    def _picked(self, indices: tuple[Array, ...]) -> tuple[Array, ...]:
        pairs = zip(self.groups, indices, strict=True)
        return tuple(groups[index[:, 0].astype(np.intp)] for groups, index in pairs)


@dataclass(frozen=True, eq=False, repr=False)
class Lookup(Grouped):
    """A cell of `table`, which has a dimension for each index and a last one for the width."""

    table: Array

    @property
    def width(self) -> int:
        return self.table.shape[-1]

    @property
    def offsets(self) -> list[Array]:
        """For each index, what each of its values adds to the cell's row in a flattened table."""
        sizes = self.table.shape[:-1]
        return [
            groups.astype(np.int64) * prod(sizes[axis + 1 :])
            for axis, groups in enumerate(self.groups)
        ]

    def compute(self, *operands: Any) -> Array:
        return self.table[self._picked(operands)]


@dataclass(frozen=True, eq=False, repr=False)
class TreeSum(Grouped):
    """The base and the leaves of `trees`. Each index picks the bin of one of their binnings."""

    trees: Trees

    @property
    def width(self) -> int:
        return len(self.trees.base)

    def goes_left(self, split: int) -> Array:
        """For each value of the index that a split reads, whether it leads to the left child."""
        trees = self.trees
        return trees.turns[int(trees.start[split]) + self.groups[trees.feature[split]]] == 0

    def compute(self, *operands: Any) -> Array:
        bins = np.empty((len(operands[0]) if operands else 1, len(operands)), np.uint32)
        for column, picked in enumerate(self._picked(operands)):
            bins[:, column] = picked
        return self.trees.output_of_bins(bins)


def as_node(operand: Operand) -> Node:
    return operand if isinstance(operand, Node) else Constant(np.ravel(operand).astype(float))


def fold(made: Node) -> Node:
    """A node, or its value if that is the same for every row."""
    if made.is_truth or not all(isinstance(each, Constant) for each in made.operands):
        return made
    return as_node(made.compute(*(each.compute() for each in made.operands)))


def apply(function: str, *operands: Operand) -> Node:
    """One of `FUNCTIONS`, without the operands that would change nothing."""
    nodes = [as_node(each) for each in operands]
    width = max(each.width for each in nodes)
    neutral = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1}.get(function)
    if neutral is not None:
        n_fixed = 1 if function in ("subtract", "divide") else 0
        kept = nodes[:n_fixed] + [each for each in nodes[n_fixed:] if not _is_all(each, neutral)]
        if kept and max(each.width for each in kept) == width:
            nodes = kept
    if len(nodes) == 1 and (neutral is not None or function == "either"):
        return nodes[0]
    return fold(Elementwise(function, tuple(nodes)))


def _is_all(operand: Node, value: float) -> bool:
    if not isinstance(operand, Constant) or operand.label:
        return False
    return bool((operand.values == value).all())
