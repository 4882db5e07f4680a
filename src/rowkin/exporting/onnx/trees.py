"""A sum of trees as `TreeEnsemble` operators.

Every split becomes a threshold on a column that is looked up from its index. The operator's own
test of membership would do for categories, but onnxruntime copies a subtree for each member.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from rowkin.arithmetic.nodes import TreeSum
from rowkin.exporting.onnx.graph import Graph, Value, onnx
from rowkin.records import Array

# Each set of levels takes 8 bytes a row while its ensemble runs, so a new ensemble starts here.
_MOST_COLUMNS = 128
_AT_MOST = 0


@dataclass
class _Ensemble:
    """Some trees. A column is known by its feature, and its value at each of that one's indices."""

    roots: list[int] = field(default_factory=list)
    splits: dict[int, tuple[int, float]] = field(default_factory=dict)
    leaves: dict[int, int] = field(default_factory=dict)
    columns: dict[tuple[int, bytes], int] = field(default_factory=dict)

    def add(self, node: TreeSum, root: int, output: int) -> None:
        trees = node.trees
        self.roots.append(root)
        pending = [root]
        while pending:
            at = pending.pop()
            if at >= len(trees.feature):
                self.leaves[at] = output
                continue
            values, threshold = _as_threshold(node.goes_left(at))
            key = (int(trees.feature[at]), values.tobytes())
            self.splits[at] = (self.columns.setdefault(key, len(self.columns)), threshold)
            pending += trees.children[at].tolist()


def _as_threshold(goes_left: Array) -> tuple[Array, float]:
    """A value for each index, and the most that goes left. Most splits of a number share them."""
    places = np.arange(len(goes_left), dtype=float)
    n_left = goes_left.sum()
    for values in (places, np.roll(places, -1)):
        if np.array_equal(values < n_left, goes_left):
            return values, n_left - 0.5
    return 1.0 - goes_left, 0.5


def tree_sum(graph: Graph, node: TreeSum, indices: Sequence[Value]) -> Value:
    """The `indices` are vectors of integers."""
    trees = node.trees
    base = trees.base.copy()
    is_stump = trees.roots >= len(trees.feature)
    np.add.at(
        base, trees.outputs[is_stump], trees.value[trees.roots[is_stump] - len(trees.feature)]
    )
    total = graph.constant(base[None])
    for ensemble in _ensembles(node, trees.roots[~is_stump], trees.outputs[~is_stump]):
        total = graph("Add", total, _operator(graph, node, ensemble, indices))
    return total


def _ensembles(node: TreeSum, roots: Array, outputs: Array) -> Iterator[_Ensemble]:
    ensemble = _Ensemble()
    for root, output in zip(roots.tolist(), outputs.tolist(), strict=True):
        if len(ensemble.columns) >= _MOST_COLUMNS + 2 * len(node.indices):
            yield ensemble
            ensemble = _Ensemble()
        ensemble.add(node, root, output)
    if ensemble.roots:
        yield ensemble


def _inputs(graph: Graph, ensemble: _Ensemble, indices: Sequence[Value]) -> tuple[Value, Array]:
    """The matrix of the columns, a feature at a time, and the place of each column in it."""
    by_feature: dict[int, list[Array]] = {}
    for feature, values in sorted(ensemble.columns):
        by_feature.setdefault(feature, []).append(np.frombuffer(values))
    parts = []
    for feature, columns in by_feature.items():
        table = np.column_stack(columns)
        # Sets of many levels would otherwise be most of the file.
        small = graph.constant(table, np.min_scalar_type(int(table.max())))
        parts.append(graph.cast(graph("Gather", small, indices[feature]), float))
    places = np.argsort([ensemble.columns[key] for key in sorted(ensemble.columns)])
    return graph("Concat", *parts, axis=1), places


def _operator(graph: Graph, node: TreeSum, ensemble: _Ensemble, indices: Sequence[Value]) -> Value:
    trees = node.trees
    matrix, places = _inputs(graph, ensemble, indices)
    splits, leaves = list(ensemble.splits), np.array(list(ensemble.leaves))
    number = np.zeros(len(trees.feature) + len(trees.value), int)
    number[splits], number[leaves] = np.arange(len(splits)), np.arange(len(leaves))
    left, right = trees.children[splits].T
    columns, thresholds = zip(*ensemble.splits.values(), strict=True)
    tensor = onnx.numpy_helper.from_array
    return graph(
        "TreeEnsemble",
        matrix,
        domain="ai.onnx.ml",
        n_targets=node.width,
        tree_roots=number[ensemble.roots].tolist(),
        nodes_modes=tensor(np.full(len(splits), _AT_MOST, np.uint8)),
        nodes_featureids=places[list(columns)].tolist(),
        nodes_splits=tensor(np.array(thresholds, float)),
        nodes_truenodeids=number[left].tolist(),
        nodes_trueleafs=(left >= len(trees.feature)).astype(int).tolist(),
        nodes_falsenodeids=number[right].tolist(),
        nodes_falseleafs=(right >= len(trees.feature)).astype(int).tolist(),
        leaf_targetids=list(ensemble.leaves.values()),
        leaf_weights=tensor(trees.value[leaves - len(trees.feature)]),
    )
