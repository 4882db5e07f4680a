"""What a description is written with: numpy's usual functions, on nodes."""

from collections.abc import Iterable, Sequence

import numpy as np

from rowkin.arithmetic.nodes import (
    Elementwise,
    Join,
    Largest,
    Lookup,
    Node,
    Operand,
    Take,
    apply,
    as_node,
    fold,
)
from rowkin.families.scales import LARGEST_LOG
from rowkin.records import Array

# Any product of factors, times the exponential of this, is still far from overflowing.
_LARGEST_LOG_FACTOR = 300.0


def total(terms: Iterable[Operand]) -> Node:
    return apply("add", *terms)


def product(factors: Iterable[Operand]) -> Node:
    return apply("multiply", *factors)


def minimum(first: Operand, second: Operand) -> Node:
    return apply("minimum", first, second)


def maximum(first: Operand, second: Operand) -> Node:
    return apply("maximum", first, second)


def clip(value: Operand, low: Operand, high: Operand) -> Node:
    return minimum(maximum(value, low), high)


def less(first: Operand, second: Operand) -> Node:
    return apply("less", first, second)


def equal(first: Operand, second: Operand) -> Node:
    return apply("equal", first, second)


def either(*truths: Node) -> Node:
    return apply("either", *truths)


def where(truth: Node | None, if_so: Operand, otherwise: Operand) -> Node:
    """None is a truth that never holds."""
    return apply("where", truth, if_so, otherwise) if truth else as_node(otherwise)


def floor(value: Operand) -> Node:
    return apply("floor", value)


def sqrt(value: Operand) -> Node:
    return apply("sqrt", value)


def log(value: Operand) -> Node:
    return apply("log", value)


def exp(value: Operand) -> Node:
    return apply("exp", value)


def _arguments_of(function: str, node: Node) -> tuple[Node, ...]:
    return node.arguments if isinstance(node, Elementwise) and node.function == function else ()


def as_factors(logarithm: Node) -> Node | None:
    """The exponential of a sum that holds logarithms, as the product that rating tables are."""
    terms = _arguments_of("add", logarithm) or (logarithm,)
    factors = [factor for term in terms for factor in _arguments_of("log", term)]
    others = [term for term in terms if not _arguments_of("log", term)]
    if factors and others:
        factors.append(exp(minimum(total(others), _LARGEST_LOG_FACTOR)))
    return product(factors) if factors else None


def capped_exp(value: Node) -> Node:
    if factors := as_factors(value):
        return minimum(factors, np.exp(LARGEST_LOG))
    return exp(minimum(value, LARGEST_LOG))


def sigmoid(log_odds: Node) -> Node:
    return 1 / (1 + capped_exp(-log_odds))


def join(parts: Sequence[Operand]) -> Node:
    nodes = tuple(node for node in map(as_node, parts) if node.width)
    return nodes[0] if len(nodes) == 1 else fold(Join(nodes))


def take(vector: Node, columns: Iterable[int]) -> Node:
    """Where they all lie in one part of a join, the other parts need not be worked out."""
    picked = tuple(map(int, columns))
    if picked == tuple(range(vector.width)):
        return vector
    start = 0
    for part in vector.parts if isinstance(vector, Join) else ():
        if start <= min(picked) and max(picked) < start + part.width:
            return take(part, (column - start for column in picked))
        start += part.width
    return fold(Take(vector, picked))


def row_sum(vector: Node) -> Node:
    return vector @ np.ones(vector.width)


def running_sum(vector: Node) -> Node:
    return vector @ np.triu(np.ones((vector.width, vector.width)))


def largest(vector: Node) -> Node:
    return fold(Largest(vector)) if vector.width > 1 else vector


def log_sum_exp(logarithms: Node) -> Node:
    if logarithms.width == 1:
        return logarithms
    top = largest(logarithms)
    return top + log(row_sum(exp(logarithms - top)))


def lookup(index: Node, table: Array) -> Node:
    """The row of a table, or the entry of a list, that an index picks."""
    rows = np.asarray(table, float).reshape(len(table), -1)
    return Lookup((index,), (np.arange(len(rows)),), rows)
