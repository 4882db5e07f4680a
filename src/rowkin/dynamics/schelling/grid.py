"""Neighbours and moves on Schelling's grid.

`cells` is a grid laid out row after row, with 0 for an empty cell and 1 or 2 for an agent's type.
`counts[cell, type - 1]` is the number of that cell's neighbours of that type. A move updates only
the counts around its two ends.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from rowkin.dynamics.schelling.settings import Neighbourhood
from rowkin.records import Array


class MovingRule(NamedTuple):
    """Who moves. The last two are the chances that a discontent agent does, and a content one."""

    threshold: float
    is_judged_at_turn: bool = False
    may_swap: bool = False
    p_discontent: float = 1.0
    p_content: float = 0.0


class Agents(NamedTuple):
    """Each agent at each step: its likeness, and whether it was then seen to leave."""

    step: Array
    likeness: Array
    has_left: Array


class _Layout(NamedTuple):
    """A `Neighbourhood` on a grid of some width, in the plain values that a kernel takes."""

    width: int
    radius: int
    wrap: bool
    is_share: bool
    likeness_alone: float


def _layout(neighbourhood: Neighbourhood, width: int) -> _Layout:
    return _Layout(
        width=int(width),
        radius=int(neighbourhood.radius),
        wrap=bool(neighbourhood.wrap),
        is_share=neighbourhood.rule == "share",
        likeness_alone=1.0 if neighbourhood.alone == "content" else 0.0,
    )


def likeness(grid: Array, neighbourhood: Neighbourhood) -> Array:
    """Each agent's share, or count, of like neighbours. Infinite for an empty cell."""
    layout = _layout(neighbourhood, width=grid.shape[1])
    cells = grid.astype(np.int8).ravel()
    counts = _count_neighbours(cells, layout)
    return _all_likenesses(cells, counts, layout).reshape(grid.shape)


def follow_agents(grids: Array, neighbourhood: Neighbourhood) -> Agents:
    """`grids` is by time, row and column."""
    before = grids[:-1]
    is_agent = before > 0
    likenesses = np.array([likeness(grid, neighbourhood) for grid in before])
    step = np.repeat(np.arange(len(before)), is_agent.sum(axis=(1, 2)))
    return Agents(step, likenesses[is_agent], (grids[1:] != before)[is_agent])


def evolve(
    grid: Array,
    n_steps: int,
    neighbourhood: Neighbourhood,
    rule: MovingRule,
    random: np.random.Generator,
) -> Array:
    """The grid at the start, and after each step."""
    history = np.empty((n_steps + 1, grid.size), np.int8)
    history[0] = grid.ravel()
    _fill_history(history, _layout(neighbourhood, width=grid.shape[1]), rule, random)
    return history.reshape(-1, *grid.shape)


@njit(cache=True, nogil=True)
def _update_counts(counts: Array, cell: int, agent_type: int, change: int, layout: _Layout) -> None:
    """Add to, or take from, the count of one type in each cell around this one."""
    width = layout.width
    height = len(counts) // width
    centre_row = cell // width
    centre_column = cell % width
    for row in range(centre_row - layout.radius, centre_row + layout.radius + 1):
        for column in range(centre_column - layout.radius, centre_column + layout.radius + 1):
            if 0 <= row < height and 0 <= column < width:
                counts[row * width + column, agent_type - 1] += change
            elif layout.wrap:
                counts[(row % height) * width + column % width, agent_type - 1] += change
    # An agent is not its own neighbour.
    counts[cell, agent_type - 1] -= change


@njit(cache=True, nogil=True)
def _count_neighbours(cells: Array, layout: _Layout) -> Array:
    counts = np.zeros((len(cells), 2), np.int16)
    for cell in np.flatnonzero(cells):
        _update_counts(counts, cell, cells[cell], 1, layout)
    return counts


@njit(cache=True, nogil=True, inline="always")
def _likeness_at(counts: Array, cell: int, agent_type: int, layout: _Layout) -> float:
    n_alike = counts[cell, agent_type - 1]
    n_neighbours = counts[cell, 0] + counts[cell, 1]
    if not layout.is_share:
        value = float(n_alike)
    elif n_neighbours:
        value = n_alike / n_neighbours
    else:
        value = layout.likeness_alone
    return value


@njit(cache=True, nogil=True)
def _all_likenesses(cells: Array, counts: Array, layout: _Layout) -> Array:
    likenesses = np.full(len(cells), np.inf)
    for cell in range(len(cells)):
        if cells[cell]:
            likenesses[cell] = _likeness_at(counts, cell, cells[cell], layout)
    return likenesses


@njit(cache=True, nogil=True, inline="always")
def _random_index(start: int, stop: int, random: np.random.Generator) -> int:
    return start + int(random.random() * (stop - start))


@njit(cache=True, nogil=True)
def _queue(likenesses: Array, rule: MovingRule, random: np.random.Generator) -> Array:
    """The cells whose agents get a turn to move."""
    if rule.is_judged_at_turn:
        return np.flatnonzero(likenesses < np.inf)
    is_queued = likenesses < rule.threshold
    if rule.p_discontent < 1 or rule.p_content > 0:
        for cell in range(len(likenesses)):
            chance = rule.p_discontent if is_queued[cell] else rule.p_content
            is_queued[cell] = likenesses[cell] < np.inf and random.random() < chance
    return np.flatnonzero(is_queued)


@njit(cache=True, nogil=True)
def _fill_history(
    history: Array, layout: _Layout, rule: MovingRule, random: np.random.Generator
) -> None:
    threshold, is_judged_at_turn, may_swap = rule.threshold, rule.is_judged_at_turn, rule.may_swap
    cells = history[0].copy()
    counts = _count_neighbours(cells, layout)
    vacancies = np.flatnonzero(cells == 0)
    for step in range(1, len(history)):
        queue = _queue(_all_likenesses(cells, counts, layout), rule, random)
        for turn in range(len(queue)):
            # A Fisher-Yates shuffle, one draw at a time.
            drawn = _random_index(turn, len(queue), random)
            origin = queue[drawn]
            queue[drawn] = queue[turn]
            own_type = cells[origin]
            if is_judged_at_turn and _likeness_at(counts, origin, own_type, layout) >= threshold:
                continue

            if len(vacancies):
                vacancy = _random_index(0, len(vacancies), random)
                destination = vacancies[vacancy]
                vacancies[vacancy] = origin
            elif may_swap and turn + 1 < len(queue):
                destination = queue[_random_index(turn + 1, len(queue), random)]
                if _likeness_at(counts, destination, cells[destination], layout) >= threshold:
                    continue
            else:
                continue

            for old, new in ((origin, destination), (destination, origin)):
                if cells[old]:
                    _update_counts(counts, old, cells[old], -1, layout)
                    _update_counts(counts, new, cells[old], 1, layout)
            cells[origin], cells[destination] = cells[destination], cells[origin]
        history[step] = cells
