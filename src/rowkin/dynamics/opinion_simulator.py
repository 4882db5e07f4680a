"""Bounded confidence with backfire (Monti, De Francisci Morales and Bonchi, 2020)."""

from typing import Any

import numpy as np
import pandas as pd
from numba import njit

from rowkin.data.graphs import Graph, id_texts
from rowkin.dynamics.results import opinion_table
from rowkin.dynamics.settings import ACTION_STEEPNESS, OpinionSettings
from rowkin.errors import require
from rowkin.records import Array


@njit(cache=True, nogil=True)
def _interact(
    first: Array,
    sources: Array,
    targets: Array,
    acceptance: float,
    contrast: float,
    attraction: float,
    repulsion: float,
    mutual: bool,
) -> tuple[Array, Array]:
    """Unless `mutual`, distances are those at the start of a step. A sign of 0 did nothing."""
    opinions, signs = np.empty((len(sources) + 1, len(first))), np.zeros(sources.shape, np.int8)
    opinions[0] = first
    for step in range(len(sources)):
        after = opinions[step + 1]
        after[:], now = opinions[step], after if mutual else opinions[step]
        for attempt in range(sources.shape[1]):
            source, target = sources[step, attempt], targets[step, attempt]
            gap = now[source] - now[target]
            sign = (abs(gap) < acceptance) - (abs(gap) > contrast)
            signs[step, attempt], move = sign, sign * (attraction if sign > 0 else repulsion) * gap
            after[target] = min(max(after[target] + move, -1), 1)
            if mutual:
                after[source] = min(max(after[source] - move, -1), 1)
    return opinions, signs


def simulate_opinions(
    settings: OpinionSettings,
    random: np.random.Generator,
    edges: Graph | None = None,
    initial: Any = None,
) -> tuple[dict[str, float], Any]:
    """The run's statistics, and a function that makes its tables."""
    given = None if initial is None else pd.Series(initial, dtype=float)
    graph = edges
    if graph and given is not None:
        graph = graph.with_nodes(id_texts(given.index))
    ids = (
        graph.ids
        if graph
        else pd.RangeIndex(settings.actors)
        if given is None
        else pd.Index(id_texts(given.index))
    )
    first, shape = (
        random.uniform(-1, 1, len(ids)),
        (settings.steps, settings.attempts or 3 * len(ids)),
    )
    if given is not None:
        require(
            given.between(-1, 1).all() and given.index.is_unique and len(ids) > 1,
            "The first opinions must be from -1 to 1, one for each of at least two actors.",
        )
        first[graph.locate(given.index) if graph else slice(None)] = given
    if graph:
        require(graph.n_edges, "The network has no edges.")
        drawn = random.integers(0, len(graph.indices), shape, np.int32)
        sources, targets = graph.indices[drawn], graph.owners[drawn]
    else:
        sources = random.integers(0, len(ids), shape, np.int32)
        targets = (sources + random.integers(1, len(ids), shape, np.int32)) % np.int32(len(ids))
    opinions, signs = _interact(
        first,
        sources,
        targets,
        *map(float, (*settings.thresholds, settings.attraction, settings.repulsion)),
        settings.mutual,
    )

    def tables() -> dict[str, pd.DataFrame | None]:
        step, attempt = np.nonzero(signs)
        signed = pd.DataFrame(
            {
                "time": step,
                "source": ids[sources[step, attempt]],
                "target": ids[targets[step, attempt]],
                "sign": signs[step, attempt],
            }
        )
        positions = random.uniform(-1, 1, settings.kinds)
        return {
            "interactions": signed.drop(columns="sign"),
            "actions": _actions(opinions[:-1], positions, ids, settings, random)
            if settings.actions
            else None,
            "truth_opinions": opinion_table(np.arange(len(opinions)), ids, opinions),
            "truth_signs": signed,
            "truth_actions": pd.DataFrame(
                {"action": range(settings.kinds), "position": positions, "width": settings.width}
            )
            if settings.actions
            else None,
        }

    recorded = max(int(np.count_nonzero(signs)), 1)
    return {
        "spread": opinions[-1].std(),
        "extreme": np.mean(np.abs(opinions[-1]) > 0.9),
        "recorded": recorded / signs.size,
        "negative": np.count_nonzero(signs < 0) / recorded,
    }, tables


def _actions(
    opinions: Array,
    positions: Array,
    ids: pd.Index,
    settings: OpinionSettings,
    random: np.random.Generator,
) -> pd.DataFrame:
    appeal = 1 / (
        1 + np.exp(ACTION_STEEPNESS * (np.abs(opinions[..., None] - positions) - settings.width))
    )
    counts = random.multinomial(settings.actions, appeal / appeal.sum(2, keepdims=True))
    step, actor, action = np.nonzero(counts)
    return pd.DataFrame(
        {"time": step, "actor": ids[actor], "action": action, "count": counts[step, actor, action]}
    )
