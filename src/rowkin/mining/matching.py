"""The image of each orbit of a pattern, by one question for each vertex: is there an embedding?

Embeddings are never listed. Each one found confirms all its vertices, and each failure rules a
vertex out of later searches. Bit p of a mask stands for the pattern's vertex p.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from rowkin.mining.canonical import twins_of
from rowkin.records import Array

_HUB = 1_000
_ENOUGH_CHOICES = 6
_CREDITED = 16
_FIRST_STEPS = 24


class Host(NamedTuple):
    """The graph, with each vertex's `slot` in the sample or -1. Setting `stop[0]` ends a search."""

    indptr: Array
    indices: Array
    edge_labels: Array
    starts: Array
    sample: Array
    slot: Array
    stop: Array
    is_induced: bool


@njit(cache=True, nogil=True, inline="always")
def _first_from(indices: Array, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if indices[middle] < value else (low, middle)
    return low


@njit(cache=True, nogil=True, inline="always")
def _mark(indptr: Array, indices: Array, near: Array, vertex: int, bit: int) -> None:
    """Flip a bit on a vertex's neighbours, and one that says that the vertex is in use."""
    near[vertex] ^= 1 << 15
    if bit and indptr[vertex + 1] - indptr[vertex] <= _HUB:
        for at in range(indptr[vertex], indptr[vertex + 1]):
            near[np.uint32(indices[np.uint64(at)])] ^= bit


# It allocates nothing, and counting references to its arguments would cost as much as a search.
@njit(cache=True, nogil=True, _nrt=False)
def _embed(
    host: Host,
    pattern: Array,
    facts: Array,
    possible: Array,
    confirmed: Array,
    near: Array,
    work: Array,
    pinned: int,
    vertex: int,
    steps: int,
) -> int:
    """1 if an embedding maps `pinned` to `vertex` (it is then in work[0]), 0 if none, else -1.

    The next vertex to place is the one with the fewest choices, so a dead end shows at once; a
    first, short try simply takes the one of highest degree. Twins
    take rising vertices. Hubs are not marked, and their edges are looked up.
    """
    indptr, indices, slot, size = host.indptr, host.indices, host.slot, len(pattern)
    image, order, cursor, end = work[0], work[1], work[2], work[3]
    joined, degree, twin, watched = facts[0], facts[1], facts[2], facts[4, 0]
    image[pinned], order[0], placed, depth, found = vertex, pinned, 1 << pinned, 1, 0
    _mark(indptr, indices, near, vertex, 1 << pinned & watched)
    is_fresh, is_hasty = True, steps == _FIRST_STEPS
    while 0 < depth < size and found == 0:
        looked_up = 0
        for other in order[:depth]:
            if len(host.edge_labels) or indptr[image[other] + 1] - indptr[image[other]] > _HUB:
                looked_up |= 1 << other
        fewest, choice = 2 if is_hasty else _ENOUGH_CHOICES + 1, -1
        for own in facts[5]:
            if (
                placed >> own & 1
                or not joined[own] & placed
                or (not is_fresh and own != order[depth])
            ):
                continue
            least, waiting, anchor = host.starts[pattern[own, own]], 0, -1
            for other in range(size):
                if other != pinned and twin[other] == twin[own]:
                    if placed >> other & 1:
                        least = max(least, image[other] + 1)
                    else:
                        waiting += 1 if other >= own else size * size
                if (joined[own] & placed) >> other & 1 and (
                    anchor < 0
                    or indptr[image[other] + 1] - indptr[image[other]]
                    < indptr[anchor + 1] - indptr[anchor]
                ):
                    anchor = image[other]
            if waiting > size:
                continue
            low, high = cursor[depth], end[depth]
            if is_fresh:
                low = _first_from(indices, indptr[anchor], indptr[anchor + 1], least)
                high = _first_from(
                    indices, low, indptr[anchor + 1], host.starts[pattern[own, own] + 1]
                )
            asked = watched & (placed if host.is_induced else placed & joined[own])
            tested, wanted = asked & ~looked_up | 1 << 15, joined[own] & asked & ~looked_up
            count, first, enough = (
                0,
                -1,
                _CREDITED if depth == size - 1 else waiting + fewest - 2 if is_fresh else 1,
            )
            for at in range(low, high):
                candidate = np.uint32(indices[np.uint64(at)])
                if near[candidate] & tested != wanted or (
                    slot[candidate] >= 0 and not possible[slot[candidate]] >> own & 1
                ):
                    continue
                fits = indptr[candidate + 1] - indptr[candidate] >= degree[own]
                for other in range(size if asked & looked_up else 0):
                    if fits and (asked & looked_up) >> other & 1:
                        edge = _first_from(
                            indices, indptr[candidate], indptr[candidate + 1], image[other]
                        )
                        is_edge = edge < indptr[candidate + 1] and indices[edge] == image[other]
                        fits = pattern[own, other] == (
                            0
                            if not is_edge
                            else host.edge_labels[edge]
                            if len(host.edge_labels)
                            else 1
                        )
                if fits:
                    if depth == size - 1 and slot[candidate] >= 0:
                        confirmed[slot[candidate]] |= facts[3, own]
                    count, first = count + 1, at if first < 0 else first
                    if count >= max(enough, waiting if is_fresh else 1):
                        break
            if count < (waiting if is_fresh else 1):
                choice = -1
                break
            if choice < 0 or count - waiting + 1 < fewest:
                fewest, choice, cursor[size], end[size] = count - waiting + 1, own, first, high
                if is_hasty:
                    break
        steps -= 1
        if steps < 0 or (steps & 1023 == 0 and host.stop[0]):
            found = -1
        elif choice >= 0:
            order[depth], cursor[depth], end[depth], image[choice] = (
                choice,
                cursor[size] + 1,
                end[size],
                indices[cursor[size]],
            )
            placed, depth, is_fresh = placed | 1 << choice, depth + 1, True
            if depth < size:
                _mark(indptr, indices, near, image[choice], 1 << choice & watched)
        else:
            depth, is_fresh = depth - 1, False
            placed ^= 1 << order[depth]
            _mark(indptr, indices, near, image[order[depth]], 1 << order[depth] & watched)
    for own in order[: min(depth, max(size - 1, 1))]:
        _mark(indptr, indices, near, image[own], 1 << own & watched)
    return 1 if depth == size else found


@njit(cache=True, nogil=True)
def find_images(
    host: Host,
    pattern: Array,
    orbits: Array,
    images: Array,
    least: int,
    near: Array,
    example: Array,
) -> bool:
    """Cut `images`, packed supersets for each orbit's first vertex, down to the true images.

    False as soon as an image must fall under `least`. Hard questions are put off: an embedding
    found meanwhile may answer them, or the pattern may fail without them.
    """
    size, points = len(pattern), len(host.sample)
    facts, work = np.zeros((6, size), np.int64), np.zeros((4, size + 1), np.int64)
    facts[2] = twins_of(pattern)
    for own in range(size):
        for other in range(size):
            facts[0, own] |= (own != other and pattern[own, other] > 0) << other
            facts[1, own] += own != other and pattern[own, other] > 0
            facts[3, own] |= (orbits[own] == orbits[other]) << other
    facts[5] = np.argsort(-facts[1], kind="mergesort")
    # Off the pattern's cycles, a vertex is only ever the one whose neighbours are being tried.
    facts[4, 0] = (1 << size) - 1
    for _ in range(0 if host.is_induced or len(host.edge_labels) else size):
        for own in range(size):
            others = facts[0, own] & facts[4, 0]
            facts[4, 0] &= ~((others & (others - 1) == 0) << own)
    possible, confirmed, left = (
        np.zeros(points, np.uint16),
        np.zeros(points, np.uint16),
        np.zeros(size, np.int64),
    )
    for own in range(size):
        for point in range(points if orbits[own] == own else 0):
            if (
                images[own, point >> 3] >> (7 - (point & 7)) & 1
                and host.indptr[host.sample[point] + 1] - host.indptr[host.sample[point]]
                >= facts[1, own]
            ):
                possible[point] |= facts[3, own]
                left[own] += 1
    steps, is_open = _FIRST_STEPS, True
    while is_open:
        is_open, done = False, 0
        for _ in range(size):
            own = -1
            for other in range(size):
                if (
                    orbits[other] == other
                    and not done >> other & 1
                    and (own < 0 or left[other] < left[own])
                ):
                    own = other
            if own < 0:
                break
            done |= 1 << own
            for point in range(points):
                if left[own] < least or host.stop[0]:
                    return False
                if not (possible[point] & ~confirmed[point]) >> own & 1:
                    continue
                answer = _embed(
                    host,
                    pattern,
                    facts,
                    possible,
                    confirmed,
                    near,
                    work,
                    own,
                    host.sample[point],
                    steps,
                )
                is_open |= answer < 0
                if answer == 0:
                    possible[point] &= ~facts[3, own]
                    left[own] -= 1
                for other in range(size * (answer > 0)):
                    example[other] = work[0, other]
                    if host.slot[example[other]] >= 0:
                        confirmed[host.slot[example[other]]] |= facts[3, other]
            if left[own] < least:
                return False
        steps = min(16 * steps, 1 << 58)
    images[:] = 0
    for own in range(size):
        for point in range(points if orbits[own] == own else 0):
            images[own, point >> 3] |= (confirmed[point] >> own & 1) << (7 - (point & 7))
    return True
