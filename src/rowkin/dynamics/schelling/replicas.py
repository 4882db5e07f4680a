"""The check of fit of Schelling's model: the fitted rule, run again from the first grid."""

import numpy as np

from rowkin.dynamics.fit_check import (
    Curve,
    Curves,
    FitCheck,
    affordable_simulations,
    by_period,
    check_fit,
)
from rowkin.dynamics.model import Values
from rowkin.dynamics.schelling.grid import Agents, MovingRule, evolve, follow_agents
from rowkin.dynamics.schelling.settings import Neighbourhood
from rowkin.records import Array

# In cells over all the steps and simulations.
_BUDGET = 2_000_000
# As many as the counts of like neighbours in the smallest neighbourhood.
_LIKENESS_BANDS = 9
# What is seen is nearly in proportion to what happens, so the chances settle at once.
_CALIBRATION_ROUNDS = 3
# Of the range of a curve. The chances of moving are themselves estimates.
_RESOLUTION = 0.002


def check_grids(
    grids: Array, neighbourhood: Neighbourhood, values: Values, random: np.random.Generator
) -> FitCheck | None:
    """Grids do not say when contentment is judged, so the fit passes under either timing."""
    n_steps = len(grids) - 1
    n_simulations = affordable_simulations(grids.size, _BUDGET)
    observed = _curves(follow_agents(grids, neighbourhood), neighbourhood, n_steps)

    def replicate(rule: MovingRule) -> Agents:
        return follow_agents(evolve(grids[0], n_steps, neighbourhood, rule, random), neighbourhood)

    def check(rule: MovingRule) -> FitCheck | None:
        runs = [_curves(replicate(rule), neighbourhood, n_steps) for _ in range(n_simulations)]
        return check_fit(observed, runs)

    plain = MovingRule(float(values["threshold"]), may_swap=bool(grids[0].all()))
    rule = plain._replace(p_content=float(values["restless"]))
    for _ in range(_CALIBRATION_ROUNDS):
        rule = _calibrated(rule, replicate(rule), values)
    by_step = check(rule)
    if not (by_step and by_step.misfits):
        return by_step
    by_turn = check(plain._replace(is_judged_at_turn=True))
    return by_turn if by_turn and not by_turn.misfits else by_step


def _calibrated(rule: MovingRule, agents: Agents, values: Values) -> MovingRule:
    """Chances of moving under which agents are seen to leave as often as the fit says.

    The two differ, since a move is not seen if one of the same type refills the cell.
    """

    def scaled(chance: float, wanted: float, has_left: Array) -> float:
        return min(chance * wanted / has_left.mean(), 1.0) if has_left.any() else chance

    is_content = agents.likeness >= rule.threshold
    return rule._replace(
        p_discontent=scaled(
            rule.p_discontent, float(values["leaving"]), agents.has_left[~is_content]
        ),
        p_content=scaled(rule.p_content, float(values["restless"]), agents.has_left[is_content]),
    )


def _curves(agents: Agents, neighbourhood: Neighbourhood, n_steps: int) -> Curves:
    n_agents = np.maximum(np.bincount(agents.step, minlength=n_steps), 1)

    def over_time(by_agent: Array, span: float) -> Curve:
        curve = by_period(np.bincount(agents.step, by_agent, n_steps) / n_agents)
        return curve._replace(resolution=span * max(_RESOLUTION, 1 / n_agents.mean()))

    levels = np.linspace(0, neighbourhood.max_likeness, _LIKENESS_BANDS)
    band = np.rint(agents.likeness / levels[1]).astype(int)
    in_band = np.bincount(band, minlength=_LIKENESS_BANDS).astype(float)
    in_band[in_band == 0] = np.nan
    share_left = np.bincount(band, agents.has_left, _LIKENESS_BANDS) / in_band
    return {
        "like neighbours": over_time(agents.likeness, neighbourhood.max_likeness),
        "share who left": over_time(agents.has_left, 1),
        "share who left, by likeness": Curve(
            "like neighbours",
            levels,
            share_left,
            np.maximum(1 / in_band, _RESOLUTION),
            "share who left",
        ),
    }
