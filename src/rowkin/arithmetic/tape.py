"""Nodes as a flat list of steps, for scoring one row with no library in the way.

A step reads and writes runs of numbers in one array, the memory, which begins with the row's cells.
`tape_kernel.py` plays a tape in compiled code, and the calculator's script does so in a browser.
"""

from collections.abc import Sequence
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from rowkin.arithmetic import nodes
from rowkin.arithmetic.levels import Level
from rowkin.arithmetic.nodes import Node
from rowkin.arithmetic.program import in_order
from rowkin.data.kinds.column import Column
from rowkin.records import Array


class Operation(IntEnum):
    """What a step `(operation, out, width, first, second, third)` writes from `out` on.

    Those that are named as in `nodes.FUNCTIONS` take the addresses of operands of that width.
    """

    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    MINIMUM = auto()
    MAXIMUM = auto()
    LESS = auto()
    EQUAL = auto()
    EXP = auto()
    LOG = auto()
    SQRT = auto()
    FLOOR = auto()
    WHERE = auto()
    # In the rest, `first` is the address of the operand. These read a cell.
    NUMBER = auto()
    IS_GAP = auto()
    # This repeats one number.
    FILL = auto()
    # `third` is the operand's width.
    LARGEST = auto()
    ARG_MAX = auto()
    # `second` is where some addresses begin, among the `numbers`.
    GATHER = auto()
    # `second` is where its array begins among the `numbers`, and `third` how many rows that has.
    CONSTANT = auto()
    LOOKUP = auto()
    BAND = auto()
    BAND_CLOSED_ABOVE = auto()
    INTERPOLATE = auto()
    MATRIX = auto()
    # The same, among the `singles`.
    SINGLE_MATRIX = auto()
    # `first` is the address of the bins, `second` the first of the `roots` and `third` their count.
    TREES = auto()


class Arrays(NamedTuple):
    """All that playing a tape takes.

    Attributes
    ----------
    numbers, singles
        Every constant. Weights that single precision holds exactly take half the reading.
    roots
        For each tree: its first node, and the column to which it adds.
    splits
        For each: its bin's place, where its `turns` begin, and its two children. A node below zero
        is a leaf, and its complement is the place of its value among the `numbers`.
    """

    steps: Array
    numbers: Array
    singles: Array
    roots: Array
    splits: Array
    turns: Array


class Tape(NamedTuple):
    """The steps, the `size` of their memory, and the addresses of the `results`.

    The memory's first places hold the `slots`: a number with NaN for a gap, or a level's index.
    """

    arrays: Arrays
    size: int
    slots: tuple[Column | Level, ...]
    results: Array


class _Pool:
    """Arrays, end to end."""

    def __init__(self, dtype: type, *row_shape: int) -> None:
        self._parts: list[Array] = [np.zeros((0, *row_shape), dtype)]
        self.size = 0

    def add(self, array: Array) -> int:
        """Where it begins."""
        empty = self._parts[0]
        self._parts.append(np.asarray(array, empty.dtype).reshape(-1, *empty.shape[1:]))
        start = self.size
        self.size += len(self._parts[-1])
        return start

    def joined(self) -> Array:
        return np.concatenate(self._parts)


def record(results: Sequence[Node]) -> Tape:
    """The tape that works out some nodes, each of one number."""
    ordered = in_order(results)
    inputs = [node for node in ordered if isinstance(node, nodes.Input)]
    slots = tuple(dict.fromkeys(_slot(node) for node in inputs))
    recorder = _Recorder(slots)
    for node in ordered:
        recorder.add(node)
    addresses = np.array([recorder.addresses[node] for node in results], np.intp)
    return Tape(recorder.arrays(), recorder.size, slots, addresses)


def _slot(node: nodes.Input) -> Column | Level:
    return node if isinstance(node, Level) else node.column


class _Recorder:
    def __init__(self, slots: tuple[Column | Level, ...]) -> None:
        self._slots = {slot: address for address, slot in enumerate(slots)}
        self.size = len(slots)
        self.addresses: dict[Node, int] = {}
        self._steps: list[tuple[int, ...]] = []
        self._numbers = _Pool(np.float64)
        self._singles = _Pool(np.float32)
        self._roots = _Pool(np.int32, 2)
        self._splits = _Pool(np.int32, 4)
        self._turns = _Pool(np.uint8)

    def arrays(self) -> Arrays:
        pools = (self._numbers, self._singles, self._roots, self._splits, self._turns)
        steps = np.array(self._steps, np.int32).reshape(-1, 6)
        return Arrays(steps, *(pool.joined() for pool in pools))

    def add(self, node: Node) -> None:
        operands = [self.addresses[each] for each in node.operands]
        self.addresses[node] = self._recorded(node, *operands)

    def _step(
        self, operation: Operation, width: int, first: int = 0, second: int = 0, third: int = 0
    ) -> int:
        out = self.size
        self._steps.append((operation, out, width, first, second, third))
        self.size += width
        return out

    def _with_array(self, operation: Operation, width: int, first: int, array: Array) -> int:
        return self._step(operation, width, first, self._numbers.add(array), len(array))

    def _constant(self, values: Array) -> int:
        return self._with_array(Operation.CONSTANT, len(values), 0, values)

    def _gathered(self, addresses: Sequence[int]) -> int:
        if list(addresses) == list(range(addresses[0], addresses[0] + len(addresses))):
            return addresses[0]
        return self._with_array(Operation.GATHER, len(addresses), 0, np.array(addresses))

    def _recorded(self, node: Node, *operands: int) -> int:
        """The address of a node, given those of its operands."""
        match node:
            case Level():
                return self._slots[node]
            case nodes.Number():
                return self._step(Operation.NUMBER, 1, self._slots[node.column])
            case nodes.IsGap():
                return self._step(Operation.IS_GAP, 1, self._slots[node.column])
            case nodes.Constant():
                return self._constant(node.values)
            case nodes.Named():
                return operands[0]
            case nodes.Elementwise():
                return self._elementwise(node, operands)
            case nodes.Take():
                return self._gathered([operands[0] + column for column in node.columns])
            case nodes.Join():
                pairs = zip(node.parts, operands, strict=True)
                return self._gathered(
                    [at + step for part, at in pairs for step in range(part.width)]
                )
            case nodes.Largest() | nodes.ArgMax():
                operation = Operation.LARGEST if type(node) is nodes.Largest else Operation.ARG_MAX
                return self._step(operation, 1, operands[0], 0, node.operand.width)
            case nodes.MatrixProduct():
                return self._matrix(node.matrix, operands[0])
            case nodes.Interpolation():
                start = self._numbers.add(np.append(node.knots, node.pieces))
                return self._step(Operation.INTERPOLATE, 1, operands[0], start, len(node.knots))
            case nodes.Band():
                return self._band(node, *operands)
            case nodes.Lookup():
                return self._lookup(node, operands)
            case nodes.TreeSum():
                return self._trees(node, operands)
        raise TypeError(f"no step does a {type(node).__name__}")

    def _elementwise(self, node: nodes.Elementwise, operands: Sequence[int]) -> int:
        width = node.width
        # A truth is 1 or 0.
        operation = Operation["MAXIMUM" if node.function == "either" else node.function.upper()]
        first, *others = (
            address if argument.width == width else self._step(Operation.FILL, width, address)
            for argument, address in zip(node.arguments, operands, strict=True)
        )
        if operation == Operation.WHERE or not others:
            return self._step(operation, width, first, *others)
        for other in others:
            first = self._step(operation, width, first, other)
        return first

    def _matrix(self, matrix: Array, operand: int) -> int:
        n_rows, width = matrix.shape
        with np.errstate(over="ignore"):
            is_single = np.array_equal(matrix, matrix.astype(np.float32))
        if not is_single:
            return self._with_array(Operation.MATRIX, width, operand, matrix)
        start = self._singles.add(matrix)
        return self._step(Operation.SINGLE_MATRIX, width, operand, start, n_rows)

    def _band(self, node: nodes.Band, number: int, is_gap: int | None = None) -> int:
        operation = Operation.BAND_CLOSED_ABOVE if node.closed_above else Operation.BAND
        band = self._with_array(operation, 1, number, node.cuts)
        if is_gap is None:
            return band
        of_gaps = self._constant(np.array([node.size - 1]))
        return self._step(Operation.WHERE, 1, is_gap, of_gaps, band)

    def _picked(self, groups: Array, index: int) -> int:
        if np.array_equal(groups, np.arange(len(groups))):
            return index
        return self._with_array(Operation.LOOKUP, 1, index, groups)

    def _lookup(self, node: nodes.Lookup, indices: Sequence[int]) -> int:
        row, *others = map(self._picked, node.offsets, indices, strict=True)
        for other in others:
            row = self._step(Operation.ADD, 1, row, other)
        return self._with_array(Operation.LOOKUP, node.width, row, node.table)

    def _trees(self, node: nodes.TreeSum, indices: Sequence[int]) -> int:
        trees = node.trees
        bins = [self._picked(*pair) for pair in zip(node.groups, indices, strict=True)]
        first_leaf = self._numbers.add(trees.value)
        renumbered = np.append(
            self._splits.size + np.arange(len(trees.feature)),
            ~(first_leaf + np.arange(len(trees.value))),
        )
        start = trees.start + self._turns.add(trees.turns)
        self._splits.add(np.column_stack([trees.feature, start, renumbered[trees.children]]))
        first_root = self._roots.add(np.column_stack([renumbered[trees.roots], trees.outputs]))
        first_bin = self._gathered(bins) if bins else 0
        leaves = self._step(Operation.TREES, node.width, first_bin, first_root, len(trees.roots))
        return self._step(Operation.ADD, node.width, leaves, self._constant(trees.base))
