"""Simulate bounded confidence with backfire, with hard thresholds."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numba import njit

from rowkin.data.ids import id_texts
from rowkin.data.networks.graphs import Graph
from rowkin.dynamics.opinions.settings import ACTION_STEEPNESS, ATTEMPTS_PER_ACTOR, OpinionSettings
from rowkin.dynamics.opinions.tables import opinion_table, position_table
from rowkin.dynamics.results import Replicate, Tables
from rowkin.errors import require
from rowkin.records import Array

# An opinion in the outer tenth of its half of the axis counts as extreme.
_EXTREME = 0.9


class _Trace(NamedTuple):
    """`opinions` is by time and actor. The other arrays are by step and attempt."""

    actors: pd.Index
    opinions: Array
    sources: Array
    targets: Array
    signs: Array


def simulate_opinions(
    settings: OpinionSettings,
    random: np.random.Generator,
    graph: Graph | None = None,
    initial: Any = None,
) -> Replicate:
    """Actors meet along `graph`, if there is one. `initial` has first opinions, by id."""
    given = None if initial is None else pd.Series(initial, dtype=float)
    if graph and given is not None:
        graph = graph.with_nodes(id_texts(given.index))
    actors = _actor_ids(settings, graph, given)
    first_opinions = random.uniform(-1, 1, len(actors))
    if given is not None:
        require(
            given.between(-1, 1).all() and given.index.is_unique and len(actors) > 1,
            "The first opinions must be from -1 to 1, one for each of at least two actors.",
        )
        given_actors = graph.locate(given.index) if graph else np.arange(len(actors))
        first_opinions[given_actors] = given

    n_attempts = settings.attempts or ATTEMPTS_PER_ACTOR * len(actors)
    sources, targets = _draw_pairs((settings.steps, n_attempts), len(actors), graph, random)
    opinions, signs = interact(
        first_opinions,
        sources,
        targets,
        acceptance=float(settings.thresholds.acceptance),
        contrast=float(settings.thresholds.contrast),
        attraction=float(settings.attraction),
        repulsion=float(settings.repulsion),
        mutual=settings.mutual,
        sequential=settings.mutual,
    )
    trace = _Trace(actors=actors, opinions=opinions, sources=sources, targets=targets, signs=signs)
    return Replicate(_statistics(trace, settings), partial(_tables, trace, settings, random))


def _actor_ids(settings: OpinionSettings, graph: Graph | None, given: pd.Series | None) -> pd.Index:
    if graph:
        return graph.ids
    if given is not None:
        return pd.Index(id_texts(given.index))
    return pd.RangeIndex(settings.actors)


def _draw_pairs(
    shape: tuple[int, int], n_actors: int, graph: Graph | None, random: np.random.Generator
) -> tuple[Array, Array]:
    """Sources and targets, uniform over the graph's edges or else over all ordered pairs."""
    if graph:
        require(graph.n_edges, "The network has no edges.")
        links = graph.in_links
        edges = random.integers(0, len(links.indices), shape, np.int32)
        return links.indices[edges], links.owners[edges]
    sources = random.integers(0, n_actors, shape, np.int32)
    # An offset that is never 0 keeps an actor from meeting itself.
    offsets = random.integers(1, n_actors, shape, np.int32)
    return sources, (sources + offsets) % np.int32(n_actors)


@njit(cache=True, nogil=True)
def interact(
    first_opinions: Array,
    sources: Array,
    targets: Array,
    acceptance: float,
    contrast: float,
    attraction: float,
    repulsion: float,
    mutual: bool,
    sequential: bool,
) -> tuple[Array, Array]:
    """The opinions at each time, and each attempt's sign, which is 0 if it did nothing."""
    n_steps, n_attempts = sources.shape
    opinions = np.empty((n_steps + 1, len(first_opinions)))
    opinions[0] = first_opinions
    signs = np.zeros(sources.shape, np.int8)
    for step in range(n_steps):
        updated = opinions[step + 1]
        updated[:] = opinions[step]
        # In Deffuant's model each move shows at once. Otherwise moves show in the next step.
        visible = updated if sequential else opinions[step]
        for attempt in range(n_attempts):
            source = sources[step, attempt]
            target = targets[step, attempt]
            difference = visible[source] - visible[target]
            # Arithmetic, since a branch on random distances could not be predicted.
            sign = int(abs(difference) < acceptance) - int(abs(difference) > contrast)
            signs[step, attempt] = sign
            rate = attraction if sign > 0 else repulsion
            move = sign * rate * difference
            updated[target] = min(max(updated[target] + move, -1), 1)
            if mutual:
                updated[source] = min(max(updated[source] - move, -1), 1)
    return opinions, signs


def _is_logged(trace: _Trace, settings: OpinionSettings) -> Array:
    return (trace.signs != 0) | (settings.logged == "all")


def _statistics(trace: _Trace, settings: OpinionSettings) -> dict[str, float]:
    last_opinions = trace.opinions[-1]
    n_recorded = int(np.count_nonzero(_is_logged(trace, settings)))
    return {
        "spread": last_opinions.std(),
        "extreme": np.mean(np.abs(last_opinions) > _EXTREME),
        "recorded": n_recorded / trace.signs.size,
        "negative": np.count_nonzero(trace.signs < 0) / max(n_recorded, 1),
    }


def _tables(trace: _Trace, settings: OpinionSettings, random: np.random.Generator) -> Tables:
    step, attempt = np.nonzero(_is_logged(trace, settings))
    interactions = pd.DataFrame(
        {
            "time": step,
            "source": trace.actors[trace.sources[step, attempt]],
            "target": trace.actors[trace.targets[step, attempt]],
        }
    )
    actions = None
    true_positions = None
    if settings.actions_per_actor:
        positions = random.uniform(-1, 1, settings.kinds)
        actions = _draw_actions(trace, positions, settings, random)
        true_positions = position_table(range(settings.kinds), positions, settings.width)
    times = np.arange(len(trace.opinions))
    return {
        "interactions": interactions,
        "actions": actions,
        "survey": _draw_survey(trace, settings, random) if settings.waves else None,
        "truth_opinions": opinion_table(times, trace.actors, trace.opinions),
        "truth_signs": interactions.assign(sign=trace.signs[step, attempt]),
        "truth_actions": true_positions,
    }


def _draw_actions(
    trace: _Trace, positions: Array, settings: OpinionSettings, random: np.random.Generator
) -> pd.DataFrame:
    """Actors choose by the opinions that they hold at the start of each step."""
    distance = np.abs(trace.opinions[:-1, :, None] - positions)
    appeal = 1 / (1 + np.exp(ACTION_STEEPNESS * (distance - settings.width)))
    probabilities = appeal / appeal.sum(axis=2, keepdims=True)
    counts = random.multinomial(settings.actions_per_actor, probabilities)
    step, actor, kind = np.nonzero(counts)
    return pd.DataFrame(
        {
            "time": step,
            "actor": trace.actors[actor],
            "action": kind,
            "count": counts[step, actor, kind],
        }
    )


def _draw_survey(
    trace: _Trace, settings: OpinionSettings, random: np.random.Generator
) -> pd.DataFrame:
    """A wave comes before the meetings of its time. A missing answer is an empty cell."""
    times = np.linspace(0, settings.steps, settings.waves).round().astype(int)
    answers = random.normal(trace.opinions[times], settings.noise).clip(-1, 1)
    if settings.levels:
        answers = 1 + np.round((answers + 1) / 2 * (settings.levels - 1))
    answers[random.random(answers.shape) < settings.gaps] = np.nan
    survey = opinion_table(times, trace.actors, answers)
    return survey.astype({"opinion": "Int64"}) if settings.levels else survey
