"""TreeSHAP as an integral, which turns it into the same few products for every row.

Let z be the share of training rows that pass all of a player's splits on the way to a leaf, and o
be 1 if the row passes them, else 0. The leaf gives player k its value times

    (o_k - z_k) * integral over t from 0 to 1 of the product over j != k of (z_j + t (o_j - z_j)).

That is a polynomial, so a Gauss-Legendre rule of half as many points as there are players is
exact. At each point the products are shared down the tree and summed back up it.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from rowkin.records import Array

# The innermost loops run over this many rows: a fixed length, which the compiler vectorises.
BLOCK = 128

# The columns of a table of edges. `_PREVIOUS` is the depth of the last edge above that has the
# same player, or 0. The edges out of the root have a depth of 1.
_SPLIT, _SIDE, _DEPTH, _PREVIOUS, _PLAYER = range(5)


class TreeArrays(NamedTuple):
    """Those of `Trees`, but with the `cover` of every node, and each binning's `player`."""

    roots: Array
    outputs: Array
    feature: Array
    start: Array
    children: Array
    turns: Array
    value: Array
    cover: Array
    player: Array


@njit(cache=True, nogil=True)
def node_covers(children: Array, leaf_cover: Array) -> tuple[Array, int]:
    """The training rows in every node, and the greatest depth."""
    cover = np.concatenate((np.zeros(len(children)), leaf_cover))
    height = np.zeros(len(cover), np.int64)
    for split in range(len(children) - 1, -1, -1):
        left, right = children[split]
        cover[split] = cover[left] + cover[right]
        height[split] = 1 + max(height[left], height[right])
    return cover, int(height.max())


@njit(cache=True, nogil=True)
def _list_edges(trees: TreeArrays, root: int, edges: Array, passing: Array) -> tuple[int, int]:
    """Fill in a tree's edges in preorder. Returns their number, and the most players on a path.

    `passing` gets the player's z before and after each edge.
    """
    # An entry is a split, its side, the edge's depth, and the number of players above it.
    stack = [(np.int64(root), 1, 1, 0), (np.int64(root), 0, 1, 0)]
    edge_at_depth = np.zeros(len(edges) // 2 + 2, np.int64)
    n_edges = 0
    most_players = 0
    while stack:
        split, side, depth, n_players = stack.pop()
        child = np.int64(trees.children[split, side])
        player = trees.player[trees.feature[split]]
        previous = depth - 1
        while previous and edges[edge_at_depth[previous], _PLAYER] != player:
            previous -= 1
        if previous:
            z_before = passing[edge_at_depth[previous], 1]
        else:
            z_before = 1.0
            n_players += 1
        edges[n_edges] = split, side, depth, previous, player
        passing[n_edges] = z_before, z_before * trees.cover[child] / trees.cover[split]
        edge_at_depth[depth] = n_edges
        n_edges += 1
        most_players = max(most_players, n_players)
        if child < len(trees.children):
            stack.append((child, 1, depth + 1, n_players))
            stack.append((child, 0, depth + 1, n_players))
    return n_edges, most_players


@njit(cache=True, nogil=True)
def _coefficients(passing: Array, rule: Array, n_points: int) -> Array:
    """For each edge and point, five numbers that spare the loops over rows any branch or division.

    With a = o after the edge and b = o before it, the edge multiplies the product by
    c0 + c1 a + c2 b, and its player gets c3 a + c4 b times the sum of the leaves below it.
    """
    coefficients = np.empty((len(passing), n_points, 5))
    for edge in range(len(passing)):
        z_before, z_after = passing[edge]
        for point in range(n_points):
            t = rule[0, point]
            weight = rule[1, point]
            # The player's factor, z + t (o - z), in a row that passes.
            factor_before = z_before + t * (1 - z_before)
            factor_after = z_after + t * (1 - z_after)
            # How the edge changes that factor, in each kind of row.
            if_failed_before = z_after / z_before
            if_fails_here = z_after * (1 - t) / factor_before
            if_passes = factor_after / factor_before
            c = coefficients[edge, point]
            c[0] = if_failed_before
            c[1] = if_passes - if_fails_here
            c[2] = if_fails_here - if_failed_before
            # The formula's (o - z) over the factor, in place of what the previous edge gave.
            c[3] = weight * ((1 - z_after) / factor_after + 1 / (1 - t))
            c[4] = -weight * (1 / (1 - t) + (1 - z_before) / factor_before)
    return coefficients


class _Path(NamedTuple):
    """The state of a block of rows at each depth, on the way to the current edge.

    Attributes
    ----------
    edge
        The index of the edge that is taken.
    side, passes
        For each row: the side to which it goes, and its o for that edge's player.
    products, sums
        For each point and row: the product so far, and its sum over the leaves below, by value.
    """

    edge: Array
    side: Array
    passes: Array
    products: Array
    sums: Array


@njit(cache=True, nogil=True, fastmath={"contract"})
def _add_block(
    trees: TreeArrays,
    edges: Array,
    coefficients: Array,
    path: _Path,
    bins: Array,
    first_row: int,
    shares: Array,
) -> None:
    """Take one block of rows through one tree.

    It is one long function because numba counts references to every array that a call passes.
    """
    n_splits = len(trees.feature)
    n_points = coefficients.shape[1]
    edge_at_depth, row_side, passes, products, sums = path
    for edge in range(len(edges)):
        split = edges[edge, _SPLIT]
        side = edges[edge, _SIDE]
        depth = edges[edge, _DEPTH]
        previous = edges[edge, _PREVIOUS]
        edge_at_depth[depth] = edge
        # The left edge comes first, and leaves the rows' sides for the right one.
        if side == 0:
            row_bins = bins[trees.feature[split], first_row:]
            turns = trees.turns[trees.start[split] :]
            for row in range(BLOCK):
                row_side[depth, row] = turns[row_bins[row]]
        for row in range(BLOCK):
            passes[depth, row] = passes[previous, row] * (row_side[depth, row] == side)

        # Down the edge.
        child = trees.children[split, side]
        leaf_value = trees.value[child - n_splits] if child >= n_splits else 0.0
        for point in range(n_points):
            c0 = coefficients[edge, point, 0]
            c1 = coefficients[edge, point, 1]
            c2 = coefficients[edge, point, 2]
            for row in range(BLOCK):
                change = c0 + c1 * passes[depth, row] + c2 * passes[previous, row]
                product = products[depth - 1, point, row] * change
                products[depth, point, row] = product
                sums[depth, point, row] = leaf_value * product

        # Back up every edge whose subtree is now complete.
        next_depth = edges[edge + 1, _DEPTH] if edge + 1 < len(edges) else 1
        for level in range(depth, next_depth - 1, -1):
            finished = edge_at_depth[level]
            previous = edges[finished, _PREVIOUS]
            of_player = shares[edges[finished, _PLAYER], first_row:]
            for point in range(n_points):
                c3 = coefficients[finished, point, 3]
                c4 = coefficients[finished, point, 4]
                for row in range(BLOCK):
                    below = sums[level, point, row]
                    of_player[row] += below * (c3 * passes[level, row] + c4 * passes[previous, row])
                    sums[level - 1, point, row] += below


@njit(cache=True, nogil=True, fastmath={"contract"})
def add_shapley(
    trees: TreeArrays, bins: Array, rules: Array, max_depth: int, shares: Array, base: Array
) -> None:
    """`bins` is (features, rows) and `shares` is (outputs, players, rows), in whole blocks."""
    n_splits = len(trees.feature)
    # A split has two edges. The cap on the depth only keeps the power from overflowing.
    most_edges = 2 * min(n_splits, 2 ** min(max_depth, 30))
    edges = np.empty((most_edges, 5), np.int64)
    passing = np.empty((most_edges, 2))
    path = _Path(
        edge=np.empty(max_depth + 1, np.int64),
        side=np.empty((max_depth + 1, BLOCK)),
        passes=np.ones((max_depth + 1, BLOCK)),
        products=np.ones((max_depth + 1, rules.shape[2], BLOCK)),
        sums=np.zeros((max_depth + 1, rules.shape[2], BLOCK)),
    )
    for tree in range(len(trees.roots)):
        root = trees.roots[tree]
        output = trees.outputs[tree]
        if root >= n_splits:
            base[output] += trees.value[root - n_splits]
            continue
        n_edges, n_players = _list_edges(trees, root, edges, passing)
        for edge in range(n_edges):
            child = trees.children[edges[edge, _SPLIT], edges[edge, _SIDE]]
            if child >= n_splits:
                leaf_value = trees.value[child - n_splits]
                base[output] += leaf_value * trees.cover[child] / trees.cover[root]
        n_points = (n_players + 1) // 2
        coefficients = _coefficients(passing[:n_edges], rules[n_points], n_points)
        for first_row in range(0, bins.shape[1], BLOCK):
            _add_block(trees, edges[:n_edges], coefficients, path, bins, first_row, shares[output])
