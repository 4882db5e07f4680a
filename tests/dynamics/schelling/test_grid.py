import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rowkin.dynamics.schelling.grid import likeness
from rowkin.dynamics.schelling.settings import Neighbourhood


def test_two_like_neighbours_among_empty_cells_are_all_of_them():
    grid = np.array([[1, 1, 0], [0, 1, 0], [0, 0, 0]])
    assert likeness(grid, Neighbourhood())[1, 1] == 1
    assert likeness(grid, Neighbourhood(rule="count"))[1, 1] == 2
    assert likeness(np.diag([1, 0, 0, 2]), Neighbourhood(wrap=True, alone="content"))[0, 0] == 0


@pytest.mark.parametrize("wrap", [False, True])
def test_counts_of_like_neighbours_match_brute_force(random, wrap):
    grid = random.integers(0, 3, (6, 9))
    padded = np.pad(grid, 2, "wrap" if wrap else "constant")
    expected = np.full(grid.shape, np.inf)
    for row, column in np.argwhere(grid):
        window = padded[row : row + 5, column : column + 5]
        expected[row, column] = np.sum(window == grid[row, column]) - 1
    assert_array_equal(likeness(grid, Neighbourhood(rule="count", radius=2, wrap=wrap)), expected)
