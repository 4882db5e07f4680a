"""Kernels that follow all walks from a node, a step at a time.

Each node holds two kinds of mass, side by side since they are read together: the weighted count of
walks that end there, and the probability that a random walker is there. The frontier lists the
nodes with any mass. Both have two buffers, which the steps read and write in turn.

Inner loops index by unsigned integers, which spares numba its test for a negative index.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from rowkin.network.links.ranking_kernels import empty_rankings, rank_touched
from rowkin.records import Array

COUNT = 0
PROBABILITY = 1
# The steps from a source serve all its pairs, but each pair pays for its own last step. So that
# step gets only a twentieth of the budget.
_LAST_STEP_DIVISOR = 20


class Budget(NamedTuple):
    """The most `edges` that a step may follow. Both are floats, and may be infinite.

    A node of some multiple of `hub_degree` pays that multiple for each of its edges.
    """

    edges: float
    hub_degree: float


@njit(cache=True, nogil=True)
def _step(
    indptr: Array,
    indices: Array,
    weights: Array,
    strength: Array,
    budget: Budget,
    step: int,
    mass: Array,
    frontiers: Array,
    n_frontier: int,
) -> int:
    """Move the mass on by one edge, into the other buffer. Returns the new frontier's size.

    A node passes nothing on if its probability for each neighbour is under 1 / `budget.edges`, so a
    step follows at most that many edges, hubs or not. The first step is always whole.
    """
    before = mass[step % 2]
    after = mass[1 - step % 2]
    reached = frontiers[1 - step % 2]
    n_reached = np.uint64(0)
    for node in frontiers[step % 2, :n_frontier]:
        count = before[node, COUNT]
        probability = before[node, PROBABILITY]
        before[node, COUNT] = 0
        before[node, PROBABILITY] = 0
        degree = indptr[node + 1] - indptr[node]
        cost = degree * max(degree / budget.hub_degree, 1)
        if step == 0 or probability * budget.edges >= cost:
            probability /= strength[node]
            for entry in range(indptr[node], indptr[node + 1]):
                neighbour = np.uint32(indices[np.uint64(entry)])
                weight = weights[np.uint64(entry)]
                # The end of the list moves on only for a new node, which needs no branch.
                reached[n_reached] = neighbour
                n_reached += np.uint64(after[neighbour, COUNT] == 0)
                after[neighbour, COUNT] += count * weight
                after[neighbour, PROBABILITY] += probability * weight
    return np.int64(n_reached)  # type: ignore[return-value]


@njit(cache=True, nogil=True, inline="always")
def _empty_buffers(n_nodes: int) -> tuple[Array, Array]:
    mass = np.zeros((2, n_nodes, 2))
    # A full frontier still has its next slot written.
    frontiers = np.empty((2, n_nodes + 1), np.uint32)
    return mass, frontiers


@njit(cache=True, nogil=True, inline="always")
def _start_at(source: int, mass: Array, frontiers: Array) -> int:
    mass[0, source] = 1
    frontiers[0, 0] = source
    return 1


@njit(cache=True, nogil=True, inline="always")
def _clear(mass: Array, frontier: Array) -> None:
    for node in frontier:
        mass[node, COUNT] = 0
        mass[node, PROBABILITY] = 0


@njit(cache=True, nogil=True)
def walks_between(
    indptr: Array,
    indices: Array,
    weights: Array,
    strength: Array,
    budget: Budget,
    backward: tuple[Array, Array, Array],
    length: int,
    sources: Array,
    targets: Array,
) -> Array:
    """For each pair and each length from 1, both kinds of mass. `sources` must be sorted.

    `backward` has the `indptr`, `indices` and `weights` of the edges into each node.
    """
    in_indptr, in_indices, in_weights = backward
    walks = np.zeros((len(sources), length, 2), np.float32)
    mass, frontiers = _empty_buffers(len(strength))
    last_buffer = (length - 1) % 2
    last_mass = mass[last_buffer]
    start = 0
    while start < len(sources):
        stop = start + np.searchsorted(sources[start:], sources[start], "right")
        n_frontier = _start_at(sources[start], mass, frontiers)
        for step in range(length - 1):
            n_frontier = _step(
                indptr, indices, weights, strength, budget, step, mass, frontiers, n_frontier
            )
            for pair in range(start, stop):
                walks[pair, step] = mass[1 - step % 2, targets[pair]]

        # The last step would reach the most nodes, so it is taken backwards, from each target.
        for pair in range(start, stop):
            first_entry = in_indptr[targets[pair]]
            end_entry = in_indptr[targets[pair] + 1]
            # A hub's neighbours are sampled at an even stride, and the sums scaled up.
            stride = 1 + int(_LAST_STEP_DIVISOR * (end_entry - first_entry) / budget.edges)
            count = 0.0
            probability = 0.0
            for entry in range(first_entry, end_entry, stride):
                node = in_indices[entry]
                if last_mass[node, COUNT]:
                    weight = in_weights[entry]
                    count += last_mass[node, COUNT] * weight
                    probability += last_mass[node, PROBABILITY] * weight / strength[node]
            walks[pair, -1, COUNT] = stride * count
            walks[pair, -1, PROBABILITY] = stride * probability
        _clear(last_mass, frontiers[last_buffer, :n_frontier])
        start = stop
    return walks


@njit(cache=True, nogil=True)
def top_by_walks(
    indptr: Array,
    indices: Array,
    modes: Array,
    by_degree: Array,
    sources: Array,
    k: int,
    weights: Array,
    strength: Array,
    budget: Budget,
    coefficients: Array,
    barred: tuple[Array, Array],
) -> tuple[Array, Array]:
    """Each source's `k` best targets, by a coefficient for each length and kind of mass.

    `barred` has the `indptr` and `indices` of the nodes that a source may not list.
    """
    barred_indptr, barred_indices = barred
    scores, targets = empty_rankings(len(sources), k)
    mass, frontiers = _empty_buffers(len(strength))
    last_buffer = len(coefficients) % 2
    totals = np.zeros(len(strength))
    touched = np.empty(len(strength) + 1, np.uint32)
    for row, source in enumerate(sources):
        n_frontier = _start_at(source, mass, frontiers)
        n_touched = 0
        for step in range(len(coefficients)):
            n_frontier = _step(
                indptr, indices, weights, strength, budget, step, mass, frontiers, n_frontier
            )
            buffer = 1 - step % 2
            for node in frontiers[buffer, :n_frontier]:
                touched[n_touched] = node
                n_touched += totals[node] == 0
                totals[node] += (
                    coefficients[step, COUNT] * mass[buffer, node, COUNT]
                    + coefficients[step, PROBABILITY] * mass[buffer, node, PROBABILITY]
                )
        _clear(mass[last_buffer], frontiers[last_buffer, :n_frontier])
        neighbours = barred_indices[barred_indptr[source] : barred_indptr[source + 1]]
        reached = touched[:n_touched]
        rank_touched(
            source, neighbours, modes, by_degree, reached, totals, scores[row], targets[row]
        )
    return scores, targets
