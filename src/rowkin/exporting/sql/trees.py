"""A sum of trees as CASE expressions on each feature's bin."""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from rowkin.arithmetic.nodes import Band, TreeSum
from rowkin.exporting.sql.choices import LONGEST_LIST
from rowkin.exporting.sql.query import Binding, Query, Sql, chain, made_of
from rowkin.records import Array

# Planners take more than proportional time over one long expression.
_TREES_A_COLUMN = 32


def tree_sums(node: TreeSum, indices: Sequence[Sql], query: Query) -> list[Sql]:
    """One for each output. The `indices` are simple."""
    trees = node.trees
    writer = _Writer(node, indices, query)
    sums = []
    for output, base in enumerate(trees.base):
        roots = trees.roots[trees.outputs == output].tolist()
        parts = [writer.sum_of(each) for each in batched(roots, _TREES_A_COLUMN, strict=False)]
        sums.append(query.store(chain("+", [query.number(base), *parts], Binding.SUM)))
    return sums


class _Writer:
    def __init__(self, node: TreeSum, indices: Sequence[Sql], query: Query) -> None:
        self._node = node
        self._indices = indices
        self._query = query
        trees = node.trees
        self._n_splits = len(trees.feature)
        self._children = trees.children.tolist()
        self._leaves = trees.value.tolist()
        self._read: set[Sql] = set()
        self._sizes = [1] * (self._n_splits + len(self._leaves))
        for split in reversed(range(self._n_splits)):
            self._sizes[split] = sum(self._sizes[child] for child in self._children[split])

    def sum_of(self, roots: Sequence[int]) -> Sql:
        self._read = set()
        text = "\n    + ".join([self._tree(root) for root in roots])
        return self._query.store(made_of(text, self._read, Binding.SUM))

    def _tree(self, at: int) -> str:
        """Only the smaller child is nested, so no tree is deeper than the log of its leaves."""
        whens = []
        while at < self._n_splits:
            left, right = self._children[at]
            is_left = self._sizes[left] <= self._sizes[right]
            condition = self._condition(at, self._node.goes_left(at) == is_left)
            nested, at = (left, right) if is_left else (right, left)
            whens.append(f"WHEN {condition} THEN {self._tree(nested)}")
        leaf = self._query.dialect.real(self._leaves[at - self._n_splits])
        return f"CASE {' '.join(whens)} ELSE {leaf} END" if whens else leaf

    def _condition(self, split: int, holds: Array) -> str:
        """That the split's index is one of those for which it `holds`."""
        feature = self._node.trees.feature[split]
        index = self._indices[feature]
        self._read.add(index)
        band = self._node.indices[feature]
        if isinstance(band, Band) and band.is_gap is None:
            holds = holds[:-1]
        name = index.text
        (changes,) = np.nonzero(holds[1:] != holds[:-1])
        if len(changes) == 1:
            return f"{name}{'<=' if holds[0] else '>'}{changes[0]}"
        if len(changes) == 2:
            return f"{name}{' NOT' if holds[0] else ''} BETWEEN {changes[0] + 1} AND {changes[1]}"
        for operator, listed in (("IN", holds), ("NOT IN", ~holds)):
            if 0 < listed.sum() <= LONGEST_LIST:
                return f"{name} {operator} ({','.join(map(str, np.flatnonzero(listed)))})"
        mask = (holds.astype(np.uint8) + ord("0")).tobytes().decode()
        return f"SUBSTR('{mask}',{name}+1,1)='1'"
