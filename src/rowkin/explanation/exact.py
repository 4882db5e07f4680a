"""Exact Shapley values of sums of small terms, and of trees."""

import numpy as np

from rowkin.predictors.base import Additive
from rowkin.predictors.tables import Tables
from rowkin.predictors.trees import Trees
from rowkin.records import Array


def of_additive(
    model: Additive, values: Array, background: Array, player: Array, shares: Array
) -> Array:
    """Add to `shares` (rows, players, outputs), against the background. Returns the base."""
    base = model.base
    for term, places in enumerate(model.terms()):
        usual = model.effect(term, *background[:, places].T).mean(0)
        whole = model.effect(term, *values[:, places].T) - usual
        base = base + usual
        if len(places) == 1:
            shares[:, player[places[0]]] += whole
            continue
        # Only rating tables have pairs, so each column's mean over the other is a small table.
        assert isinstance(model, Tables)
        table = model.tables[term]
        own, others = (
            [axis.rows(rows[:, axis.index]) for axis in table.axes] for rows in (values, background)
        )
        lead = table.values[:, others[1]].mean(1)[own[0]] - table.values[others[0]].mean(0)[own[1]]
        shares[:, player[places[0]]] += (whole + lead) / 2
        shares[:, player[places[1]]] += (whole - lead) / 2
    return base


def of_trees(trees: Trees, values: Array, player: Array, shares: Array) -> Array:
    """Likewise, against the training rows that reached each node, as path-dependent TreeSHAP."""
    from rowkin.explanation.tree_kernel import BLOCK, add_shapley, node_covers

    bins = np.zeros((len(trees.binnings), -(-len(values) // BLOCK) * BLOCK), np.uint32)
    bins[:, : len(values)] = trees.bins(values).T
    used, slot = np.unique(
        player[[binning.index for binning in trees.binnings]], return_inverse=True
    )
    cover, deepest = node_covers(trees.children, trees.cover)
    rules = np.zeros((min(deepest, len(used)) // 2 + 2, 2, min(deepest, len(used)) // 2 + 1))
    for count in range(1, len(rules)):
        points, weights = np.polynomial.legendre.leggauss(count)
        rules[count, :, :count] = (points + 1) / 2, weights / 2
    found, base = np.zeros((len(trees.base), len(used), bins.shape[1])), trees.base.astype(float)
    structure = (
        trees.roots,
        trees.outputs,
        trees.feature,
        trees.start,
        trees.children,
        trees.turns,
    )
    add_shapley(bins, *structure, trees.value, cover, slot, rules, deepest, found, base)
    shares[:, used] += found.T[: len(values)]
    return base
