"""Eigenvector centrality: a node is central if central nodes point to it (Bonacich, 1972)."""

from typing import Any

import numpy as np

from rowkin.data.networks.graphs import Graph
from rowkin.findings import Finding
from rowkin.records import Array

_TOLERANCE = 1e-9
# Enough where the leading eigenvalue stands out. Where it does not, Arnoldi's method is quicker.
_POWER_STEPS = 200
_ARNOLDI_RESTARTS = 50


def eigenvector(graph: Graph) -> tuple[Array, list[Finding]]:
    """The leading left eigenvector of the adjacency matrix, of length 1; NaN if there is none."""
    from scipy.sparse.csgraph import connected_components

    matrix = graph.in_links.matrix.astype(float)
    if graph.weights is not None:
        matrix.data = graph.in_links.weights
    n_parts, _ = connected_components(matrix, connection="strong")
    if n_parts == len(graph):
        why = "no path returns to where it began"
    elif (vector := _leading_vector(matrix)) is None:
        why = "it did not converge, as on a long, thin network"
    else:
        return vector, []
    message = f"There is no eigenvector centrality, since {why}. Use PageRank."
    return np.full(len(graph), np.nan), [Finding("no_eigenvector", message)]


def _leading_vector(matrix: Any) -> Array | None:
    from scipy.sparse.linalg import ArpackError, eigs

    # From a uniform start, parts of the graph that are alike get alike values.
    vector = np.full(matrix.shape[0], matrix.shape[0] ** -0.5)
    for _ in range(_POWER_STEPS):
        previous = vector
        vector = matrix @ previous
        # Without a share of the last vector, that of a two-mode graph would swing for ever.
        vector += np.linalg.norm(vector) / 2 * previous
        vector /= np.linalg.norm(vector)
        if np.linalg.norm(vector - previous) < _TOLERANCE:
            return vector
    try:
        _, vectors = eigs(
            matrix, k=1, which="LR", v0=vector, tol=_TOLERANCE, maxiter=_ARNOLDI_RESTARTS
        )
    except ArpackError:
        return None
    return np.abs(vectors[:, 0])
