"""Logs of interactions and actions, in the form that the opinion model takes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowkin.data.events import (
    TimeSteps,
    find_column,
    pad_by_step,
    read_counts,
    read_ids,
    read_times,
)
from rowkin.data.files import Table
from rowkin.data.ids import number_ids
from rowkin.errors import DataError, require
from rowkin.records import Array
from rowkin.spelling import option

# Each restart holds every opinion at every step several times over, with Adam's moments.
_MAX_OPINIONS = 20_000_000
# A tenth of the interactions is held out.
_MIN_INTERACTIONS = 10
# With only two points on the axis there is a single distance, and no order to learn.
_MIN_POINTS = 3
# Opinions alone make some actors a few times busier than the median. Beyond these ratios, for the
# top twentieth and for the busiest one, the difference is put down to their nature.
_TOP_QUANTILE = 0.95
_MAX_TOP_RATIO = 4
_MAX_BUSIEST_RATIO = 10


@dataclass(frozen=True, kw_only=True)
class OpinionLog:
    """Events with their actors, kinds of action and steps as indices.

    Attributes
    ----------
    table
        The interactions as the user gave them.
    influenced
        The column of `table` that has the one who moves.
    actors, kinds
        The ids of the actors, and of the kinds of action.
    interactions
        Each row's step, source, target and count. The target is the one who moves.
    actions
        The count for each step, actor and kind that occurs.
    """

    table: Table
    influenced: str
    time_steps: TimeSteps
    actors: pd.Index
    kinds: pd.Index
    interactions: pd.DataFrame
    actions: pd.DataFrame

    @property
    def has_actions(self) -> bool:
        return len(self.kinds) > 0

    def observed(self, is_scored: Array) -> dict[str, Array]:
        """The arrays that `OpinionModel` describes.

        Only the interactions that are scored count towards the likelihood. All move opinions.
        """
        columns = {name: column.to_numpy() for name, column in self.interactions.items()}
        steps = columns.pop("step")
        weight = np.where(is_scored, columns["count"], 0)
        observed = pad_by_step(steps, len(self.time_steps), {**columns, "weight": weight})
        sent = np.bincount(columns["source"], weight, minlength=len(self.actors))
        received = np.bincount(columns["target"], weight, minlength=len(self.actors))
        observed["source_activity"] = self._at_every_step(_activity(sent))
        observed["target_activity"] = self._at_every_step(_activity(received))
        if self.has_actions:
            observed |= self._observed_actions()
        return observed

    def _observed_actions(self) -> dict[str, Array]:
        step = self.actions["step"].to_numpy()
        actor = self.actions["actor"].to_numpy()
        kind = self.actions["kind"].to_numpy()
        count = self.actions["count"].to_numpy()
        n_steps = len(self.time_steps)
        n_actors = len(self.actors)
        observed = pad_by_step(step, n_steps, {"actor": actor, "kind": kind, "action_count": count})
        by_actor = np.bincount(step * n_actors + actor, count, minlength=n_steps * n_actors)
        observed["actions_by_actor"] = by_actor.reshape(n_steps, n_actors).astype(np.float32)
        by_kind = np.bincount(kind, count, minlength=len(self.kinds))
        observed["popularity"] = self._at_every_step(_activity(by_kind))
        return observed

    def _at_every_step(self, constant: Array) -> Array:
        return np.tile(constant, (len(self.time_steps), 1))


def read_log(
    table: Table, action_table: Table | None, *, influenced: str | None, n_steps: int | None
) -> OpinionLog:
    source_column, target_column = _source_and_target(table, influenced)
    ids = [read_ids(table, "interactions", name) for name in (source_column, target_column)]
    times = [read_times(table, "interactions")]
    if action_table is not None:
        ids.append(read_ids(action_table, "actions", "actor", "user"))
        times.append(read_times(action_table, "actions"))
    time_steps = TimeSteps.covering(times, n_steps)
    codes, actors = number_ids(pd.concat(ids))
    source, target, actor = np.split(codes, [len(table), 2 * len(table)])

    # An actor's reply to itself says nothing, but keeps its row so that it gets a sign.
    count = np.where(source == target, 0, read_counts(table, "interactions"))
    interactions = pd.DataFrame(
        {"step": time_steps.locate(times[0]), "source": source, "target": target, "count": count}
    )
    _check_size(int(np.count_nonzero(count)), len(actors), len(time_steps))

    actions = pd.DataFrame()
    kinds = pd.Index([], dtype="str")
    if action_table is not None:
        actions, kinds = _count_actions(action_table, time_steps.locate(times[1]), actor)
    return OpinionLog(
        table=table,
        influenced=target_column,
        time_steps=time_steps,
        actors=actors,
        kinds=kinds,
        interactions=interactions,
        actions=actions,
    )


def _source_and_target(table: Table, influenced: str | None) -> tuple[str, str]:
    """The columns of the one who influences, and of the one who moves."""
    source = find_column(table, "interactions", "source", "from")
    target = find_column(table, "interactions", "target", "to")
    if influenced is None:
        return source, target
    named = table.column(influenced, option("influenced"))
    require(named in (source, target), f"{option('influenced')} must be {source!r} or {target!r}.")
    return (source, target) if named == target else (target, source)


def _check_size(n_interactions: int, n_actors: int, n_steps: int) -> None:
    if n_interactions < _MIN_INTERACTIONS or n_actors < _MIN_POINTS:
        raise DataError(
            f"Learning needs at least {_MIN_INTERACTIONS} interactions among three actors or more."
        )
    require(
        n_actors * n_steps <= _MAX_OPINIONS,
        f"Actors times steps may be at most {_MAX_OPINIONS:,}. Ask for fewer with "
        f"{option('steps')}.",
    )


def _count_actions(table: Table, step: Array, actor: Array) -> tuple[pd.DataFrame, pd.Index]:
    kind, kinds = number_ids(read_ids(table, "actions", "action"))
    count = read_counts(table, "actions")
    if len(kinds) < _MIN_POINTS:
        raise DataError(
            "Actions place actors only if there are at least three kinds. Leave them out."
        )
    rows = pd.DataFrame({"step": step, "actor": actor, "kind": kind, "count": count})
    return rows.groupby(["step", "actor", "kind"], as_index=False).sum(), kinds


def _activity(totals: Array) -> Array:
    """How busy each one is by nature: its total, if those vary more than opinions explain."""
    # One is added throughout, so that nobody's activity is 0.
    typical = np.median(totals) + 1
    has_busy_top = np.quantile(totals, _TOP_QUANTILE) > _MAX_TOP_RATIO * typical
    has_busy_one = totals.max() > _MAX_BUSIEST_RATIO * typical
    if not (has_busy_top or has_busy_one):
        return np.ones(len(totals), np.float32)
    smoothed = totals + 1
    return (smoothed / smoothed.mean()).astype(np.float32)
