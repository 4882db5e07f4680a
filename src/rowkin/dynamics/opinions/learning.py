"""Learn opinions, signs, thresholds and rates from a log, and say how far to trust them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from rowkin.data.files import Table, read_table
from rowkin.data.ids import id_texts, lookalikes
from rowkin.dynamics.fitting import Search
from rowkin.dynamics.model import Values
from rowkin.dynamics.opinions import validation
from rowkin.dynamics.opinions.evidence import Evidence, weigh_evidence
from rowkin.dynamics.opinions.log import OpinionLog, read_log
from rowkin.dynamics.opinions.model import NO_BACKFIRE, OpinionModel
from rowkin.dynamics.opinions.search import (
    EVALUATE_ONLY,
    STARTING_THRESHOLDS,
    search_online_em,
    search_trajectory,
)
from rowkin.dynamics.opinions.settings import Method, OpinionFitOptions
from rowkin.dynamics.opinions.tables import opinion_table, position_table
from rowkin.dynamics.optimiser import Optimiser, Optimum, Schedule, best_first, restart_table
from rowkin.dynamics.profiles import COARSE_OFFSETS, Profiles, profile_likelihood
from rowkin.dynamics.results import AgentModelFit, Tables
from rowkin.errors import require, suggestion
from rowkin.findings import Finding
from rowkin.options.reading import for_other_files
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map
from rowkin.runtime.progress import announce
from rowkin.runtime.seeding import generator
from rowkin.stats.intervals import Estimate

# A long log has clearer peaks and dearer rounds, so past this size it gets fewer rounds and
# restarts. It keeps two restarts, so that they can agree.
_EVENTS_AT_FULL_EFFORT = 25_000
_MIN_EFFORT = 0.1
_ROUNDS_AT_FULL_EFFORT = 300
_MIN_RESTARTS = 2
# Enough to measure a gain, and few enough to leave the peaks where they are.
_HELD_OUT_SHARE = 0.1
# A key of `generator`, apart from that of the restarts.
_HELD_OUT_STREAM = 1
# Both start at a peak, so their steps are small.
_REFIT_RATE = 0.003
_PROFILE_RATE = 0.004
# In nats an interaction: 2% more probability than under activity alone.
_MIN_HELD_OUT_GAIN = 0.02


@dataclass(frozen=True, kw_only=True)
class _Fit:
    """`optima` has the best first, and `opinions` are its own, by time and actor."""

    optima: list[Optimum]
    opinions: Array
    profiles: Profiles
    held_out: dict[str, Estimate]
    scenarios: dict[str, float]
    n_agreeing: int
    evidence: Evidence


def learn_opinions(
    source: Any, options: OpinionFitOptions, search: Search, reading: Mapping[str, Any]
) -> AgentModelFit:
    announce("Reading the log")
    log = read_log(
        read_table(source, **reading).without_empty_rows(),
        _read_other(options.actions, reading),
        influenced=options.influenced,
        n_steps=options.steps,
    )
    # Read before the fit, so that a wrong path costs no time.
    scores = _read_other(options.scores, reading)
    truth = _read_other(options.truth, reading)

    model = OpinionModel(len(log.actors), len(log.kinds), len(log.time_steps))
    fixed = _fixed_values(log, search.fixed, options.anchors or {})
    fit = _fit(model, log, replace(search, fixed=fixed), options.method)
    values = fit.optima[0].values

    doubts = _doubts(fit, log, options.method)
    parameters = dict(fit.profiles.estimates)
    if doubts:
        for name in parameters.keys() - fixed.keys():
            parameters[name] = replace(parameters[name], determined=False)
    return AgentModelFit(
        model="opinions",
        parameters=parameters,
        values=values,
        restarts=restart_table(fit.optima),
        profiles=fit.profiles.points,
        seed=search.seed,
        findings=(*doubts, *lookalikes(log.actors), *lookalikes(log.kinds)),
        tables=_tables(model, log, values, fit.opinions),
        figures=_figures(fit, log, options.method, scores=scores, truth=truth),
    ).checked(fit.evidence.check)


def _read_other(source: Any, reading: Mapping[str, Any]) -> Table | None:
    return (
        None
        if source is None
        else read_table(source, **for_other_files(reading)).without_empty_rows()
    )


def _fixed_values(log: OpinionLog, fixed: Values, anchors: Mapping[Any, float]) -> dict[str, Any]:
    """The parameters to hold, with the anchors among them as positions."""
    values = {name: np.asarray(value, float) for name, value in fixed.items()}
    require(
        values.get("acceptance", 0) <= values.get("contrast", NO_BACKFIRE),
        "acceptance cannot be above contrast.",
    )
    if anchors:
        values["positions"] = np.full(len(log.kinds), np.nan)
        kinds = id_texts(pd.Series(list(anchors), dtype=object))
        for kind, position in zip(kinds, anchors.values(), strict=True):
            require(
                kind in log.kinds,
                f"There is no action {kind!r} to anchor. {suggestion(kind, log.kinds)}",
            )
            values["positions"][log.kinds.get_loc(kind)] = position
    return values


def _fit(model: OpinionModel, log: OpinionLog, search: Search, method: Method) -> _Fit:
    """Search with some interactions held out, score on those, and then refit on all."""
    n_interactions = len(log.interactions)
    is_held_out = generator(search.seed, _HELD_OUT_STREAM).random(n_interactions) < _HELD_OUT_SHARE
    training = Optimiser(model, log.observed(is_scored=~is_held_out), search.fixed)
    complete = Optimiser(model, log.observed(np.ones(n_interactions, bool)), search.fixed)
    rounds, default_restarts = _effort(log)

    if method == "em":
        find_peak = search_online_em
        # A refit would make it the other method.
        refit_schedule = EVALUATE_ONLY
    else:
        find_peak = search_trajectory
        refit_schedule = Schedule(rounds // 2, _REFIT_RATE, initial_progress=1.0)

    def restart(index: int) -> Optimum:
        return find_peak(training, log, rounds, index, search.restart_generator(index))

    def refit(peak: Optimum) -> Optimum:
        return complete.maximise(peak.values, refit_schedule)

    jobs = search.jobs
    restarts = range(search.restarts or default_restarts)
    peaks = best_first(parallel_map(restart, restarts, jobs=jobs, stage="Fitting", spread=True))
    held_out_weight = complete.observed["weight"] - training.observed["weight"]
    held_out = validation.held_out_gains(training, held_out_weight, peaks[0], rounds)
    optima = best_first(parallel_map(refit, peaks, jobs=jobs, spread=True))
    scenarios = validation.compare_scenarios(complete, optima[0], rounds, jobs)
    profile_schedule = Schedule(rounds // 3, _PROFILE_RATE, initial_progress=1.0)
    profiles = profile_likelihood(
        complete, optima, offsets=COARSE_OFFSETS, schedule=profile_schedule, jobs=jobs
    )
    return _Fit(
        optima=optima,
        opinions=validation.trajectory(complete, optima[0].values).opinions,
        profiles=profiles,
        held_out=held_out,
        scenarios=scenarios,
        n_agreeing=validation.count_agreeing(optima),
        evidence=weigh_evidence(
            log, optima[0].values, complete.observed, search.simulation_generator()
        ),
    )


def _effort(log: OpinionLog) -> tuple[int, int]:
    """The rounds of a stage, and the number of restarts."""
    n_events = len(log.interactions) + len(log.actions)
    effort = float(np.clip(_EVENTS_AT_FULL_EFFORT / n_events, _MIN_EFFORT, 1))
    rounds = round(_ROUNDS_AT_FULL_EFFORT * effort**0.5)
    restarts = max(round(len(STARTING_THRESHOLDS) * effort), _MIN_RESTARTS)
    return rounds, restarts


def _doubts(fit: _Fit, log: OpinionLog, method: Method) -> list[Finding]:
    """The reasons, if any, why a narrow profile would not be worth believing."""
    reasons = fit.evidence.doubts
    # The gain is NaN where too few interactions were held out, and that is a doubt too.
    if not fit.held_out["activity only"].high > _MIN_HELD_OUT_GAIN:
        reasons.append(
            "Opinions predict held-out interactions hardly better than the actors' activity does"
        )
    if fit.n_agreeing < 2:
        reasons.append("No two restarts found the same opinions")
    if not log.has_actions:
        reasons.append("With no actions, nothing pins down the opinion axis")
    if method == "em":
        reasons.append("The EM method takes its thresholds from the four scenarios")
    return [
        Finding("not_determined", f"{reason}, so no parameter counts as determined.", "high")
        for reason in reasons
    ]


def _tables(model: OpinionModel, log: OpinionLog, values: Values, opinions: Array) -> Tables:
    step = log.interactions["step"]
    source_opinion = opinions[step, log.interactions["source"]]
    target_opinion = opinions[step, log.interactions["target"]]
    distance = np.abs(source_opinion - target_opinion)
    p_positive = expit(model.attraction_logit({**values, "progress": 1.0}, distance))
    signs = log.table.cells.assign(sign=np.where(p_positive > 0.5, 1, -1), p_positive=p_positive)
    positions = None
    if log.has_actions:
        positions = position_table(log.kinds, values["positions"], float(values["width"][0]))
    return {
        "opinions": opinion_table(log.time_steps.labels, log.actors, opinions),
        "signs": signs,
        "positions": positions,
    }


def _figures(
    fit: _Fit, log: OpinionLog, method: Method, *, scores: Table | None, truth: Table | None
) -> dict[str, Any]:
    figures: dict[str, Any] = {
        "influenced": log.influenced,
        "steps": len(log.time_steps),
        "actors": len(log.actors),
        "method": method,
        "agreeing_restarts": fit.n_agreeing,
        "influence": fit.evidence.influence,
        "held_out": fit.held_out,
        "scenarios": fit.scenarios,
        "outside_scores": None,
        "truth": None,
    }
    if scores is not None:
        positions = fit.optima[0].values["positions"]
        figures["outside_scores"] = validation.correlate_scores(
            log, scores, fit.opinions, positions
        )
    if truth is not None:
        figures["truth"] = validation.compare_with_truth(log, truth, fit.opinions[0])
    return figures
