"""Schelling's segregation. A grid holds 0 for an empty cell, and 1 or 2 for an agent's type."""

from typing import Any

import numpy as np
import pandas as pd
from numba import njit

from rowkin.dynamics.settings import Neighbourhood, SchellingSettings
from rowkin.records import Array


@njit(cache=True, nogil=True)
def _count(
    seen: Array, cell: int, kind: int, change: int, width: int, radius: int, wrap: bool
) -> None:
    """Add to, or take from, the count of one type that each cell around this one sees."""
    height = len(seen) // width
    for down in range(cell // width - radius, cell // width + radius + 1):
        for across in range(cell % width - radius, cell % width + radius + 1):
            if 0 <= down < height and 0 <= across < width:
                seen[down * width + across, kind - 1] += change
            elif wrap:
                seen[down % height * width + across % width, kind - 1] += change
    seen[cell, kind - 1] -= change


@njit(cache=True, nogil=True)
def _seen(cells: Array, width: int, radius: int, wrap: bool) -> Array:
    seen = np.zeros((len(cells), 2), np.int16)
    for cell in np.flatnonzero(cells):
        _count(seen, cell, cells[cell], 1, width, radius, wrap)
    return seen


@njit(cache=True, nogil=True, inline="always")
def _likeness(seen: Array, cell: int, kind: int, is_share: bool, alone: float) -> float:
    total = seen[cell, 0] + seen[cell, 1]
    return (
        1.0 * seen[cell, kind - 1]
        if not is_share
        else seen[cell, kind - 1] / total
        if total
        else alone
    )


@njit(cache=True, nogil=True)
def _likenesses(cells: Array, seen: Array, is_share: bool, alone: float) -> Array:
    found = np.full(len(cells), np.inf)
    for cell in range(len(cells)):
        if cells[cell]:
            found[cell] = _likeness(seen, cell, cells[cell], is_share, alone)
    return found


def likeness(grid: Array, around: Neighbourhood) -> Array:
    """Each agent's share, or count, of like neighbours. Infinite for an empty cell."""
    cells = grid.astype(np.int8).ravel()
    return _likenesses(
        cells,
        _seen(cells, grid.shape[1], around.radius, around.wrap),
        around.rule == "share",
        float(around.alone == "content"),
    ).reshape(grid.shape)


@njit(cache=True, nogil=True)
def _run(
    grids: Array,
    width: int,
    radius: int,
    wrap: bool,
    is_share: bool,
    alone: float,
    threshold: float,
    at_turn: bool,
    swaps: bool,
    random: np.random.Generator,
) -> None:
    cells = grids[0].copy()
    seen, empty = _seen(cells, width, radius, wrap), np.flatnonzero(cells == 0)
    for step in range(1, len(grids)):
        movers = np.flatnonzero(
            _likenesses(cells, seen, is_share, alone) < (np.inf if at_turn else threshold)
        )
        for turn in range(len(movers)):
            pick = turn + int(random.random() * (len(movers) - turn))
            cell, movers[pick] = movers[pick], movers[turn]
            if at_turn and _likeness(seen, cell, cells[cell], is_share, alone) >= threshold:
                continue
            if len(empty):
                pick = int(random.random() * len(empty))
                other, empty[pick] = empty[pick], cell
            elif swaps and turn + 1 < len(movers):
                other = movers[turn + 1 + int(random.random() * (len(movers) - turn - 1))]
                if _likeness(seen, other, cells[other], is_share, alone) >= threshold:
                    continue
            else:
                continue
            for old, new in ((cell, other), (other, cell)):
                if cells[old]:
                    _count(seen, old, cells[old], -1, width, radius, wrap)
                    _count(seen, new, cells[old], 1, width, radius, wrap)
            cells[cell], cells[other] = cells[other], cells[cell]
        grids[step] = cells


def simulate_schelling(
    settings: SchellingSettings, random: np.random.Generator
) -> tuple[dict[str, float], Any]:
    """The run's statistics, and a function that makes its tables."""
    size, grids = settings.size, np.empty((settings.steps + 1, settings.size**2), np.int8)
    grids[0] = (random.random(size**2) < settings.density) * (
        1 + (random.random(size**2) < settings.minority)
    )
    rule = (
        settings.radius,
        settings.wrap,
        settings.rule == "share",
        float(settings.alone == "content"),
    )
    _run(
        grids,
        size,
        *rule,
        float(settings.threshold),
        settings.judged == "turn",
        settings.full == "swap",
        random,
    )

    def statistics(cells: Array) -> dict[str, float]:
        own = likeness(cells.reshape(size, size), settings).ravel()[cells > 0]
        return {
            "content": float(np.sum(own >= settings.threshold) / max(len(own), 1)),
            "likeness": float(own.sum() / max(len(own), 1)),
        }

    def tables() -> dict[str, pd.DataFrame]:
        step, cell = np.divmod(np.arange(grids.size), size**2)
        course = pd.DataFrame(map(statistics, grids)).rename_axis("time").reset_index()
        return {
            "grids": pd.DataFrame(
                {"time": step, "row": cell // size, "column": cell % size, "type": grids.ravel()}
            ),
            "truth_course": course,
        }

    return statistics(grids[-1]), tables
