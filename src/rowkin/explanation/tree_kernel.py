"""TreeSHAP as an integral, which turns it into the same few products for every row.

Let z be the share of training rows that pass all of a player's splits on the way to a leaf, and o
be 1 if the row passes them, else 0. The leaf gives player k its value times

    (o_k - z_k) * integral over t from 0 to 1 of the product over j != k of (z_j + t (o_j - z_j)).

That is a polynomial, so a Gauss-Legendre rule of half as many points as there are players is
exact. At each point the products are shared down the tree and summed back up it.

The first `fit` after installing waits for these kernels to compile. So they allocate nothing, and
assign single cells: a list, or a slice that is set from a tuple, takes numba up to a second.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from rowkin.records import Array

# The innermost loops run over this many rows: a fixed length, which the compiler vectorises.
BLOCK = 128

# The columns of a table of edges. `_PREVIOUS` is the depth of the last edge above that has the
# same player, or 0. The edges out of the root have a depth of 1. `_N_PLAYERS` counts those on the
# path down to and including the edge.
_SPLIT, _SIDE, _DEPTH, _PREVIOUS, _PLAYER, _N_PLAYERS = range(6)

# For the steps of a kernel, which Python never calls.
_step = njit(
    nogil=True,
    fastmath={"contract"},
    error_model="numpy",
    _nrt=False,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
)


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


def node_covers(children: Array, leaf_cover: Array) -> tuple[Array, int]:
    """The training rows in every node, and the greatest depth."""
    cover = np.append(np.zeros(len(children)), leaf_cover)
    height = np.zeros(len(cover), np.int64)
    _sum_upwards(children, cover, height)
    return cover, int(height.max())


@njit(cache=True, nogil=True)
def _sum_upwards(children: Array, cover: Array, height: Array) -> None:
    for split in range(len(children) - 1, -1, -1):
        left = children[split, 0]
        right = children[split, 1]
        cover[split] = cover[left] + cover[right]
        height[split] = 1 + (height[left] if height[left] > height[right] else height[right])


@_step
def _list_edges(trees: TreeArrays, root: int, edges: Array, edge_at_depth: Array) -> int:
    """Fill in a tree's edges in preorder, and return their number."""
    split = np.int64(root)
    side = 0
    depth = 1
    edge = 0
    while depth:
        player = trees.player[trees.feature[split]]
        previous = depth - 1
        while previous and edges[edge_at_depth[previous], _PLAYER] != player:
            previous -= 1
        players_above = edges[edge_at_depth[depth - 1], _N_PLAYERS] if depth > 1 else 0
        edges[edge, _SPLIT] = split
        edges[edge, _SIDE] = side
        edges[edge, _DEPTH] = depth
        edges[edge, _PREVIOUS] = previous
        edges[edge, _PLAYER] = player
        edges[edge, _N_PLAYERS] = players_above + (previous == 0)
        edge_at_depth[depth] = edge
        edge += 1

        child = np.int64(trees.children[split, side])
        if child < len(trees.children):
            split = child
            side = 0
            depth += 1
            continue
        # From a leaf, climb to the lowest left edge, and take the right one beside it.
        while depth and edges[edge_at_depth[depth], _SIDE] == 1:
            depth -= 1
        split = edges[edge_at_depth[depth], _SPLIT]
        side = 1
    return edge


@_step
def _fill_coefficients(
    trees: TreeArrays,
    edges: Array,
    rule: Array,
    n_points: int,
    z_at_depth: Array,
    coefficients: Array,
) -> None:
    """For each edge and point, five numbers that spare the loops over rows any branch or division.

    With a = o after the edge and b = o before it, the edge multiplies the product by
    c0 + c1 a + c2 b, and its player gets c3 a + c4 b times the sum of the leaves below it.
    """
    for edge in range(len(edges)):
        split = edges[edge, _SPLIT]
        child = trees.children[split, edges[edge, _SIDE]]
        z_before = z_at_depth[edges[edge, _PREVIOUS]]
        z_after = z_before * trees.cover[child] / trees.cover[split]
        z_at_depth[edges[edge, _DEPTH]] = z_after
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
    z
        The z of that edge's player, once past it. It is 1 at the root.
    """

    z: Array
    edge: Array
    side: Array
    passes: Array
    products: Array
    sums: Array


@_step
def _add_block(
    trees: TreeArrays,
    edges: Array,
    coefficients: Array,
    n_points: int,
    path: _Path,
    bins: Array,
    first_row: int,
    shares: Array,
) -> None:
    """Take one block of rows through one tree."""
    n_splits = len(trees.feature)
    _, edge_at_depth, row_side, passes, products, sums = path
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


def add_shapley(
    trees: TreeArrays, bins: Array, rules: Array, max_depth: int, shares: Array, base: Array
) -> None:
    """`bins` is (features, rows) and `shares` is (outputs, players, rows), in whole blocks."""
    # A split has two edges.
    most_edges = 2 * min(len(trees.feature), 2**max_depth)
    most_points = rules.shape[2]
    path = _Path(
        z=np.ones(max_depth + 1),
        edge=np.zeros(max_depth + 1, np.int64),
        side=np.empty((max_depth + 1, BLOCK)),
        passes=np.ones((max_depth + 1, BLOCK)),
        products=np.ones((max_depth + 1, most_points, BLOCK)),
        sums=np.zeros((max_depth + 1, most_points, BLOCK)),
    )
    edges = np.empty((most_edges, 6), np.int64)
    coefficients = np.empty((most_edges, most_points, 5))
    _add_trees(trees, bins, rules, path, edges, coefficients, shares, base)


@njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy", _nrt=False)
def _add_trees(
    trees: TreeArrays,
    bins: Array,
    rules: Array,
    path: _Path,
    room: Array,
    coefficients: Array,
    shares: Array,
    base: Array,
) -> None:
    """`room` is for one tree's edges, and `coefficients` for theirs."""
    n_splits = len(trees.feature)
    for tree in range(len(trees.roots)):
        root = trees.roots[tree]
        output = trees.outputs[tree]
        if root >= n_splits:
            base[output] += trees.value[root - n_splits]
            continue
        edges = room[: _list_edges(trees, root, room, path.edge)]
        # From a plain 0, numba would compile the steps once more, for that constant.
        n_points = np.int64(0)
        for edge in range(len(edges)):
            n_points = max(n_points, (edges[edge, _N_PLAYERS] + 1) // 2)
            child = trees.children[edges[edge, _SPLIT], edges[edge, _SIDE]]
            if child >= n_splits:
                leaf_value = trees.value[child - n_splits]
                base[output] += leaf_value * trees.cover[child] / trees.cover[root]
        _fill_coefficients(trees, edges, rules[n_points], n_points, path.z, coefficients)
        for first_row in range(0, bins.shape[1], BLOCK):
            _add_block(trees, edges, coefficients, n_points, path, bins, first_row, shares[output])
