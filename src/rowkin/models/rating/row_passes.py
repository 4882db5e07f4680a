"""The compiled passes over the rows that finding and refitting a table take."""

import numpy as np
from numba import njit

from rowkin.records import Array


def sum_by_cell(cells: Array, gradient: Array, hessian: Array, n_cells: int) -> tuple[Array, Array]:
    """The totals of the rows' gradient and Hessian in each cell."""
    n_outputs = gradient.shape[1]
    cell_gradient = np.zeros((n_cells, n_outputs))
    cell_hessian = np.zeros((n_cells, n_outputs))
    _add_by_cell(cells, gradient, hessian, cell_gradient, cell_hessian)
    return cell_gradient, cell_hessian


@njit(cache=True, nogil=True)
def _add_by_cell(
    cells: Array, gradient: Array, hessian: Array, cell_gradient: Array, cell_hessian: Array
) -> None:
    for output in range(gradient.shape[1]):
        for row in range(len(cells)):
            cell_gradient[cells[row], output] += gradient[row, output]
            cell_hessian[cells[row], output] += hessian[row, output]


@njit(cache=True, nogil=True)
def apply_step(
    cells: Array, step: Array, linear_predictor: Array, gradient: Array, hessian: Array
) -> None:
    """Add each cell's step to its rows' linear predictor, and move their gradient to match."""
    for output in range(gradient.shape[1]):
        for row in range(len(cells)):
            change = step[cells[row], output]
            linear_predictor[row, output] += change
            gradient[row, output] -= hessian[row, output] * change


def sum_by_square(
    down: Array, across: Array, gradient: Array, hessian: Array, shape: tuple[int, int]
) -> Array:
    """For each square of a grid and each output: the gradient, Hessian, rows and squared gradient.

    The last row and column of the grid take all the cells beyond them.
    """
    totals = np.zeros((*shape, gradient.shape[1], 4))
    _add_by_square(down, across, gradient, hessian, totals)
    return totals


@njit(cache=True, nogil=True)
def _add_by_square(
    down: Array, across: Array, gradient: Array, hessian: Array, totals: Array
) -> None:
    shape = totals.shape
    for output in range(gradient.shape[1]):
        for row in range(len(down)):
            first = min(down[row], shape[0] - 1)
            second = min(across[row], shape[1] - 1)
            totals[first, second, output, 0] += gradient[row, output]
            totals[first, second, output, 1] += hessian[row, output]
            totals[first, second, output, 2] += 1
            totals[first, second, output, 3] += gradient[row, output] * gradient[row, output]
