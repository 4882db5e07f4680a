"""Linear algebra on the adjacency matrix: neighbour means, diffusion and spectral embedding."""

from typing import Any, NamedTuple

import numpy as np

from rowkin.data.networks.adjacency import Adjacency
from rowkin.data.networks.graphs import Graph
from rowkin.records import Array
from rowkin.runtime.seeding import generator

# A floor for divisors that single precision can hold, so that an isolated node gets 0 / TINY = 0.
TINY = 1e-30
# Up to this size, a dense eigendecomposition is quick, and it is exact.
_MOST_DENSE_NODES = 300
# Subspace iteration converges slowly in its last few vectors, so it carries spare ones.
_OVERSAMPLING = 8
# A smaller share of the largest variance is rounding error in single precision.
_LEAST_RELATIVE_VARIANCE = 1e-6


class Spectrum(NamedTuple):
    """Eigenvalues, largest in size first, and a column for each with a mean square of 1."""

    values: Array
    vectors: Array


def strength(graph: Adjacency) -> Array:
    """The total weight of each node's edges."""
    return graph.matrix @ np.ones(len(graph))


def positive_strength(graph: Adjacency) -> Array:
    """`strength`, safe to divide by."""
    return np.maximum(strength(graph), TINY)


def neighbour_mean(graph: Adjacency, values: Array) -> Array:
    """Each column's mean over each node's neighbours, weighted by the edges; 0 if it has none."""
    totals = graph.matrix @ values
    return totals / positive_strength(graph)[:, None].astype(values.dtype)


def normalised_adjacency(graph: Graph, regularisation: float = 0.0) -> Any:
    """D^(-1/2) A D^(-1/2), where D holds the strengths, each raised by `regularisation`."""
    raised = np.maximum(strength(graph) + regularisation, TINY)
    inverse_root = raised.astype(np.float32) ** -0.5
    matrix = graph.matrix.copy()
    matrix.data *= inverse_root[graph.owners] * inverse_root[graph.indices]
    return matrix


def diffuse(adjacency: Any, values: Array, *, damping: float, steps: int) -> Array:
    """Take steps towards the fixed point of x = (1 - damping) values + damping adjacency x."""
    diffused = values
    for _ in range(steps):
        diffused = (1 - damping) * values + damping * (adjacency @ diffused)
    return diffused


def spectrum(graph: Graph, *, rank: int, steps: int) -> Spectrum:
    """The leading eigenpairs of the regularised normalised adjacency matrix.

    Regularising by the mean strength keeps small components from taking the leading vectors (Qin
    and Rohe, 2013). A large graph gets so many `steps` of subspace iteration.
    """
    adjacency = normalised_adjacency(graph, regularisation=strength(graph).mean())
    if len(graph) <= _MOST_DENSE_NODES:
        values, vectors = np.linalg.eigh(adjacency.toarray())
    else:
        values, vectors = _subspace_iteration(adjacency, rank + _OVERSAMPLING, steps)
    leading = np.argsort(-np.abs(values), kind="stable")[:rank]
    scale = np.float32(len(graph) ** 0.5)
    return Spectrum(values[leading], np.ascontiguousarray(vectors[:, leading]) * scale)


def _subspace_iteration(adjacency: Any, n_vectors: int, steps: int) -> tuple[Array, Array]:
    # A fixed seed: the embedding belongs to the graph, whatever the seed of the study.
    basis = generator(0).standard_normal((adjacency.shape[0], n_vectors), np.float32)
    for _ in range(steps):
        basis = adjacency @ (adjacency @ basis)
        basis = _orthonormalised(basis)
    # The Rayleigh-Ritz step: solve the problem within the subspace.
    values, rotation = np.linalg.eigh(basis.T @ (adjacency @ basis))
    return values, basis @ rotation


def _orthonormalised(basis: Array) -> Array:
    """By way of the small Gram matrix, which costs less than a QR decomposition of a tall one."""
    gram = (basis.T @ basis).astype(float)
    variances, rotation = np.linalg.eigh(gram)
    floor = _LEAST_RELATIVE_VARIANCE * variances.max() + TINY
    whitening = rotation / np.sqrt(np.maximum(variances, floor))
    return basis @ whitening.astype(np.float32)
