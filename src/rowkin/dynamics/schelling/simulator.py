"""Simulate Schelling's segregation."""

from functools import partial

import numpy as np
import pandas as pd

from rowkin.dynamics.results import Replicate, Tables
from rowkin.dynamics.schelling.grid import MovingRule, evolve, likeness
from rowkin.dynamics.schelling.settings import SchellingSettings
from rowkin.records import Array


def simulate_schelling(settings: SchellingSettings, random: np.random.Generator) -> Replicate:
    n_cells = settings.size**2
    is_occupied = random.random(n_cells) < settings.density
    is_minority = random.random(n_cells) < settings.minority
    agent_types = np.where(is_minority, 2, 1)
    grid = np.where(is_occupied, agent_types, 0).reshape(settings.size, settings.size)
    rule = MovingRule(
        float(settings.threshold),
        is_judged_at_turn=settings.judged == "turn",
        may_swap=settings.full == "swap",
    )
    grids = evolve(grid, settings.steps, settings, rule, random)
    return Replicate(_statistics(grids[-1], settings), partial(_tables, grids, settings))


def _statistics(grid: Array, settings: SchellingSettings) -> dict[str, float]:
    """The share of agents who are content, and their mean likeness. Both are 0 with no agents."""
    likenesses = likeness(grid, settings)[grid > 0]
    n_agents = max(len(likenesses), 1)
    return {
        "content": float(np.sum(likenesses >= settings.threshold) / n_agents),
        "likeness": float(likenesses.sum() / n_agents),
    }


def _tables(grids: Array, settings: SchellingSettings) -> Tables:
    time, row, column = np.indices(grids.shape).reshape(3, -1)
    course = pd.DataFrame([_statistics(grid, settings) for grid in grids])
    return {
        "grids": pd.DataFrame({"time": time, "row": row, "column": column, "type": grids.ravel()}),
        "truth_course": course.rename_axis("time").reset_index(),
    }
