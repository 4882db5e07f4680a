"""Each kind of node as a spreadsheet's formula, one for each of its columns."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from rowkin.arithmetic import nodes
from rowkin.arithmetic.levels import Level
from rowkin.arithmetic.nodes import Node
from rowkin.exporting.workbook.blocks import BlockSheet, Editable
from rowkin.exporting.workbook.cells import CellReader
from rowkin.exporting.workbook.steps import Step, Steps
from rowkin.records import Array

_OPERATORS = {
    "add": "+",
    "multiply": "*",
    "subtract": "-",
    "divide": "/",
    "less": "<",
    "equal": "=",
}
_FUNCTIONS = {
    "either": "OR",
    "minimum": "MIN",
    "maximum": "MAX",
    "exp": "EXP",
    "log": "LN",
    "sqrt": "SQRT",
    "floor": "INT",
    "where": "IF",
}
# A longer formula gets a cell of its own, so that none is too long to read or too deeply nested.
_LONGEST_INLINE = 120
# With its references spelled out, this stays within Excel's 8,192 characters and 255 arguments.
_LONGEST_CHAIN = 700
_WORKING = "working"


def literal(number: float) -> str:
    """A number as a formula holds it.

    >>> literal(3.0), literal(-0.25), literal(1e-100)
    ('3', '(-0.25)', '1E-100')
    """
    text = repr(float(number)).removesuffix(".0").upper()
    return f"({text})" if text.startswith("-") else text


class Formulas:
    """The formulas of nodes that are added in order, with steps for whatever needs a cell.

    Attributes
    ----------
    of
        For each node, a formula or a reference for each of its columns.
    picked
        For each lookup, the step that finds its place along each axis, counted from 1.
    """

    def __init__(
        self,
        steps: Steps,
        lists: BlockSheet,
        reader: CellReader,
        editable: Mapping[Node, Editable],
        values: Mapping[Node, Array],
    ) -> None:
        """`values` has every node, with what it comes to in the typical row."""
        self.of: dict[Node, list[str]] = {}
        self.picked: dict[Node, list[Step]] = {}
        self._steps = steps
        self._lists = lists
        self._reader = reader
        self._editable = editable
        self._values = values
        self._n_uses = Counter(each for node in values for each in node.operands)

    def add(self, node: Node) -> None:
        self.of[node] = self._formulas(node)
        is_long = max(map(len, self.of[node]), default=0) > _LONGEST_INLINE
        if is_long or self._n_uses[node] > 1 or isinstance(node, nodes.Input | nodes.Named):
            self._in_cells(node)

    def _in_cells(self, node: Node) -> list[str]:
        """For a node whose columns are each used more than once."""
        if not isinstance(node, nodes.Constant):
            pairs = zip(self.of[node], self._values[node][0].tolist(), strict=True)
            self.of[node] = [self._steps.working(_label(node), *pair) for pair in pairs]
        return self.of[node]

    def _formulas(self, node: Node) -> list[str]:
        match node:
            case Level():
                return [self._reader.level(node)]
            case nodes.Number():
                return [self._reader.number(node)]
            case nodes.IsGap():
                return [self._reader.is_gap(node)]
            case nodes.Constant():
                return self._constant(node)
            case nodes.Named():
                return self.of[node.operand]
            case nodes.Elementwise():
                return self._elementwise(node)
            case nodes.Join():
                return [formula for part in node.parts for formula in self.of[part]]
            case nodes.Take():
                return [self.of[node.operand][column] for column in node.columns]
            case nodes.MatrixProduct():
                return [self._weighted(node.operand, weights) for weights in node.matrix.T]
            case nodes.Largest():
                return [self._chain("MAX", self.of[node.operand])]
            case nodes.ArgMax():
                return [self._arg_max(self._in_cells(node.operand))]
            case nodes.Band():
                return [self._band(node)]
            case nodes.Lookup():
                return self._lookup(node)
        raise TypeError(f"no formula does a {type(node).__name__}")

    def _constant(self, node: nodes.Constant) -> list[str]:
        editable = self._editable.get(node)
        if editable is None:
            return list(map(literal, node.values))
        return [_read(editable, editable.block.cell(0, column)) for column in range(node.width)]

    def _elementwise(self, node: nodes.Elementwise) -> list[str]:
        operands = [
            self.of[each] if each.width == node.width else self._in_cells(each) * node.width
            for each in node.arguments
        ]
        by_column = zip(*operands, strict=True)
        if node.function in _OPERATORS:
            return [self._chain(_OPERATORS[node.function], each) for each in by_column]
        return [f"{_FUNCTIONS[node.function]}({','.join(each)})" for each in by_column]

    def _chain(self, operator: str, operands: Sequence[str]) -> str:
        """An operator, or MIN or MAX, over any number of operands."""
        name, separator = (operator, ",") if operator.isalpha() else ("", operator)
        chain, *others = operands
        for other in others:
            if len(chain) > _LONGEST_CHAIN:
                chain = self._steps.working(_WORKING, f"{name}({chain})")
            chain += separator + other
        return f"{name}({chain})"

    def _weighted(self, vector: Node, weights: Array) -> str:
        terms = [
            formula if weight == 1 else f"{formula}*{literal(weight)}"
            for formula, weight in zip(self._in_cells(vector), weights, strict=True)
            if weight
        ]
        return self._chain("+", terms or ["0"])

    def _arg_max(self, cells: list[str]) -> str:
        largest = self._steps.working(_WORKING, self._chain("MAX", cells))
        places = [f"IF({cell}<{largest},{len(cells)},{place})" for place, cell in enumerate(cells)]
        return self._chain("MIN", places)

    def _band(self, node: nodes.Band) -> str:
        (number,) = self.of[node.number]
        band = "0"
        if len(node.cuts):
            cuts = self._lists.add(f"{_label(node.number)}: cuts", node.cuts).grid
            band = f"SUMPRODUCT(--({cuts}{'<' if node.closed_above else '<='}{number}))"
        return f"IF({self.of[node.is_gap][0]},{node.size - 1},{band})" if node.is_gap else band

    def _lookup(self, node: nodes.Lookup) -> list[str]:
        editable = self._editable.get(node) or Editable(self._lists.add("table", node.table))
        title = editable.block.title
        self.picked[node] = [
            self._place(title, index, groups)
            for index, groups in zip(node.indices, node.groups, strict=True)
        ]
        row, *across = (place.reference for place in self.picked[node])
        columns = [str(column) for column in range(1, node.width + 1)]
        if across and node.width > 1:
            columns = [f"({across[0]}-1)*{node.width}+{column}" for column in columns]
        elif across:
            columns = across
        return [_read(editable, f"INDEX({editable.block.grid},{row},{each})") for each in columns]

    def _place(self, title: str, index: Node, groups: Array) -> Step:
        formula = f"{self.of[index][0]}+1"
        if not np.array_equal(groups, np.arange(len(groups))):
            places = self._lists.add(f"{title}: place of each band or level", groups + 1)
            formula = f"INDEX({places.grid},{formula},1)"
        value = int(groups[int(self._values[index][0, 0])]) + 1
        return self._steps.add(f"{title}: place", formula, value)


def _read(editable: Editable, formula: str) -> str:
    return f"LN({formula})" if editable.is_logged else formula


def _label(node: Node) -> str:
    if isinstance(node, nodes.Input):
        kinds = {Level: "level", nodes.IsGap: "is empty", nodes.Number: "as a number"}
        return f"{node.column.name}: {kinds[type(node)]}"
    return node.name if isinstance(node, nodes.Named) else _WORKING
