"""Kernels over pairs of nodes. Each takes pairs grouped by their first node."""

import numpy as np
from numba import njit

from rowkin.records import Array


@njit(cache=True, nogil=True)
def by_busier_end(first: Array, second: Array, degree: Array) -> tuple[Array, Array, Array]:
    """Sort pairs by their end of higher degree. Returns that end, the other, and the order."""
    starts, busy = np.zeros(len(degree) + 1, np.int64), np.empty(len(first), np.int32)
    for pair in range(len(first)):
        a, b = first[pair], second[pair]
        busy[pair] = a if degree[a] * 2**31 + a >= degree[b] * 2**31 + b else b
        starts[busy[pair] + 1] += 1
    starts = np.cumsum(starts)
    hubs, others, order = np.empty_like(busy), np.empty_like(busy), np.empty_like(busy)
    for pair in range(len(first)):
        at = starts[busy[pair]]
        hubs[at], others[at], order[at] = busy[pair], first[pair] + second[pair] - busy[pair], pair
        starts[busy[pair]] += 1
    return hubs, others, order


@njit(cache=True, nogil=True)
def shared_sums(
    indptr: Array,
    indices: Array,
    first: Array,
    second: Array,
    order: Array,
    worth: Array,
    sums: Array,
) -> None:
    """Over each pair's common neighbours: their number, and the sums of two `worth` columns."""
    marked, current = np.zeros((len(worth), 3)), 0
    for pair in range(len(first)):
        if pair == 0 or first[pair] != current:
            for other in indices[indptr[current] : indptr[current + 1]]:
                marked[other] = 0
            current = first[pair]
            for other in indices[indptr[current] : indptr[current + 1]]:
                marked[other, 0], marked[other, 1], marked[other, 2] = (
                    1,
                    worth[other, 0],
                    worth[other, 1],
                )
        count = one = two = 0.0
        for at in range(indptr[second[pair]], indptr[second[pair] + 1]):
            other = np.uint32(indices[np.uint64(at)])
            count, one, two = (
                count + marked[other, 0],
                one + marked[other, 1],
                two + marked[other, 2],
            )
        sums[order[pair], 0], sums[order[pair], 1], sums[order[pair], 2] = count, one, two


@njit(cache=True, nogil=True)
def rarest_shared(
    indptr: Array, indices: Array, first: Array, second: Array, most: int
) -> tuple[Array, Array]:
    """Each pair's number of common neighbours, and the `most` of least degree, padded with -1."""
    counts, found, degree = (
        np.zeros(len(first), np.int64),
        np.full((len(first), most), -1, np.int32),
        np.diff(indptr),
    )
    best = np.empty(most)
    for pair in range(len(first)):
        short, long = (
            indices[indptr[first[pair]] : indptr[first[pair] + 1]],
            indices[indptr[second[pair]] : indptr[second[pair] + 1]],
        )
        if len(short) > len(long):
            short, long = long, short
        best[:] = -np.inf
        for other in short:
            at = np.searchsorted(long, other)
            if at < len(long) and long[at] == other:
                counts[pair] += 1
                _offer(best, found[pair], -degree[other], other)
    return counts, found


@njit(cache=True, nogil=True, inline="always")
def _offer(scores: Array, nodes: Array, score: float, node: int) -> None:
    """Keep the best scores in falling order. Ties go to the lower node."""
    place = len(scores)
    while place and (
        score > scores[place - 1] or (score == scores[place - 1] and node < nodes[place - 1])
    ):
        place -= 1
        if place + 1 < len(scores):
            scores[place + 1], nodes[place + 1] = scores[place], nodes[place]
    if place < len(scores):
        scores[place], nodes[place] = score, node


@njit(cache=True, nogil=True)
def _keep_best(
    indptr: Array,
    indices: Array,
    side: Array,
    source: int,
    touched: Array,
    totals: Array,
    popular: Array,
    scores: Array,
    nodes: Array,
) -> None:
    """Rank the touched non-neighbours, clear their totals, and fill up with `popular` nodes."""
    own = indices[indptr[source] : indptr[source + 1]]
    totals[source] = -1
    totals[own] = -1
    for node in touched:
        if totals[node] > 0 and totals[node] >= scores[-1] and side[node] + side[source] in (0, 3):
            _offer(scores, nodes, totals[node], node)
    filled = np.count_nonzero(nodes >= 0)
    for node in popular:
        if filled == len(nodes):
            break
        if totals[node] == 0 and side[node] + side[source] in (0, 3):
            scores[filled], nodes[filled] = 0, node
            filled += 1
    for node in touched:
        totals[node] = 0
    totals[source] = 0
    totals[own] = 0


@njit(cache=True, nogil=True)
def best_by_shared(
    indptr: Array,
    indices: Array,
    side: Array,
    sources: Array,
    popular: Array,
    count: int,
    worth: Array,
    is_jaccard: bool,
) -> tuple[Array, Array]:
    """Each source's best non-neighbours by the summed worth of their common neighbours."""
    scores, nodes = (
        np.full((len(sources), count), -1.0),
        np.full((len(sources), count), -1, np.int32),
    )
    totals, touched = np.zeros(len(worth)), np.empty(len(worth) + 1, np.uint32)
    for place, source in enumerate(sources):
        seen = np.uint64(0)
        for middle in indices[indptr[source] : indptr[source + 1]]:
            own = worth[middle]
            for at in range(indptr[middle], indptr[middle + 1]):
                node = np.uint32(indices[np.uint64(at)])
                touched[seen] = node
                seen += np.uint64(totals[node] == 0)
                totals[node] += own
        if is_jaccard:
            for node in touched[:seen]:
                totals[node] /= (
                    indptr[source + 1]
                    - indptr[source]
                    + indptr[node + 1]
                    - indptr[node]
                    - totals[node]
                )
        _keep_best(
            indptr,
            indices,
            side,
            source,
            touched[:seen],
            totals,
            popular,
            scores[place],
            nodes[place],
        )
    return scores, nodes


@njit(cache=True, nogil=True)
def _step(
    indptr: Array,
    indices: Array,
    weights: Array,
    out: Array,
    budget: float,
    front: Array,
    before: Array,
    after: Array,
    reached: Array,
) -> int:
    """Move walks on by one edge, and clear `before`. Columns: weighted counts, and chances.

    A node passes nothing on if its chance for each neighbour is under 1 / budget, so a step
    follows at most `budget` edges, hubs or not.
    """
    count = np.uint64(0)
    for node in front:
        walks, chance = before[node, 0], before[node, 1]
        before[node, 0] = before[node, 1] = 0
        if chance * budget >= indptr[node + 1] - indptr[node]:
            chance /= out[node]
            for at in range(indptr[node], indptr[node + 1]):
                other, weight = np.uint32(indices[np.uint64(at)]), weights[np.uint64(at)]
                reached[count] = other
                count += np.uint64(after[other, 0] == 0)
                after[other, 0] += walks * weight
                after[other, 1] += chance * weight
    return np.int64(count)  # type: ignore[return-value]


@njit(cache=True, nogil=True)
def walks_between(
    indptr: Array,
    indices: Array,
    weights: Array,
    out: Array,
    budget: float,
    length: int,
    first: Array,
    second: Array,
) -> Array:
    """For each pair and each length from 1: the weighted count of walks, and the walker's chance.

    The last step is taken backwards from the second node, over a sample of a hub's neighbours.
    """
    found, states = np.zeros((len(first), length, 2), np.float32), np.zeros((2, len(out), 2))
    fronts, start = np.empty((2, len(out) + 1), np.uint32), 0
    while start < len(first):
        stop = start + np.searchsorted(first[start:], first[start], "right")
        states[0, first[start]], fronts[0, 0], count = 1, first[start], 1
        for step in range(length - 1):
            old, new = step % 2, 1 - step % 2
            count = _step(
                indptr,
                indices,
                weights,
                out,
                budget if step else np.inf,
                fronts[old, :count],
                states[old],
                states[new],
                fronts[new],
            )
            for pair in range(start, stop):
                found[pair, step] = states[new, second[pair]]
        last = states[(length - 1) % 2]
        for pair in range(start, stop):
            low, high = indptr[second[pair]], indptr[second[pair] + 1]
            stride, walks, chance = 1 + int(20 * (high - low) / budget), 0.0, 0.0
            for at in range(low, high, stride):
                if last[indices[at], 0]:
                    walks += last[indices[at], 0] * weights[at]
                    chance += last[indices[at], 1] * weights[at] / out[indices[at]]
            found[pair, -1, 0], found[pair, -1, 1] = stride * walks, stride * chance
        for node in fronts[(length - 1) % 2, :count]:
            last[node, 0] = last[node, 1] = 0
        start = stop
    return found


@njit(cache=True, nogil=True)
def best_by_walks(
    indptr: Array,
    indices: Array,
    side: Array,
    sources: Array,
    popular: Array,
    count: int,
    weights: Array,
    out: Array,
    budget: float,
    factors: Array,
) -> tuple[Array, Array]:
    """Each source's best non-neighbours, by `factors` on each length's count and chance."""
    scores, nodes = (
        np.full((len(sources), count), -1.0),
        np.full((len(sources), count), -1, np.int32),
    )
    states, fronts = np.zeros((2, len(out), 2)), np.empty((2, len(out) + 1), np.uint32)
    totals, touched = np.zeros(len(out)), np.empty(len(out) + 1, np.uint32)
    for place, source in enumerate(sources):
        states[0, source], fronts[0, 0], size, seen = 1, source, 1, 0
        for step in range(len(factors)):
            old, new = step % 2, 1 - step % 2
            size = _step(
                indptr,
                indices,
                weights,
                out,
                budget if step else np.inf,
                fronts[old, :size],
                states[old],
                states[new],
                fronts[new],
            )
            for node in fronts[new, :size]:
                touched[seen] = node
                seen += totals[node] == 0
                totals[node] += (
                    factors[step, 0] * states[new, node, 0]
                    + factors[step, 1] * states[new, node, 1]
                )
        for node in fronts[len(factors) % 2, :size]:
            states[len(factors) % 2, node] = 0
        _keep_best(
            indptr,
            indices,
            side,
            source,
            touched[:seen],
            totals,
            popular,
            scores[place],
            nodes[place],
        )
    return scores, nodes
