"""TreeSHAP as an integral, which turns it into the same few products for every row.

Let z be the share of training rows that pass all of a player's splits on the way to a leaf, and o
be 1 if the row passes them, else 0. The leaf gives player k its value times

    (o_k - z_k) * integral over t from 0 to 1 of the product over j != k of (z_j + t (o_j - z_j)).

That is a polynomial, so a Gauss-Legendre rule of half as many points as there are players is
exact. At each point the products are shared down the tree and summed back up it.
"""

import numpy as np
from numba import njit

from rowkin.records import Array

BLOCK = 128


@njit(cache=True, nogil=True)
def node_covers(children: Array, leaf_cover: Array) -> tuple[Array, int]:
    """The training rows in every node, and the greatest depth."""
    cover = np.concatenate((np.zeros(len(children)), leaf_cover))
    height = np.zeros(len(cover), np.int64)
    for split in range(len(children) - 1, -1, -1):
        left, right = children[split]
        cover[split] = cover[left] + cover[right]
        height[split] = 1 + max(height[left], height[right])
    return cover, height.max()


@njit(cache=True, nogil=True)
def _edges(
    root: int,
    feature: Array,
    children: Array,
    cover: Array,
    slot: Array,
    edges: Array,
    passing: Array,
) -> tuple[int, int]:
    """List a tree's edges in preorder. Returns their number, and the most players on a path.

    `edges` gets the split, the side, the depth, the depth of the last edge above it with the same
    player (0 if none), and the player. `passing` gets z before and after the edge.
    """
    stack = [(np.int64(root), 1, 1, 0), (np.int64(root), 0, 1, 0)]
    path = np.zeros(len(edges) // 2 + 2, np.int64)
    count = most = 0
    while stack:
        split, side, depth, players = stack.pop()
        child, player, above = np.int64(children[split, side]), slot[feature[split]], depth - 1
        while above and edges[path[above], 4] != player:
            above -= 1
        before = passing[path[above], 1] if above else 1.0
        edges[count] = split, side, depth, above, player
        passing[count] = before, before * cover[child] / cover[split]
        path[depth], players = count, players + (above == 0)
        count, most = count + 1, max(most, players)
        if child < len(children):
            stack.extend([(child, 1, depth + 1, players), (child, 0, depth + 1, players)])
    return count, most


@njit(cache=True, nogil=True)
def _constants(passing: Array, rule: Array, points: int) -> Array:
    """For each edge and point, five numbers. With a = o after the edge and b = o before it, the
    product is multiplied by c0 + c1 a + c2 b, and the player's part of the sum is c3 a + c4 b."""
    constants = np.empty((len(passing), points, 5))
    for edge in range(len(passing)):
        old, new = passing[edge]
        for point in range(points):
            t, weight = rule[0, point], rule[1, point]
            had, has = old + t * (1 - old), new + t * (1 - new)
            lost, losing = new / old, new * (1 - t) / had
            own = constants[edge, point]
            own[0], own[1], own[2] = lost, has / had - losing, losing - lost
            own[3] = weight * ((1 - new) / has + 1 / (1 - t))
            own[4] = -weight * (1 / (1 - t) + (1 - old) / had)
    return constants


@njit(cache=True, nogil=True, fastmath={"contract"})
def add_shapley(
    bins: Array,
    roots: Array,
    outputs: Array,
    feature: Array,
    start: Array,
    children: Array,
    turns: Array,
    value: Array,
    cover: Array,
    slot: Array,
    rules: Array,
    deepest: int,
    shares: Array,
    base: Array,
) -> None:
    """`bins` is (features, rows) and `shares` is (outputs, players, rows), in whole blocks."""
    splits, room = len(feature), 2 * min(len(feature), 2 ** min(deepest, 30))
    edges, passing = np.empty((room, 5), np.int64), np.empty((room, 2))
    products, sums = (
        np.ones((deepest + 1, rules.shape[2], BLOCK)),
        np.zeros((deepest + 1, rules.shape[2], BLOCK)),
    )
    passed, right = np.ones((deepest + 1, BLOCK)), np.empty((deepest + 1, BLOCK))
    path = np.empty(deepest + 1, np.int64)
    for tree in range(len(roots)):
        if roots[tree] >= splits:
            base[outputs[tree]] += value[roots[tree] - splits]
            continue
        count, players = _edges(roots[tree], feature, children, cover, slot, edges, passing)
        points = (players + 1) // 2
        constants = _constants(passing[:count], rules[points], points)
        for first in range(0, bins.shape[1], BLOCK):
            for edge in range(count):
                split, side, depth, above = (
                    edges[edge, 0],
                    edges[edge, 1],
                    edges[edge, 2],
                    edges[edge, 3],
                )
                path[depth], child = edge, children[split, side]
                if side == 0:
                    column, table = bins[feature[split], first:], turns[start[split] :]
                    for row in range(BLOCK):
                        right[depth, row] = table[column[row]]
                for row in range(BLOCK):
                    passed[depth, row] = passed[above, row] * (right[depth, row] == side)
                leaf = value[child - splits] if child >= splits else 0.0
                for point in range(points):
                    c0, c1, c2 = (
                        constants[edge, point, 0],
                        constants[edge, point, 1],
                        constants[edge, point, 2],
                    )
                    for row in range(BLOCK):
                        product = products[depth - 1, point, row] * (
                            c0 + c1 * passed[depth, row] + c2 * passed[above, row]
                        )
                        products[depth, point, row], sums[depth, point, row] = (
                            product,
                            leaf * product,
                        )
                if first == 0:
                    base[outputs[tree]] += leaf * cover[child] / cover[roots[tree]]
                for level in range(depth, (edges[edge + 1, 2] if edge + 1 < count else 1) - 1, -1):
                    done = path[level]
                    above, own = edges[done, 3], shares[outputs[tree], edges[done, 4], first:]
                    for point in range(points):
                        c3, c4 = constants[done, point, 3], constants[done, point, 4]
                        for row in range(BLOCK):
                            total = sums[level, point, row]
                            own[row] += total * (c3 * passed[level, row] + c4 * passed[above, row])
                            sums[level - 1, point, row] += total
