"""Logs of interactions, actions and answers, in the form that the opinion model takes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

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
from rowkin.data.networks.edge_list import findings_without_weights
from rowkin.data.networks.graphs import Graph
from rowkin.dynamics.opinions.survey import Responses, Survey
from rowkin.dynamics.opinions.ties import Ties, stray_findings, ties_among
from rowkin.errors import DataError, require
from rowkin.findings import Finding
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
    influencing, influenced
        The columns of `table` that have the one who is met, and the one who moves.
    actors, kinds
        The ids of the actors, and of the kinds of action.
    interactions
        Each row's step, source, target and count. The target is the one who moves.
    actions
        The count for each step, actor and kind that occurs.
    order
        The rows of `interactions`, from the earliest to the latest.
    survey, ties
        The actors' answers, and who may meet whom, if these were given.
    mutual, logs_all
        Whether the source moves too, and whether meetings without effect are logged too.
    is_sequential
        Whether a move shows to the later meetings of its own step.
    findings
        What was left out in reading.
    """

    table: Table
    influencing: str
    influenced: str
    time_steps: TimeSteps
    actors: pd.Index
    kinds: pd.Index
    interactions: pd.DataFrame
    actions: pd.DataFrame
    order: Array
    survey: Survey | None = None
    ties: Ties | None = None
    mutual: bool = False
    logs_all: bool = False
    is_sequential: bool = False
    findings: tuple[Finding, ...] = ()

    @property
    def has_actions(self) -> bool:
        return len(self.kinds) > 0

    @property
    def has_readings(self) -> bool:
        """Whether anything but the meetings shows the opinions."""
        return self.has_actions or self.survey is not None

    def swapped(self) -> OpinionLog:
        """The log in which the other party moves."""
        return replace(
            self,
            influencing=self.influenced,
            influenced=self.influencing,
            interactions=self.interactions.rename(columns={"source": "target", "target": "source"}),
        )

    def observed(self, is_scored: Array) -> dict[str, Array]:
        """The arrays that `OpinionModel` describes.

        Only the interactions that are scored count towards the likelihood. All move opinions.
        """
        columns = {name: column.to_numpy() for name, column in self.interactions.items()}
        if self.ties:
            is_scored = is_scored & self.ties.include(columns["source"], columns["target"])
        columns["weight"] = np.where(is_scored, columns["count"], 0)
        in_order = {name: column[self.order] for name, column in columns.items()}
        observed = pad_by_step(in_order.pop("step"), len(self.time_steps), in_order)
        observed |= self._observed_activity(columns)
        if self.has_actions:
            observed |= self._observed_actions()
        if self.survey:
            observed |= self.survey.observed(is_only_reading=not self.has_actions)
        return observed

    def action_counts(self, n_times: int) -> sparse.csr_array:
        """A row for each actor at each time in turn, and a column for each kind of action."""
        actions = self.actions
        n_actors = len(self.actors)
        row = actions["step"] * n_actors + actions["actor"]
        shape = (n_times * n_actors, len(self.kinds))
        return sparse.csr_array((actions["count"], (row, actions["kind"])), shape=shape)

    def by_row(self, padded: Array) -> Array:
        """From a value for each cell of `observed["source"]`, one for each interaction."""
        sizes = np.bincount(self.interactions["step"], minlength=len(self.time_steps))
        values = np.empty(len(self.order))
        values[self.order] = padded[np.arange(padded.shape[1]) < sizes[:, None]]
        return values

    def _observed_activity(self, columns: dict[str, Array]) -> dict[str, Array]:
        n_actors = len(self.actors)
        activities = {}
        for role in ("source", "target"):
            totals = np.bincount(columns[role], columns["weight"], minlength=n_actors)
            if self.ties:
                # To be busy through having many ties is not to be busy by nature.
                degrees = np.bincount(getattr(self.ties, role), minlength=n_actors).clip(min=1)
                totals *= np.median(degrees) / degrees
            activities[f"{role}_activity"] = _activity(totals)
        observed = {name: self._at_every_step(each) for name, each in activities.items()}
        if self.ties:
            n_steps = len(self.time_steps)
            observed |= self.ties.observed(
                **activities, n_meetings=len(self.order), n_steps=n_steps
            )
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
    table: Table,
    action_table: Table | None,
    responses: Responses | None = None,
    *,
    influenced: str | None,
    n_steps: int | None,
) -> OpinionLog:
    source_column, target_column = _source_and_target(table, influenced)
    ids = [read_ids(table, "interactions", name) for name in (source_column, target_column)]
    times = [read_times(table, "interactions")]
    if action_table is not None:
        ids.append(read_ids(action_table, "actions", "actor", "user"))
        times.append(read_times(action_table, "actions"))
    if responses:
        ids.append(responses.ids)
    time_steps = TimeSteps.covering(times, n_steps)
    codes, actors = number_ids(pd.concat(ids))
    source, target, *others = np.split(codes, np.cumsum([len(each) for each in ids[:-1]]))

    # An actor's reply to itself says nothing, but keeps its row so that it gets a sign.
    count = np.where(source == target, 0, read_counts(table, "interactions"))
    interactions = pd.DataFrame(
        {"step": time_steps.locate(times[0]), "source": source, "target": target, "count": count}
    )
    _check_size(int(np.count_nonzero(count)), len(actors), len(time_steps))

    actions = pd.DataFrame()
    kinds = pd.Index([], dtype="str")
    if action_table is not None:
        actions, kinds = _count_actions(action_table, time_steps.locate(times[1]), others[0])
    survey = None
    if responses:
        survey = responses.survey(others[-1], time_steps, met=np.union1d(source, target))
    return OpinionLog(
        table=table,
        influencing=source_column,
        influenced=target_column,
        time_steps=time_steps,
        actors=actors,
        kinds=kinds,
        interactions=interactions,
        actions=actions,
        order=np.argsort(times[0].values, kind="stable"),
        survey=survey,
        findings=survey.findings if survey else (),
    )


def limited_to(log: OpinionLog, graph: Graph) -> OpinionLog:
    """The log, in which only the actors whom the graph links could meet."""
    ties = ties_among(graph, log.actors)
    strays = stray_findings(ties, log.interactions, log.table.cells.index)
    findings = (*log.findings, *findings_without_weights(graph), *strays)
    return replace(log, ties=ties, findings=findings)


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
