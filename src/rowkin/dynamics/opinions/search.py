"""One restart of the opinion fit: where it starts, and how it finds a peak."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

from rowkin.dynamics.opinions.log import OpinionLog
from rowkin.dynamics.opinions.settings import SCENARIOS, Thresholds
from rowkin.dynamics.opinions.stages import OnlineEMOpinionModel, RelaxedOpinionModel
from rowkin.dynamics.opinions.survey import Survey
from rowkin.dynamics.optimiser import Optimiser, Optimum, Schedule
from rowkin.records import Array

# Spread over the pairs with acceptance under contrast. A long log tries only the first few, so
# those differ most.
STARTING_THRESHOLDS = (
    Thresholds(0.6, 1.2),
    Thresholds(0.3, 0.7),
    Thresholds(1.1, 1.6),
    Thresholds(0.3, 1.6),
    Thresholds(0.8, 1.5),
    Thresholds(0.5, 0.9),
    Thresholds(0.3, 1.1),
    Thresholds(0.9, 1.2),
)
# Slow moves and a wide appeal commit to little while the opinions are still a guess.
_STARTING_VALUES = {"attraction": 0.05, "repulsion": 0.05, "width": 0.3}
# Meetings start as blind to opinion and all at once, and answers as rough, but on the whole axis.
_STARTING_NUISANCES = {"homophily": 0, "immediacy": 0, "noise": 0.2, "scale_ends": (-1, 1)}
# Meetings in turn start nearer to that than to all at once, and can go either way.
STARTING_IMMEDIACY = 0.7
# The relaxed stage must find the right peak, and the second need only climb it.
_RELAXED_RATE = 0.02
_TRAJECTORY_RATE = 0.005
# Just inside the bounds, where a position is free to move either way.
_POSITION_RANGE = 0.95
# Makes the restarts differ, without undoing the order of actions that are far apart.
_POSITION_JITTER = 0.05
# Near enough to each other that every pair starts within reach of the gradient.
_RANDOM_OPINION_RANGE = 0.3
# Keeps an actor with no actions in the middle of the axis, not at NaN.
_TINY_MASS = 1e-9

# The published method is given the rates, and starts all but at zero with this width.
_EM_RATES = {"attraction": 0.1, "repulsion": 0.1}
_EM_START_RANGE = 1e-3
_EM_START_WIDTH = 0.5
# A round sees a single step's data, so it takes many more of them.
_EM_ROUNDS_FACTOR = 8
_EM_LEARNING_RATE = 0.005

# Scores the values under the full model, without moving them.
EVALUATE_ONLY = Schedule(steps=0, learning_rate=0.0, initial_progress=1.0)


def search_trajectory(
    optimiser: Optimiser, log: OpinionLog, rounds: int, restart: int, random: np.random.Generator
) -> Optimum:
    """Free every opinion at every step, and then fit the whole trajectory from there."""
    opinions, positions = _first_guess(log, random)
    # Of the guess and its mirror image, take the one that agrees with the anchors.
    agreement = np.nansum(optimiser.fixed.get("positions", 0) * positions)
    orientation = -1 if agreement < 0 else 1
    start = {
        **STARTING_THRESHOLDS[restart % len(STARTING_THRESHOLDS)]._asdict(),
        **_STARTING_VALUES,
        **_starting_nuisances(log),
        "opinions": orientation * opinions,
        "positions": orientation * positions,
    }
    relaxed = replace(
        optimiser, model=RelaxedOpinionModel(**vars(optimiser.model) | {"is_sequential": False})
    )
    if log.survey:
        # Opinions that are free would match every answer, and leave no noise.
        relaxed = relaxed.fixing({name: start[name] for name in ("noise", "scale_ends")})
    values = relaxed.maximise(start, Schedule(4 * rounds // 3, _RELAXED_RATE)).values
    first_opinions = values["opinions"][0]
    schedule = Schedule(rounds, _TRAJECTORY_RATE)
    immediacy = STARTING_IMMEDIACY if log.is_sequential else 0
    return optimiser.maximise(
        values | {"opinions": first_opinions, "immediacy": immediacy}, schedule
    )


def search_online_em(
    optimiser: Optimiser, log: OpinionLog, rounds: int, restart: int, random: np.random.Generator
) -> Optimum:
    """The published method learns no threshold or rate, so restarts take the scenarios in turn."""
    thresholds = list(SCENARIOS.values())[restart % len(SCENARIOS)]
    given = {**thresholds._asdict(), **_EM_RATES}
    start = {
        **given,
        **_starting_nuisances(log),
        "opinions": random.uniform(-_EM_START_RANGE, _EM_START_RANGE, len(log.actors)),
        "positions": random.uniform(-_EM_START_RANGE, _EM_START_RANGE, len(log.kinds)),
        "width": _EM_START_WIDTH,
    }
    online = replace(
        optimiser,
        model=OnlineEMOpinionModel(**vars(optimiser.model)),
        fixed={**given, **optimiser.fixed},
    )
    found = online.maximise(start, Schedule(_EM_ROUNDS_FACTOR * rounds, _EM_LEARNING_RATE))
    return optimiser.maximise(found.values, EVALUATE_ONLY)


def _starting_nuisances(log: OpinionLog) -> dict[str, Any]:
    return {**_STARTING_NUISANCES, "mutual": log.mutual, "logs_all": log.logs_all}


def _first_guess(log: OpinionLog, random: np.random.Generator) -> tuple[Array, Array]:
    """The opinions at every step, and the actions' positions.

    Opinions that nothing shows are random, so that restarts which agree mean something.
    """
    if log.has_actions:
        opinions, positions = _guess_from_actions(log, random)
        orientation = _orientation(opinions, log.survey) if log.survey else 1
        return orientation * opinions, orientation * positions
    guess = random.uniform(-_RANDOM_OPINION_RANGE, _RANDOM_OPINION_RANGE, len(log.actors))
    opinions = np.tile(guess, (len(log.time_steps), 1))
    if log.survey:
        answered = _between_waves(log.survey, *opinions.shape)
        opinions = np.where(np.isnan(answered), opinions, answered)
    return opinions, np.zeros(0)


def _orientation(opinions: Array, survey: Survey) -> int:
    """-1 if the mirror image of the opinions agrees better with the answers, and otherwise 1."""
    answers = survey.answers
    guessed = opinions.mean(axis=0)[answers["actor"]]
    return -1 if guessed @ (answers["answer"] - answers["answer"].mean()) < 0 else 1


def _between_waves(survey: Survey, n_steps: int, n_actors: int) -> Array:
    """By step and actor: a line through the answers, or NaN for an actor who gave none."""
    means = survey.answers.groupby(["step", "actor"])["answer"].mean().unstack()
    table = means.reindex(index=range(n_steps + 1), columns=range(n_actors))
    return table.interpolate(limit_direction="both").to_numpy()[:-1]


def _guess_from_actions(log: OpinionLog, random: np.random.Generator) -> tuple[Array, Array]:
    """By correspondence analysis."""
    n_steps = len(log.time_steps)
    n_actors = len(log.actors)
    n_kinds = len(log.kinds)
    actions = log.actions
    by_step = log.action_counts(n_steps)
    # Half of an actor's mean step smooths those in which it did little.
    smoothing = sparse.csr_array(
        (actions["count"] / n_steps / 2, (actions["actor"], actions["kind"])),
        shape=(n_actors, n_kinds),
    )
    scores = _correspondence_axis(sparse.vstack([by_step, smoothing * n_steps]))
    # The axis gives the order of the actions better than their distances.
    ranks = scores.argsort().argsort()
    positions = np.linspace(-_POSITION_RANGE, _POSITION_RANGE, n_kinds)[ranks]
    positions += random.normal(0, _POSITION_JITTER, n_kinds)

    def total_over_actions(by_kind: Array) -> Array:
        return (by_step @ by_kind).reshape(n_steps, n_actors) + smoothing @ by_kind

    mass = np.maximum(total_over_actions(np.ones(n_kinds)), _TINY_MASS)
    return total_over_actions(positions) / mass, positions


def _correspondence_axis(counts: Any) -> Array:
    """Each column's score on the first axis after the trivial one."""
    row_scale = np.maximum(counts.sum(axis=1), _TINY_MASS) ** -0.5
    column_scale = np.maximum(counts.sum(axis=0), _TINY_MASS) ** -0.5
    normalised = counts.multiply(row_scale[:, None]).multiply(column_scale)
    # A fixed start vector makes the result repeatable.
    start = np.linspace(1, 2, min(counts.shape))
    # The singular values come in rising order, and the largest belongs to the trivial axis.
    _, _, (second, _) = svds(normalised, k=2, v0=start)
    return second * column_scale
