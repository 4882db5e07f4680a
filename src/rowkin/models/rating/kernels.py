"""The two passes over the rows that fitting a table takes."""

import numpy as np
from numba import njit

from rowkin.records import Array


@njit(cache=True, nogil=True)
def cell_totals(cells: Array, slope: Array, curvature: Array, size: int) -> tuple[Array, Array]:
    slopes, curvatures = np.zeros((size, slope.shape[1])), np.zeros((size, slope.shape[1]))
    for output in range(slope.shape[1]):
        for row in range(len(cells)):
            slopes[cells[row], output] += slope[row, output]
            curvatures[cells[row], output] += curvature[row, output]
    return slopes, curvatures


@njit(cache=True, nogil=True)
def move_cells(
    cells: Array, step: Array, linear_predictor: Array, slope: Array, curvature: Array
) -> None:
    """Add each cell's step to its rows' link, and follow it in the quadratic model."""
    for output in range(slope.shape[1]):
        for row in range(len(cells)):
            change = step[cells[row], output]
            linear_predictor[row, output] += change
            slope[row, output] -= curvature[row, output] * change
