"""Learn opinions, signs, thresholds and rates from a log, and say how far to trust them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import jax
import numpy as np
import pandas as pd

from rowkin.data.events import ids_in, named, numbers_in, times_in
from rowkin.data.files import Table, read_table
from rowkin.data.graphs import id_texts, lookalikes
from rowkin.dynamics.fitting import Fitter, Run, ranked, restart_table
from rowkin.dynamics.model import Values
from rowkin.dynamics.opinion_log import OpinionLog
from rowkin.dynamics.opinion_model import NO_BACKFIRE, OnlineEM, Opinions, Relaxed
from rowkin.dynamics.results import Learned, opinion_table
from rowkin.dynamics.settings import SCENARIOS
from rowkin.errors import DataError, require, suggestion
from rowkin.findings import Finding
from rowkin.options.reading import for_other_files
from rowkin.records import Array
from rowkin.runtime.jax_setup import compiled, on_processor
from rowkin.runtime.parallel import parallel_map
from rowkin.runtime.progress import announce
from rowkin.runtime.seeding import generator
from rowkin.stats.intervals import Estimate, estimate, ratio

_STARTS = (
    (0.6, 1.2),
    (0.3, 0.7),
    (1.1, 1.6),
    (0.3, 1.6),
    (0.8, 1.5),
    (0.5, 0.9),
    (0.3, 1.1),
    (0.9, 1.2),
)
_SCALARS = ("acceptance", "contrast", "attraction", "repulsion")
_EVENTS_AT_FULL_EFFORT = 25_000


@on_processor
@compiled
def _unrolled(model: Opinions, values: Values, observed: Values) -> Any:
    values = {**values, "progress": 1.0}
    last, states = model.states(values, observed)
    return jax.numpy.vstack([states, last]), jax.vmap(model.pair_logs, (None, 0, 0))(
        values, states, observed
    )


def learn_opinions(
    interactions: Any,
    *,
    actions: Any = None,
    influenced: str | None = None,
    steps: int | None = None,
    fixed: Values | None = None,
    anchors: Mapping[Any, float] | None = None,
    method: Literal["trajectory", "em"] = "trajectory",
    restarts: int | None = None,
    truth: Any = None,
    scores: Any = None,
    seed: int = 0,
    jobs: int | None = None,
    **reading: Any,
) -> Learned:
    """`rowkin learn opinions --help` describes the options."""
    require(
        method in ("trajectory", "em") and (restarts is None or restarts >= 1),
        "method must be trajectory or em, and restarts at least 1.",
    )
    announce("Reading the log")
    log = OpinionLog.of(
        read_table(interactions, **reading).without_empty_rows(),
        None
        if actions is None
        else read_table(actions, **for_other_files(reading)).without_empty_rows(),
        influenced,
        steps,
    )
    outside, known = (
        None if each is None else read_table(each, **for_other_files(reading)).without_empty_rows()
        for each in (scores, truth)
    )
    model, is_held = (
        Opinions(len(log.ids), len(log.kinds), len(log.clock)),
        generator(seed, 1).random(len(log.pairs)) < 0.1,
    )
    held = _fixed(log, fixed or {}, anchors or {})
    training, whole = (
        Fitter(model, log.observed(scored), held, jobs)
        for scored in (~is_held, np.ones(len(is_held), bool))
    )
    # A long log has clearer peaks and dearer steps, so it gets fewer of both.
    effort = float(np.clip(_EVENTS_AT_FULL_EFFORT / (len(log.pairs) + len(log.acts)), 0.1, 1))
    rounds, count = round(300 * effort**0.5), restarts or max(round(len(_STARTS) * effort), 2)
    search = _by_em if method == "em" else _by_trajectory
    first = ranked(
        parallel_map(
            lambda number: search(training, log, rounds, number, generator(seed, 2, number)),
            range(count),
            jobs=jobs,
            stage="Fitting",
            spread=True,
        )
    )
    held_out = _held_out(training, whole, first[0], rounds)
    runs = ranked(
        parallel_map(
            lambda run: whole.climb(
                run.values, rounds // 2 * (method != "em"), 0.003 * (method != "em"), 1.0
            ),
            first,
            jobs=jobs,
            spread=True,
        )
    )
    rivals = {
        name: {"acceptance": low, "contrast": high} for name, (low, high) in SCENARIOS.items()
    } | {"no backfire": {"contrast": NO_BACKFIRE, "repulsion": 0}}
    tried = parallel_map(
        lambda own: whole.holding(**own).climb(runs[0].values, rounds // 2, 0.008, 0.5),
        rivals.values(),
        jobs=jobs,
        stage="Comparing scenarios",
        spread=True,
    )
    estimates, profiles = whole.estimates(runs, rounds // 3)
    states = np.asarray(_unrolled(model, runs[0].values, dict(whole.observed))[0], float)
    agreeing = sum(
        abs(
            np.corrcoef(
                run.values["opinions"] + 1e-6 * np.arange(len(log.ids)),
                states[0] + 1e-6 * np.arange(len(log.ids)),
            )[0, 1]
        )
        > 0.95
        for run in runs
    )
    doubts = {
        "Opinions predict held-out interactions hardly better than the actors' activity "
        "does": not held_out["activity only"].high > 0.02,
        "No two restarts found the same opinions": agreeing < 2,
        "With no actions, nothing pins down the opinion axis": not len(log.kinds),
        "The EM method takes its thresholds from the four scenarios": method == "em",
    }
    findings = tuple(
        Finding("not_determined", f"{doubt}, so no parameter counts as determined.", "high")
        for doubt, holds in doubts.items()
        if holds
    )
    estimates = {
        name: replace(each, determined=name in held or (each.determined and not findings))
        for name, each in estimates.items()
    }
    values, pairs = runs[0].values, log.pairs
    distance = np.abs(
        states[pairs["step"], pairs["source"]] - states[pairs["step"], pairs["target"]]
    )
    positive = np.asarray(model.positive({**values, "progress": 1.0}, distance), float)
    tables = {
        "opinions": opinion_table(log.clock.labels, log.ids, states),
        "signs": log.table.cells.assign(sign=np.where(positive > 0.5, 1, -1), p_positive=positive),
        "positions": pd.DataFrame(
            {
                "action": log.kinds,
                "position": values["positions"].astype(float),
                "width": float(values["width"][0]),
            }
        )
        if len(log.kinds)
        else None,
    }
    figures = {
        "influenced": log.moving,
        "steps": len(log.clock),
        "actors": len(log.ids),
        "method": method,
        "agreeing_restarts": int(agreeing),
        "held_out": held_out,
        "scenarios": {
            name: run.score - runs[0].score for name, run in zip(rivals, tried, strict=True)
        },
        "outside_scores": None
        if outside is None
        else _against_scores(log, outside, states, values["positions"]),
        "truth": None if known is None else _against_truth(log, known, states[0]),
    }
    return Learned(
        "opinions",
        estimates,
        values,
        restart_table(runs),
        profiles,
        seed,
        (*findings, *lookalikes(log.ids), *lookalikes(log.kinds)),
        tables,
        figures,
    )


def _fixed(log: OpinionLog, fixed: Values, anchors: Mapping[Any, float]) -> dict[str, Any]:
    held = {name: np.asarray(value, float) for name, value in fixed.items()}
    require(
        held.get("acceptance", 0) <= held.get("contrast", NO_BACKFIRE),
        "acceptance cannot be above contrast.",
    )
    if anchors:
        held["positions"] = np.full(len(log.kinds), np.nan)
        for name, position in zip(
            id_texts(pd.Series(list(anchors), dtype=object)), anchors.values(), strict=True
        ):
            require(
                name in log.kinds,
                f"There is no action {name!r} to anchor. {suggestion(name, log.kinds)}",
            )
            held["positions"][log.kinds.get_loc(name)] = position
    return held


def _by_trajectory(
    fitter: Fitter, log: OpinionLog, rounds: int, number: int, random: np.random.Generator
) -> Run:
    opinions, positions = log.first_guess(random)
    way = -1 if np.nansum(fitter.fixed.get("positions", 0) * positions) < 0 else 1
    start = dict(zip(_SCALARS, (*_STARTS[number % len(_STARTS)], 0.05, 0.05), strict=True)) | {
        "opinions": way * opinions,
        "positions": way * positions,
        "width": 0.3,
    }
    relaxed = (
        replace(fitter, model=Relaxed(**vars(fitter.model)))
        .climb(start, 4 * rounds // 3, 0.02)
        .values
    )
    return fitter.climb(relaxed | {"opinions": relaxed["opinions"][0]}, rounds)


def _by_em(
    fitter: Fitter, log: OpinionLog, rounds: int, number: int, random: np.random.Generator
) -> Run:
    given = dict(
        zip(_SCALARS, (*list(SCENARIOS.values())[number % len(SCENARIOS)], 0.1, 0.1), strict=True)
    )
    start = given | {
        "opinions": random.uniform(-1e-3, 1e-3, len(log.ids)),
        "positions": random.uniform(-1e-3, 1e-3, len(log.kinds)),
        "width": 0.5,
    }
    found = replace(
        fitter, model=OnlineEM(**vars(fitter.model)), fixed=given | dict(fitter.fixed)
    ).climb(start, 8 * rounds, 0.005)
    return fitter.climb(found.values, 0, 0, 1.0)


def _held_out(training: Fitter, whole: Fitter, run: Run, rounds: int) -> dict[str, Estimate]:
    """The nats that the model gains on each held-out interaction over two simpler ones."""
    states, ours = _unrolled(training.model, run.values, dict(training.observed))
    still = training.holding(attraction=0, repulsion=0).climb(
        run.values | {"opinions": np.mean(states, 0)}, rounds // 2, 0.01, 0.5
    )
    theirs, weight = (
        _unrolled(training.model, still.values, dict(training.observed))[1],
        whole.observed["scored"] - training.observed["scored"],
    )
    weight, ours, theirs = (np.asarray(each, float)[weight > 0] for each in (weight, ours, theirs))
    groups = [np.arange(len(weight))]
    return {
        name: estimate([ratio(weight * gain, weight)], groups)
        for name, gain in (("activity only", ours), ("fixed opinions", ours - theirs))
    }


def _against_scores(log: OpinionLog, table: Table, states: Array, positions: Array) -> Estimate:
    """Spearman's correlation of outside scores with the estimated distance."""
    step, score = (
        log.clock.steps(times_in(table, "scores")[0]),
        numbers_in(table, named(table, "scores", "score")),
    )
    of_actions = bool(table.find("action"))
    own, other = (
        ids_in(table, named(table, "scores", name))
        for name in (("actor", "action") if of_actions else ("source", "target"))
    )
    first, second = (
        log.ids.get_indexer(own),
        (log.kinds if of_actions else log.ids).get_indexer(other),
    )
    if (known := np.minimum(first, second) >= 0).sum() < 3:
        raise DataError("The scores name none of the log's actors or actions. Check their ids.")
    step, first, second = step[known], first[known], second[known]
    distance = np.abs(
        states[step, first] - (positions[second] if of_actions else states[step, second])
    )
    ranks = pd.DataFrame({"distance": distance, "score": score[known]}).rank()
    a, b = ((ranks - ranks.mean()) / ranks.std()).to_numpy().T
    return estimate([ratio(a * b, (a * a + b * b) / 2)], [first])


def _against_truth(log: OpinionLog, table: Table, first: Array) -> dict[str, Any]:
    """The first opinions beside the true ones. Of two mirror images, the closer counts."""
    times = times_in(table, "truth")[0]
    rows = times == times.min()
    true = pd.Series(
        numbers_in(table, named(table, "truth", "opinion"))[rows],
        ids_in(table, named(table, "truth", "actor"))[rows],
    )
    both = pd.DataFrame(
        {"true": true.groupby(level=0).first(), "estimated": pd.Series(first, log.ids)}
    ).dropna()
    if not len(both):
        raise DataError("The truth names none of the log's actors. Check their ids.")
    both["estimated"] *= min(
        (1, -1), key=lambda way: (both["true"] - way * both["estimated"]).abs().mean()
    )
    return {"mean_error": (both["true"] - both["estimated"]).abs().mean(), "first_opinions": both}
