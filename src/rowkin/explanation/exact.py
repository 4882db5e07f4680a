"""Exact Shapley values of sums of small terms, and of trees.

Each function adds to `shares`, of shape (rows, players, outputs), and returns the base.
"""

import math

import numpy as np

from rowkin.predictors.base import Additive
from rowkin.predictors.tables import Tables
from rowkin.predictors.trees import Trees
from rowkin.records import Array


def of_additive(
    model: Additive, values: Array, background: Array, player: Array, shares: Array
) -> Array:
    """Against the background. A term of one feature is all that feature's."""
    base = model.base
    for term, features in enumerate(model.terms()):
        mean_effect = model.effect(term, *background[:, features].T).mean(axis=0)
        centred = model.effect(term, *values[:, features].T) - mean_effect
        base = base + mean_effect
        if len(features) == 1 or _is_of_zones(model, term):
            shares[:, player[features[0]]] += centred
            continue
        # Only rating tables have pairs.
        assert isinstance(model, Tables)
        # Two players each get their worth alone, and half of what they add together.
        lead = _lead_of_first(model, term, values, background)
        first, second = features
        shares[:, player[first]] += (centred + lead) / 2
        shares[:, player[second]] += (centred - lead) / 2
    return base


def _is_of_zones(model: Additive, term: int) -> bool:
    """Whether a term's further features only find the zone of its first, which earns it all."""
    return isinstance(model, Tables) and model.tables[term].stand_in is not None


def _lead_of_first(model: Tables, term: int, values: Array, background: Array) -> Array:
    """A pair's mean effect given only its first feature, less that given only its second."""
    table = model.tables[term]
    first, second = (axis.rows(values[:, axis.index]) for axis in table.axes)
    usual_first, usual_second = (axis.rows(background[:, axis.index]) for axis in table.axes)
    given_first = table.values[:, usual_second].mean(axis=1)
    given_second = table.values[usual_first].mean(axis=0)
    return given_first[first] - given_second[second]


def of_trees(trees: Trees, values: Array, player: Array, shares: Array) -> Array:
    """Against the training rows that reached each node, as path-dependent TreeSHAP."""
    # It loads numba, which other models do not need.
    from rowkin.explanation.tree_kernel import BLOCK, TreeArrays, add_shapley, node_covers

    n_rows = len(values)
    n_padded = math.ceil(n_rows / BLOCK) * BLOCK
    bins = np.zeros((len(trees.binnings), n_padded), np.uint32)
    bins[:, :n_rows] = trees.bins(values).T
    # The kernel numbers only the players that some split uses.
    split_features = [binning.index for binning in trees.binnings]
    used, player_of_binning = np.unique(player[split_features], return_inverse=True)
    cover, max_depth = node_covers(trees.children, trees.cover)
    arrays = TreeArrays(
        roots=trees.roots,
        outputs=trees.outputs,
        feature=trees.feature,
        start=trees.start,
        children=trees.children,
        turns=trees.turns,
        value=trees.value,
        cover=cover,
        player=player_of_binning,
    )
    rules = _gauss_legendre_rules(min(max_depth, len(used)) // 2 + 1)
    found = np.zeros((len(trees.base), len(used), n_padded))
    base = trees.base.astype(float)
    add_shapley(arrays, bins, rules, max_depth, found, base)
    shares[:, used] += found.T[:n_rows]
    return base


def _gauss_legendre_rules(most_points: int) -> Array:
    """For each number of points, the points and their weights for an integral from 0 to 1."""
    rules = np.zeros((most_points + 1, 2, most_points))
    for n_points in range(1, most_points + 1):
        points, weights = np.polynomial.legendre.leggauss(n_points)
        rules[n_points, 0, :n_points] = (points + 1) / 2
        rules[n_points, 1, :n_points] = weights / 2
    return rules
