"""Local clustering coefficients, from a sample of each node's pairs of neighbours."""

import numpy as np
from numba import njit

from rowkin.data.networks.graphs import Graph
from rowkin.mining.bounds import sample_size_for, union_complexity
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map
from rowkin.runtime.seeding import generator

# Each block has its own random stream, so a fixed size makes results ignore the number of cores.
_BLOCK_NODES = 1_024
# Keeps the pairs apart from the stream that samples the paths.
_PAIR_STREAM = 1


def sampled_clustering(
    graph: Graph, *, error: float, delta: float, seed: int, jobs: int | None
) -> Array:
    """With probability 1 - `delta`, every node's coefficient is within `error`."""
    n_samples = sample_size_for(error, union_complexity(len(graph)), delta)

    def sample(block: slice) -> Array:
        nodes = np.arange(block.start, block.stop)
        random = generator(seed, _PAIR_STREAM, block.start)
        return _closed_shares(graph.indptr, graph.indices, nodes, n_samples, random)

    node_blocks = blocks(len(graph), _BLOCK_NODES)
    return np.concatenate(parallel_map(sample, node_blocks, jobs=jobs, stage="Clustering"))


@njit(cache=True, nogil=True)
def _closed_shares(
    indptr: Array, indices: Array, nodes: Array, n_samples: int, random: np.random.Generator
) -> Array:
    """The share of each node's pairs of neighbours that are linked. A few pairs are all tested."""
    shares = np.zeros(len(nodes))
    for position, node in enumerate(nodes):
        neighbours = indices[indptr[node] : indptr[node + 1]]
        degree = len(neighbours)
        n_pairs = degree * (degree - 1) // 2
        n_tested = min(n_pairs, n_samples)
        # When all are tested, the pairs run (1, 0), (2, 0), (2, 1), (3, 0)...
        first = 1
        second = -1
        for _ in range(n_tested):
            if n_pairs > n_samples:
                first = int(random.integers(0, degree))
                second = (first + int(random.integers(1, degree))) % degree
            elif second + 1 < first:
                second += 1
            else:
                first += 1
                second = 0
            row = indices[indptr[neighbours[first]] : indptr[neighbours[first] + 1]]
            index = np.searchsorted(row, neighbours[second])
            is_linked = index < len(row) and row[index] == neighbours[second]
            shares[position] += is_linked / n_tested
    return shares
