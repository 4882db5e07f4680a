"""Each kind of node as ONNX operators, on a matrix with a row for each row or one for all."""

from functools import partial, reduce

import numpy as np

from rowkin.arithmetic import nodes
from rowkin.arithmetic.levels import Level
from rowkin.arithmetic.nodes import Node
from rowkin.arithmetic.outputs import Output
from rowkin.arithmetic.program import Program
from rowkin.data.schema import Column
from rowkin.exporting.onnx.graph import Graph, Value
from rowkin.exporting.onnx.texts import read_level, read_moment
from rowkin.exporting.onnx.trees import tree_sum
from rowkin.records import Array

_PAIRWISE = {"add": "Add", "multiply": "Mul", "either": "Or"}
_OPERATORS = {
    "subtract": "Sub",
    "divide": "Div",
    "minimum": "Min",
    "maximum": "Max",
    "less": "Less",
    "equal": "Equal",
    "exp": "Exp",
    "log": "Log",
    "sqrt": "Sqrt",
    "floor": "Floor",
    "where": "Where",
}


class Operators:
    def __init__(self, program: Program, graph: Graph, any_input: str) -> None:
        self._graph = graph
        self._values: dict[Node, Value] = {}
        self._cells: dict[str, Value] = {}
        self._n_rows = graph("Shape", any_input)
        for node in program.nodes:
            self._values[node] = self._written(node)

    def of_output(self, output: Output) -> Value:
        graph = self._graph
        value = self._values[output.value]
        if output.is_void:
            value = graph("Where", self._values[output.is_void], np.nan, value)
        vector = graph("Expand", graph.column(value, 0), self._n_rows)
        if output.labels is None:
            return vector
        labels = output.labels
        listed = graph.text(labels.tolist()) if labels.dtype.kind in "OU" else None
        table = listed or graph.constant(labels, labels.dtype)
        return graph("Gather", table, graph.cast(vector, np.int64))

    def _written(self, node: Node) -> Value:
        graph = self._graph
        operands = [self._values[each] for each in node.operands]
        match node:
            case nodes.Constant():
                return graph.constant(node.values[None])
            case nodes.Number():
                cells = self._cell(node.column)
                return graph("Where", graph("IsNaN", cells), 0, cells)
            case nodes.IsGap():
                return graph("IsNaN", self._cell(node.column))
            case Level():
                return graph.as_matrix(read_level(graph, node))
            case nodes.Band():
                band = graph.cast(self._band(operands[0], node.cuts, node.closed_above), float)
                return graph("Where", operands[1], node.size - 1, band) if node.is_gap else band
            case nodes.Named():
                return operands[0]
            case nodes.Elementwise() if node.function in _PAIRWISE:
                return reduce(partial(graph, _PAIRWISE[node.function]), operands)
            case nodes.Elementwise():
                return graph(_OPERATORS[node.function], *operands)
            case nodes.Join():
                shape = graph("Concat", self._n_rows, graph.integers([1]), axis=0)
                return graph("Concat", *(graph("Expand", each, shape) for each in operands), axis=1)
            case nodes.Take():
                return graph("Gather", operands[0], graph.integers(node.columns), axis=1)
            case nodes.MatrixProduct():
                # onnxruntime folds a factor beside a MatMul into it, in single precision.
                return graph("Gemm", operands[0], node.matrix)
            case nodes.Largest():
                return graph("ReduceMax", operands[0], graph.integers([1]))
            case nodes.ArgMax():
                return graph.cast(graph("ArgMax", operands[0], axis=1), float)
            case nodes.Interpolation():
                return self._interpolation(operands[0], node)
            case nodes.Lookup():
                return self._lookup(node)
            case nodes.TreeSum():
                return tree_sum(graph, node, [self._index(each) for each in node.indices])
        raise NotImplementedError(type(node))

    def _cell(self, column: Column) -> Value:
        if column.name not in self._cells:
            vector = column.name if column.kind == "number" else read_moment(self._graph, column)
            self._cells[column.name] = self._graph.as_matrix(vector)
        return self._cells[column.name]

    def _index(self, node: Node) -> Value:
        return self._graph.column(self._graph.cast(self._values[node], np.int64), 0)

    def _band(self, number: Value, cuts: Array, closed_above: bool) -> Value:
        """By halving, since a comparison with every cut would take much memory."""
        graph = self._graph
        n_halvings = max(len(cuts).bit_length(), 1)
        # Nothing passes NaN.
        padded = np.append(cuts, np.full(2**n_halvings - len(cuts), np.nan))
        band = graph.integers([[0]])
        for step in (2**at for at in reversed(range(n_halvings))):
            cut = graph("Gather", padded, graph("Add", band, graph.integers(step - 1)))
            is_past = graph("Less" if closed_above else "LessOrEqual", cut, number)
            band = graph("Where", is_past, graph("Add", band, graph.integers(step)), band)
        return band

    def _interpolation(self, number: Value, node: nodes.Interpolation) -> Value:
        graph = self._graph
        piece = self._band(number, node.knots, closed_above=False)
        start, height, slope = (graph("Gather", each, piece) for each in node.pieces.T)
        return graph("Add", height, graph("Mul", slope, graph("Sub", number, start)))

    def _lookup(self, node: nodes.Lookup) -> Value:
        graph = self._graph
        offsets = [
            graph("Gather", graph.integers(own), self._index(index))
            for index, own in zip(node.indices, node.offsets, strict=True)
        ]
        cell = reduce(partial(graph, "Add"), offsets)
        return graph("Gather", node.table.reshape(-1, node.width), cell)
