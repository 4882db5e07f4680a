"""How far to trust fitted opinions: on held-out events, against rivals and against outside data."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from rowkin.data.events import read_ids, read_numbers, read_times
from rowkin.data.files import Table
from rowkin.dynamics.model import Values
from rowkin.dynamics.opinions.log import OpinionLog
from rowkin.dynamics.opinions.model import NO_BACKFIRE, OpinionModel
from rowkin.dynamics.opinions.settings import SCENARIOS
from rowkin.dynamics.optimiser import Optimiser, Optimum, Schedule
from rowkin.errors import DataError
from rowkin.records import Array
from rowkin.runtime.jax_setup import compiled, on_processor
from rowkin.runtime.parallel import parallel_map
from rowkin.stats.intervals import Estimate, estimate, ratio

# A rival starts from the best fit but may have far to go, so its rules are softened again halfway
# and it moves faster than a refit does.
_RIVAL_PROGRESS = 0.5
_STATIC_RATE = 0.01
_SCENARIO_RATE = 0.008
# Two restarts whose first opinions correlate this well, either way, found the same peak.
_AGREEING_CORRELATION = 0.95
# A slight ramp gives opinions that are all equal a defined correlation.
_RAMP_SLOPE = 1e-6
# A rank correlation of two rows is always 1 or -1.
_MIN_SCORES = 3


class Trajectory(NamedTuple):
    """What follows from a set of values.

    Attributes
    ----------
    opinions
        Each actor's opinion at the start of each step, and at the end.
    mean_opinions
        Each actor's mean over those times.
    distances, log_ratios
        Each interaction's distance and `OpinionModel.log_ratios`, by step.
    """

    opinions: Array
    mean_opinions: Array
    distances: Array
    log_ratios: Array


def trajectory(optimiser: Optimiser, values: Values) -> Trajectory:
    unrolled = _unroll(optimiser.model, values, dict(optimiser.observed))
    return jax.tree.map(lambda array: np.asarray(array, float), unrolled)


@on_processor
@compiled
def _unroll(model: OpinionModel, values: Values, observed: Values) -> Trajectory:
    values = {**values, "progress": 1.0}
    opinions, distances = model.course(values, observed)
    log_ratios = model.log_ratios(values, opinions, distances, observed)
    return Trajectory(opinions, opinions.mean(axis=0), distances, log_ratios)


def held_out_gains(
    training: Optimiser, held_out_weight: Array, best: Optimum, rounds: int
) -> dict[str, Estimate]:
    """The nats that the model gains on each held-out interaction over two simpler ones."""
    dynamic = trajectory(training, best.values)
    static_fit = training.fixing({"attraction": 0, "repulsion": 0}).maximise(
        best.values | {"opinions": dynamic.mean_opinions},
        Schedule(rounds // 2, _STATIC_RATE, _RIVAL_PROGRESS),
    )
    static = trajectory(training, static_fit.values)

    is_held_out = held_out_weight > 0
    weight = held_out_weight[is_held_out].astype(float)

    def mean_gain(gain: Array) -> Estimate:
        return estimate([ratio(weight * gain[is_held_out], weight)], [np.arange(len(weight))])

    return {
        "activity only": mean_gain(dynamic.log_ratios),
        "fixed opinions": mean_gain(dynamic.log_ratios - static.log_ratios),
    }


def compare_scenarios(
    optimiser: Optimiser, best: Optimum, rounds: int, jobs: int | None
) -> dict[str, float]:
    """The log likelihood under each named scenario, and with no backfire, less the best."""
    scenarios = {name: thresholds._asdict() for name, thresholds in SCENARIOS.items()}
    scenarios["no backfire"] = {"contrast": NO_BACKFIRE, "repulsion": 0}
    schedule = Schedule(rounds // 2, _SCENARIO_RATE, _RIVAL_PROGRESS)

    def log_likelihood_change(fixed: Values) -> float:
        refit = optimiser.fixing(fixed).maximise(best.values, schedule)
        return refit.log_likelihood - best.log_likelihood

    changes = parallel_map(
        log_likelihood_change,
        scenarios.values(),
        jobs=jobs,
        stage="Comparing scenarios",
        spread=True,
    )
    return dict(zip(scenarios, changes, strict=True))


def count_agreeing(optima: Sequence[Optimum]) -> int:
    """How many restarts, with the best and first, found its opinions or their mirror image."""
    first_opinions = np.array([optimum.values["opinions"] for optimum in optima])
    ramp = _RAMP_SLOPE * np.arange(first_opinions.shape[1])
    correlations = np.atleast_2d(np.corrcoef(first_opinions + ramp))[0]
    return int(np.sum(np.abs(correlations) > _AGREEING_CORRELATION))


def correlate_scores(log: OpinionLog, table: Table, opinions: Array, positions: Array) -> Estimate:
    """Spearman's correlation of outside scores with the estimated distance.

    A score is an actor's, of either an action or another actor.
    """
    step = log.time_steps.locate(read_times(table, "scores"))
    score = read_numbers(table, "scores", "score")
    if table.find("action"):
        actor = log.actors.get_indexer(read_ids(table, "scores", "actor"))
        other = log.kinds.get_indexer(read_ids(table, "scores", "action"))
        other_position = positions[other] if log.has_actions else np.zeros(len(other))
    else:
        actor = log.actors.get_indexer(read_ids(table, "scores", "source"))
        other = log.actors.get_indexer(read_ids(table, "scores", "target"))
        other_position = opinions[step, other]
    is_known = (actor >= 0) & (other >= 0)
    if is_known.sum() < _MIN_SCORES:
        raise DataError("The scores name none of the log's actors or actions. Check their ids.")
    distance = np.abs(opinions[step, actor] - other_position)
    return _spearman(distance[is_known], score[is_known], clusters=actor[is_known])


def _spearman(first: Array, second: Array, clusters: Array) -> Estimate:
    """As a ratio of totals, which has an interval that allows for clusters of rows."""
    ranks = pd.DataFrame({"first": first, "second": second}).rank()
    standardised = ((ranks - ranks.mean()) / ranks.std()).to_numpy()
    products = standardised.prod(axis=1)
    mean_squares = (standardised**2).mean(axis=1)
    return estimate([ratio(products, mean_squares)], [clusters])


def compare_with_truth(log: OpinionLog, table: Table, first_opinions: Array) -> dict[str, Any]:
    """The first opinions beside the true ones. Of two mirror images, the closer counts."""
    times = read_times(table, "truth").values
    true = pd.Series(read_numbers(table, "truth", "opinion"), read_ids(table, "truth", "actor"))
    true_first = true[times == times.min()].groupby(level=0).first()
    both = pd.DataFrame({"true": true_first, "estimated": pd.Series(first_opinions, log.actors)})
    both = both.dropna()
    if not len(both):
        raise DataError("The truth names none of the log's actors. Check their ids.")

    error = (both["true"] - both["estimated"]).abs().mean()
    mirrored_error = (both["true"] + both["estimated"]).abs().mean()
    if mirrored_error < error:
        both["estimated"] *= -1
    return {"mean_error": min(error, mirrored_error), "first_opinions": both}
