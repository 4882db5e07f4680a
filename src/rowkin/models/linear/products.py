"""The two products of a design matrix that inference takes, whether it is dense or sparse."""

from typing import Any

import numpy as np
from numba import njit
from scipy import sparse

from rowkin.records import Array


def weighted_gram(matrix: Any, weight: Array) -> Array:
    """``X' diag(weight) X``. A sparse matrix is in CSR form."""
    if not sparse.issparse(matrix):
        if (weight < 0).any():
            return (matrix.T * weight) @ matrix
        # BLAS multiplies a matrix by its own transpose in half the time.
        rooted = matrix * np.sqrt(weight)[:, None]
        return rooted.T @ rooted
    matrix.sort_indices()
    weight = np.ascontiguousarray(weight)
    lower = _lower_gram(matrix.indptr, matrix.indices, matrix.data, weight, matrix.shape[1])
    return lower + np.tril(lower, -1).T


def quadratic_forms(matrix: Any, middle: Array) -> Array:
    """The diagonal of ``X middle X'``."""
    if not sparse.issparse(matrix):
        return np.einsum("ij,ij->i", matrix @ middle, matrix)
    middle = np.ascontiguousarray(middle)
    return _sparse_forms(matrix.indptr, matrix.indices, matrix.data, middle)


def dense(matrix: Any) -> Array:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@njit(cache=True, nogil=True)
def _lower_gram(indptr: Array, indices: Array, data: Array, weight: Array, width: int) -> Array:
    gram = np.zeros((width, width))
    for row in range(len(weight)):
        columns = indices[indptr[row] : indptr[row + 1]]
        entries = data[indptr[row] : indptr[row + 1]]
        for first in range(len(columns)):
            weighted = weight[row] * entries[first]
            totals = gram[columns[first]]
            for second in range(first + 1):
                totals[np.uint32(columns[second])] += weighted * entries[second]
    return gram


@njit(cache=True, nogil=True)
def _sparse_forms(indptr: Array, indices: Array, data: Array, middle: Array) -> Array:
    forms = np.zeros(len(indptr) - 1)
    for row in range(len(forms)):
        for first in range(indptr[row], indptr[row + 1]):
            total = 0.0
            for second in range(indptr[row], indptr[row + 1]):
                total += middle[indices[first], indices[second]] * data[second]
            forms[row] += data[first] * total
    return forms
