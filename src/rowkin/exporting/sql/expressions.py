"""Each kind of node as SQL: one expression for each of its columns."""

from collections import Counter
from collections.abc import Sequence
from itertools import batched

import numpy as np

from rowkin.arithmetic import nodes
from rowkin.arithmetic.levels import Level
from rowkin.arithmetic.nodes import Band, Node
from rowkin.arithmetic.outputs import Output
from rowkin.arithmetic.program import Program
from rowkin.exporting.sql.choices import (
    MOST_KEYS_IN_TURN,
    by_band,
    by_index,
    by_key,
    case,
    comparison,
)
from rowkin.exporting.sql.dialects import quoted, text
from rowkin.exporting.sql.keys import indices_by_key, level_key
from rowkin.exporting.sql.query import SOURCE, Binding, Query, Sql, call, chain, made_of, simple
from rowkin.exporting.sql.trees import tree_sums
from rowkin.records import Array

# An index, and the row of a table that each of its values picks. A stored group counts from 1, as
# in the rating tables' files.
type Axis = tuple[Node | Sql, Array]

_OPERATORS = {
    "add": ("+", Binding.SUM),
    "subtract": ("-", Binding.SUM),
    "multiply": ("*", Binding.PRODUCT),
    "divide": ("/", Binding.PRODUCT),
    "either": ("OR", Binding.EITHER),
}
_COMPARISONS = {"less": "<", "equal": "="}
_CALLS = {"log": "LN", "sqrt": "SQRT", "floor": "FLOOR"}
# An older SQLite takes 127.
_MOST_ARGUMENTS = 100
# So few levels are named in each cell of a table of two columns. More are first given a group.
_FEW_LEVELS = 5


def cell_of(column: str) -> str:
    # Without the table's name, SQLite would take an absent column's name for a text.
    return f"{SOURCE}.{quoted(column)}"


class Expressions:
    """An empty number is left NULL, which no answer depends on any more than on the node's 0."""

    def __init__(self, program: Program, query: Query) -> None:
        self._query = query
        self._columns: dict[Node, list[Sql]] = {}
        self._keys: dict[Level, Sql] = {}
        self._n_uses = Counter(each for node in program.nodes for each in node.operands)
        self._n_uses.update(output.value for output in program.outputs)
        # The tables that a reader knows by name are laid out for one.
        named = [each.operand for each in program.nodes if isinstance(each, nodes.Named)]
        self._laid_out = set(named)
        for node in program.nodes:
            columns = self._written(node)
            if self._n_uses[node] > 1 and not (node.is_truth or isinstance(node, Band | Level)):
                columns = list(map(query.store, columns))
            self._columns[node] = columns

    def of_output(self, output: Output) -> Sql:
        value = self._one(output.value)
        if output.labels is not None:
            labels = [simple(_label(each)) for each in output.labels.tolist()]
            value = by_index(self._query.store(value), labels)
        return (
            case([(self._one(output.is_void), simple("NULL"))], value) if output.is_void else value
        )

    def _one(self, node: Node) -> Sql:
        return self._columns[node][0]

    def _stored(self, node: Node) -> list[Sql]:
        return list(map(self._query.store, self._columns[node]))

    def _numbers(self, values: Array) -> list[Sql]:
        return list(map(self._query.number, values.tolist()))

    def _written(self, node: Node) -> list[Sql]:
        query = self._query
        match node:
            case nodes.Constant():
                return self._numbers(node.values)
            case nodes.Number():
                return [self._cell(node)]
            case nodes.IsGap():
                return [comparison(self._cell(node), "IS", simple("NULL"))]
            case Level():
                self._keys[node] = level_key(node, cell_of(node.column.name), query)
                return [self._picked(node, self._numbers(np.arange(node.size)))]
            case Band():
                return [self._picked(node, self._numbers(np.arange(node.size)))]
            case nodes.Named():
                return [
                    query.store(each, node.name, node.role) for each in self._columns[node.operand]
                ]
            case nodes.Elementwise(function="where") if node.width == 1:
                return [self._where(node)]
            case nodes.Elementwise():
                return self._elementwise(node)
            case nodes.Join():
                return [each for part in node.parts for each in self._columns[part]]
            case nodes.Take():
                return [query.store(self._columns[node.operand][at]) for at in node.columns]
            case nodes.MatrixProduct():
                return self._matrix_product(node)
            case nodes.Largest():
                return [self._largest(self._columns[node.operand])]
            case nodes.ArgMax():
                return [self._arg_max(self._stored(node.operand))]
            case nodes.Interpolation():
                return [self._interpolation(node)]
            case nodes.Lookup():
                return self._lookup(node)
            case nodes.TreeSum():
                return tree_sums(node, [self._stored(each)[0] for each in node.indices], query)
        raise NotImplementedError(type(node))

    def _cell(self, node: nodes.Input) -> Sql:
        dialect = self._query.dialect
        readers = {"date": dialect.read_date, "time": dialect.read_time}
        read = readers.get(node.column.kind, dialect.read_number)
        return self._query.store(Sql(read(cell_of(node.column.name))), node.column.name, "value")

    def _elementwise(self, node: nodes.Elementwise) -> list[Sql]:
        operands = []
        for each in node.arguments:
            columns = self._columns[each]
            if node.function == "divide" and isinstance(each, nodes.Constant):
                # Two integers would be divided as integers.
                columns = [simple(self._query.dialect.real(value)) for value in each.values]
            if each.width < node.width:
                columns = (columns if each.is_truth else self._stored(each)) * node.width
            operands.append(columns)
        return [self._function(node.function, each) for each in zip(*operands, strict=True)]

    def _where(self, node: nodes.Elementwise) -> Sql:
        """One CASE for it and for any others that follow in its last branch."""
        branches = []
        rest: Node = node
        while isinstance(rest, nodes.Elementwise) and rest.function == "where":
            truth, if_so, rest = rest.arguments
            branches.append((self._one(truth), self._one(if_so)))
            if self._n_uses[rest] > 1:
                break
        return case(branches, self._one(rest), 1 if node in self._laid_out else None)

    def _function(self, function: str, operands: Sequence[Sql]) -> Sql:
        dialect = self._query.dialect
        if function in _OPERATORS:
            operator, binding = _OPERATORS[function]
            return chain(operator, operands, binding)
        if function in _COMPARISONS:
            return comparison(operands[0], _COMPARISONS[function], operands[1])
        if function == "where":
            return case([(operands[0], operands[1])], operands[2])
        if function == "exp":
            return made_of(dialect.exp(operands[0].text), operands)
        calls = _CALLS | {"minimum": dialect.least, "maximum": dialect.greatest}
        return call(calls[function], *operands)

    def _matrix_product(self, node: nodes.MatrixProduct) -> list[Sql]:
        query = self._query
        inputs = self._stored(node.operand) if node.width > 1 else self._columns[node.operand]
        sums = []
        for weights in node.matrix.T.tolist():
            terms = [
                each if weight == 1 else chain("*", [each, query.number(weight)], Binding.PRODUCT)
                for each, weight in zip(inputs, weights, strict=True)
                if weight
            ]
            sums.append(query.store(chain("+", terms or [query.number(0)], Binding.SUM)))
        return sums

    def _largest(self, columns: Sequence[Sql]) -> Sql:
        if len(columns) > _MOST_ARGUMENTS:
            heaps = batched(columns, _MOST_ARGUMENTS, strict=False)
            columns = [self._largest(heap) for heap in heaps]
        return call(self._query.dialect.greatest, *columns) if columns[1:] else columns[0]

    def _arg_max(self, columns: list[Sql]) -> Sql:
        top = self._query.store(self._largest(columns))
        *indices, last = self._numbers(np.arange(len(columns)))
        is_top = [comparison(each, "=", top) for each in columns]
        return case(list(zip(is_top, indices, strict=False)), last)

    def _interpolation(self, node: nodes.Interpolation) -> Sql:
        (number,) = self._stored(node.operand)
        lines = []
        for piece in node.pieces:
            start, height, slope = self._numbers(piece)
            run = chain("-", [number, start], Binding.SUM)
            rise = chain("*", [slope, run], Binding.PRODUCT)
            lines.append(chain("+", [height, rise], Binding.SUM) if piece[2] else height)
        return by_band([comparison(number, "<", knot) for knot in self._numbers(node.knots)], lines)

    def _lookup(self, node: nodes.Lookup) -> list[Sql]:
        depth = 1 if node in self._laid_out else None
        axes: list[Axis] = list(zip(node.indices, node.groups, strict=True))
        levels = [index for index in node.indices if isinstance(index, Level)]
        is_long = any(level.size > MOST_KEYS_IN_TURN for level in levels)
        if node.width * len(axes) > 1 or (is_long and depth):
            axes = [self._grouped(*pair) for pair in zip(node.indices, node.groups, strict=True)]
        return [self._cells(axes, node.table[..., at], depth) for at in range(node.width)]

    def _grouped(self, index: Node, groups: Array) -> Axis:
        """For a long or much used axis: its group as a column, if that spares much."""
        n_groups = int(groups.max()) + 1
        if isinstance(index, Level) and index.size > _FEW_LEVELS:
            name = index.column.name
        elif isinstance(index, Band) and np.count_nonzero(np.diff(groups)) > n_groups:
            name = index.number.name if isinstance(index.number, nodes.Named) else "band"
        else:
            return index, groups
        group = self._picked(index, self._numbers(groups + 1), depth=1)
        return self._query.store(group, name, "group"), np.arange(n_groups)

    def _cells(self, axes: list[Axis], table: Array, depth: int | None) -> Sql:
        (index, groups), *inner = axes
        if inner:
            rows = [self._cells(inner, row, depth and depth + 1) for row in table]
        else:
            rows = self._numbers(table)
        return self._picked(index, [rows[group] for group in groups], depth)

    def _picked(self, index: Node | Sql, values: list[Sql], depth: int | None = None) -> Sql:
        """The value at an index. A band or a level is asked of the column itself."""
        if isinstance(index, Level):
            by_level = {key: values[at] for key, at in indices_by_key(index).items()}
            return by_key(self._keys[index], by_level, values[index.other], self._query, depth)
        if isinstance(index, Band):
            (number,) = self._stored(index.number)
            operator = "<=" if index.closed_above else "<"
            is_below = [comparison(number, operator, cut) for cut in self._numbers(index.cuts)]
            if_gap = (self._one(index.is_gap), values[-1]) if index.is_gap else None
            return by_band(is_below, values[:-1], if_gap, depth)
        if isinstance(index, Sql):
            return by_index(index, values, depth, first=1)
        return by_index(self._stored(index)[0], values, depth)


def _label(label: str | int | bool) -> str:
    return text(label) if isinstance(label, str) else str(label).upper()
