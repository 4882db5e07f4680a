"""The check of fit of opinions: the fitted model, run again from its first opinions.

A replica has as many meetings, actions and answers in each step as the log, since the likelihood
takes those numbers as given. Its opinions are seen as the log's are, through readings.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rowkin.dynamics.fit_check import Curves, FitCheck, affordable_simulations, check_fit
from rowkin.dynamics.model import Values
from rowkin.dynamics.opinions.curves import Pairs, Panel, log_curves
from rowkin.dynamics.opinions.log import OpinionLog
from rowkin.dynamics.opinions.readings import (
    Readings,
    combine,
    fitted_choices,
    read_answers,
)
from rowkin.dynamics.opinions.simulator import interact
from rowkin.records import Array

# In meetings and readings over all the simulations.
_BUDGET = 50_000
# Where hardly any pair would be logged, a replica makes do with fewer meetings.
_MAX_ATTEMPTS_A_MEETING = 100
_MIN_ATTEMPTS = 200
# Where a move shows at once, who is logged depends on it. So pairs are drawn afresh this often.
_SEQUENTIAL_BATCHES = 4
# Beyond this, a row's count is a weight more than a number of meetings.
_MAX_MEAN_COUNT = 4
# An actor's places in the urn that pairs are drawn from, if its activity is the mean one.
_MEAN_TICKETS = 32


def check_opinions(
    log: OpinionLog,
    values: Values,
    observed: Values,
    readings: Readings,
    random: np.random.Generator,
) -> FitCheck | None:
    """`observed` is as for `OpinionModel`."""
    panel = Panel.sample(readings, len(log.kinds), random)
    replicator = _Replicator(log, values, observed, panel, random)
    shown = Readings(*map(panel.select, readings))
    size = len(log.interactions) + shown.opinions.size
    runs = [replicator.replicate() for _ in range(affordable_simulations(size, _BUDGET))]
    return check_fit(log_curves(replicator.meetings, shown, panel), runs)


@dataclass(frozen=True)
class _Replicator:
    log: OpinionLog
    values: Values
    observed: Values
    panel: Panel
    random: np.random.Generator

    def replicate(self) -> Curves:
        is_sequential = self.log.is_sequential and bool(self.values["immediacy"][0] > 0.5)
        n_batches = _SEQUENTIAL_BATCHES if is_sequential else 1
        opinions = np.asarray(self.values["opinions"], float)
        history, meetings = [opinions], []
        for real in self.meetings:
            batches = []
            for batch in range(n_batches):
                pairs = self._meet(opinions, (len(real.source) + batch) // n_batches)
                source, target = pairs[:, None].astype(np.int32)
                opinions = interact(
                    opinions,
                    source,
                    target,
                    **self._rule,
                    mutual=self.log.mutual,
                    sequential=is_sequential,
                )[0][-1]
                batches.append(pairs)
            history.append(opinions)
            meetings.append(Pairs(*np.hstack(batches)))
        return log_curves(meetings, self._read(self.panel.select(np.array(history))), self.panel)

    @cached_property
    def meetings(self) -> list[Pairs]:
        """The log's own, by step."""
        columns = self.observed["source"], self.observed["target"], self._whole_counts
        by_step = zip(*columns, strict=True)
        return [Pairs(source.repeat(n), target.repeat(n)) for source, target, n in by_step]

    @cached_property
    def _whole_counts(self) -> Array:
        """How many meetings stand for each row, whose count may be a fraction or very large."""
        counts = self.observed["count"]
        unit = max(counts[counts > 0].mean() / _MAX_MEAN_COUNT, 1)
        return np.ceil(counts / unit).astype(int)

    @cached_property
    def _rule(self) -> dict[str, float]:
        """The rates are those of one of the meetings that stand for the rows."""
        weight = float(self.observed["count"].sum() / self._whole_counts.sum())
        acceptance = float(self.values["acceptance"])
        # Where the two thresholds have crossed, attraction comes first, as in the model.
        contrast = max(float(self.values["contrast"]), acceptance)
        rates = {name: weight * float(self.values[name]) for name in ("attraction", "repulsion")}
        return {"acceptance": acceptance, "contrast": contrast, **rates}

    def _meet(self, opinions: Array, n_meetings: int) -> Array:
        """Draw pairs until so many are logged. The two rows are the sources and the targets."""
        found = [np.zeros((2, 0), int)]
        n_found = n_attempts = 0
        while n_found < n_meetings and n_attempts < _MAX_ATTEMPTS_A_MEETING * n_meetings:
            size = max(2 * n_meetings, n_attempts, _MIN_ATTEMPTS)
            source, target = self._draw_pairs(size)
            is_logged = self._is_logged(np.abs(opinions[source] - opinions[target]))
            is_logged &= source != target
            found.append(np.array([source[is_logged], target[is_logged]]))
            n_found += int(is_logged.sum())
            n_attempts += size
        return np.hstack(found)[:, :n_meetings]

    def _is_logged(self, distance: Array) -> Array:
        if not self.log.logs_all:
            return (distance < self._rule["acceptance"]) | (distance > self._rule["contrast"])
        log_chance = -float(self.values["homophily"][0]) * distance
        return self.random.random(len(distance)) < np.exp(log_chance - log_chance.max())

    def _draw_pairs(self, n_pairs: int) -> Pairs:
        if ties := self.log.ties:
            chosen = np.searchsorted(self._tie_shares, self.random.random(n_pairs))
            return Pairs(ties.source[chosen], ties.target[chosen])
        return Pairs(*(urn[self.random.integers(len(urn), size=n_pairs)] for urn in self._urns))

    @cached_property
    def _activities(self) -> list[Array]:
        return [self.observed[f"{role}_activity"][0].astype(float) for role in Pairs._fields]

    @cached_property
    def _urns(self) -> list[Array]:
        """For sources and for targets, each actor in proportion to its activity."""
        tickets = (np.ceil(_MEAN_TICKETS * activity).astype(int) for activity in self._activities)
        return [np.arange(len(each)).repeat(each) for each in tickets]

    @cached_property
    def _tie_shares(self) -> Array:
        """The running total of the ties' chances of being drawn."""
        assert self.log.ties
        as_source, as_target = self._activities
        total = np.cumsum(as_source[self.log.ties.source] * as_target[self.log.ties.target])
        return total / total[-1]

    def _read(self, opinions: Array) -> Readings:
        """`opinions` are those of the panel."""
        parts = []
        if self.log.has_actions:
            choices = fitted_choices(self.values, self.observed)
            probabilities = np.exp(choices.log_probabilities(opinions.ravel()))
            counts = self.random.multinomial(self._n_actions.ravel(), probabilities)
            parts.append(Readings(*(each.reshape(opinions.shape) for each in choices.read(counts))))
        if survey := self.log.survey:
            cells = np.arange(opinions.size).repeat(self._n_answers.ravel())
            answers = survey.draw(opinions.ravel()[cells], self.values, self.random)
            parts.append(read_answers(answers, cells, opinions.shape, survey, self.values))
        return combine(parts, opinions.shape)

    @cached_property
    def _n_actions(self) -> Array:
        # Nobody acts at the last time, which is the end of the log.
        counts = np.pad(self.observed["actions_by_actor"], ((0, 1), (0, 0)))
        return np.ceil(self.panel.select(counts)).astype(int)

    @cached_property
    def _n_answers(self) -> Array:
        assert self.log.survey
        answers = self.log.survey.answers
        counts = np.zeros((len(self.log.time_steps) + 1, len(self.log.actors)), int)
        np.add.at(counts, (answers["step"], answers["actor"]), 1)
        return self.panel.select(counts)
