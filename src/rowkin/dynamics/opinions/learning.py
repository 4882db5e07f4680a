"""Learn opinions, signs, thresholds and rates from a log, and say how far to trust them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.files import Table, read_table
from rowkin.data.ids import id_texts, lookalikes
from rowkin.dynamics.fitting import Search
from rowkin.dynamics.model import Values
from rowkin.dynamics.opinions import validation
from rowkin.dynamics.opinions.account import account_of
from rowkin.dynamics.opinions.evidence import Evidence, weigh_evidence
from rowkin.dynamics.opinions.intervals import has_blurred_thresholds, widened
from rowkin.dynamics.opinions.log import OpinionLog, limited_to, read_log
from rowkin.dynamics.opinions.model import NO_BACKFIRE, OpinionModel
from rowkin.dynamics.opinions.search import (
    EVALUATE_ONLY,
    STARTING_THRESHOLDS,
    search_online_em,
    search_trajectory,
)
from rowkin.dynamics.opinions.settings import Method, OpinionFitOptions
from rowkin.dynamics.opinions.settling import Fitting, Settled, settle_kind
from rowkin.dynamics.opinions.signs import sign_table
from rowkin.dynamics.opinions.survey import read_responses
from rowkin.dynamics.opinions.tables import opinion_table, position_table
from rowkin.dynamics.opinions.ties import read_network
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
from rowkin.spelling import option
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
    """`optima` has the best first, and `trajectory` is its own."""

    settled: Settled
    optima: list[Optimum]
    trajectory: validation.Trajectory
    profiles: Profiles
    held_out: dict[str, Estimate]
    scenarios: dict[str, float]
    n_agreeing: int
    evidence: Evidence


def learn_opinions(
    source: Any, options: OpinionFitOptions, search: Search, reading: Mapping[str, Any]
) -> AgentModelFit:
    announce("Reading the log")
    log = _read(source, options, reading)
    # Read before the fit, so that a wrong path costs no time.
    scores = _read_other(options.scores, reading)
    truth = _read_other(options.truth, reading)

    fixed = _fixed_values(log, search.fixed, options.anchors or {})
    fit = _fit(log, replace(search, fixed=fixed), options)
    log = fit.settled.log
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
        findings=(*doubts, *log.findings, *lookalikes(log.actors), *lookalikes(log.kinds)),
        tables=_tables(fit, log),
        figures=_figures(fit, log, options.method, scores=scores, truth=truth),
    ).checked(fit.evidence.check)


def _read(source: Any, options: OpinionFitOptions, reading: Mapping[str, Any]) -> OpinionLog:
    table = read_table(source, **reading).without_empty_rows()
    survey = _read_other(options.survey, reading)
    log = read_log(
        table,
        _read_other(options.actions, reading),
        None if survey is None else read_responses(survey, options.scale),
        influenced=options.influenced,
        n_steps=options.steps,
    )
    graph = read_network(options.edges, options.directed)
    return limited_to(log, graph) if graph else log


def _read_other(source: Any, reading: Mapping[str, Any]) -> Table | None:
    if source is None:
        return None
    return read_table(source, **for_other_files(reading)).without_empty_rows()


def _fixed_values(log: OpinionLog, fixed: Values, anchors: Mapping[Any, float]) -> dict[str, Any]:
    """The parameters to hold, with the anchors among them as positions."""
    require(
        not fixed.keys() & {"mutual", "logs_all"},
        f"The kind of log is set with {option('mutual')} and {option('logged')}.",
    )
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


def _model(log: OpinionLog) -> OpinionModel:
    return OpinionModel(
        n_actors=len(log.actors),
        n_kinds=len(log.kinds),
        n_steps=len(log.time_steps),
        is_sequential=log.is_sequential,
        has_survey=log.survey is not None,
        has_fixed_scale=log.survey is not None and log.survey.scale.is_fixed,
    )


def _problem(log: OpinionLog, is_scored: Array, fixed: Values) -> Optimiser:
    model = _model(log)
    held: dict[str, Any] = {"mutual": float(log.mutual), "logs_all": float(log.logs_all)}
    if model.has_fixed_scale:
        held["scale_ends"] = np.array([-1.0, 1.0])
    return Optimiser(model, log.observed(is_scored), {**fixed, **held})


def _search(
    log: OpinionLog, is_scored: Array, search: Search, options: OpinionFitOptions
) -> Settled:
    """The restarts, under the kind of log that fits best."""
    rounds, default_restarts = _effort(log)
    find_peak = search_online_em if options.method == "em" else search_trajectory
    problem = partial(_problem, is_scored=is_scored, fixed=search.fixed)

    def find_peaks(log: OpinionLog, restarts: range) -> list[Optimum]:
        if not restarts:
            return []
        training = problem(log)

        def restart(index: int) -> Optimum:
            return find_peak(training, log, rounds, index, search.restart_generator(index))

        peaks = parallel_map(restart, restarts, jobs=search.jobs, stage="Fitting", spread=True)
        return best_first(peaks)

    def count_restarts(log: OpinionLog) -> int:
        # Meetings in turn make a round several times dearer.
        affordable = default_restarts // 2 if log.is_sequential else default_restarts
        return search.restarts or max(affordable, _MIN_RESTARTS)

    fitting = Fitting(
        problem=problem,
        search=find_peaks,
        n_restarts=count_restarts,
        may_stop_early=search.restarts is None,
        rounds=rounds,
    )
    return settle_kind(log, options, fitting)


def _fit(log: OpinionLog, search: Search, options: OpinionFitOptions) -> _Fit:
    """Search with some interactions held out, score on those, and then refit on all."""
    n_interactions = len(log.interactions)
    is_held_out = generator(search.seed, _HELD_OUT_STREAM).random(n_interactions) < _HELD_OUT_SHARE
    settled = _search(log, ~is_held_out, search, options)
    log = settled.log
    training = _problem(log, ~is_held_out, search.fixed)
    complete = _problem(log, np.ones(n_interactions, bool), search.fixed)
    rounds, _ = _effort(log)
    # A refit would turn the EM method into the other one.
    refit_schedule = (
        EVALUATE_ONLY
        if options.method == "em"
        else Schedule(rounds // 2, _REFIT_RATE, initial_progress=1.0)
    )

    def refit(peak: Optimum) -> Optimum:
        return complete.maximise(peak.values, refit_schedule)

    jobs = search.jobs
    held_out_weight = complete.observed["weight"] - training.observed["weight"]
    held_out = validation.held_out_gains(training, held_out_weight, settled.peaks[0], rounds)
    optima = best_first(parallel_map(refit, settled.peaks, jobs=jobs, spread=True))
    scenarios = validation.compare_scenarios(complete, optima[0], rounds, jobs)
    profile_schedule = Schedule(rounds // 3, _PROFILE_RATE, initial_progress=1.0)
    profiles = profile_likelihood(
        complete, optima, offsets=COARSE_OFFSETS, schedule=profile_schedule, jobs=jobs
    )
    return _Fit(
        settled=settled,
        optima=optima,
        trajectory=validation.trajectory(complete, optima[0].values),
        profiles=profiles._replace(
            estimates=widened(profiles.estimates, complete, settled, optima[0].values)
        ),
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
    if log.survey:
        n_events += len(log.survey.answers)
    effort = float(np.clip(_EVENTS_AT_FULL_EFFORT / n_events, _MIN_EFFORT, 1))
    rounds = round(_ROUNDS_AT_FULL_EFFORT * effort**0.5)
    restarts = max(round(len(STARTING_THRESHOLDS) * effort), _MIN_RESTARTS)
    return rounds, restarts


def _doubts(fit: _Fit, log: OpinionLog, method: Method) -> list[Finding]:
    """The reasons, if any, why a narrow profile would not be worth believing."""
    reasons = fit.evidence.doubts
    # The gain is NaN where too few interactions were held out, and that is a doubt too.
    # Where every meeting is logged, opinions need not say who meets.
    if not (log.logs_all or fit.held_out["activity only"].high > _MIN_HELD_OUT_GAIN):
        reasons.append(
            "Opinions predict held-out interactions hardly better than the actors' activity does"
        )
    if fit.n_agreeing < 2:
        reasons.append("No two restarts found the same opinions")
    if not log.has_readings:
        reasons.append("With no actions and no survey, nothing pins down the opinion axis")
    if has_blurred_thresholds(log, fit.optima[0].values):
        reasons.append(
            "Every meeting is logged, and the survey is too sparse or rough to tell a wide, weak "
            "pull from a narrow, strong one"
        )
    if method == "em":
        reasons.append("The EM method takes its thresholds from the four scenarios")
    return [
        Finding("not_determined", f"{reason}, so no parameter counts as determined.", "high")
        for reason in reasons
    ]


def _tables(fit: _Fit, log: OpinionLog) -> Tables:
    values = fit.optima[0].values
    distance = log.by_row(fit.trajectory.distances)
    positions = None
    if log.has_actions:
        positions = position_table(log.kinds, values["positions"], float(values["width"][0]))
    return {
        "opinions": opinion_table(log.time_steps.labels, log.actors, fit.trajectory.opinions),
        "signs": sign_table(_model(log), log, values, fit.profiles.estimates, distance),
        "positions": positions,
    }


def _figures(
    fit: _Fit, log: OpinionLog, method: Method, *, scores: Table | None, truth: Table | None
) -> dict[str, Any]:
    figures: dict[str, Any] = {
        "influenced": log.influenced,
        "log": account_of(fit.settled, fit.optima[0].values),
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
            log, scores, fit.trajectory.opinions, positions
        )
    if truth is not None:
        figures["truth"] = validation.compare_with_truth(log, truth, fit.trajectory.opinions[0])
    return figures
