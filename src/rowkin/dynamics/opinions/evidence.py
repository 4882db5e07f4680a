"""What a fit of opinions is held against: the rivals of influence, and its own simulations."""

from typing import NamedTuple

import numpy as np

from rowkin.dynamics.fit_check import FitCheck
from rowkin.dynamics.model import Values
from rowkin.dynamics.opinions.influence import InfluenceTest, Meetings, Rule, assess_influence
from rowkin.dynamics.opinions.log import OpinionLog
from rowkin.dynamics.opinions.readings import take_readings
from rowkin.dynamics.opinions.replicas import check_opinions
from rowkin.runtime.progress import announce

# Errors in the readings can cost the share a fifth or so. Below this, more than they are at work.
_MIN_SHARE = 0.7


class Evidence(NamedTuple):
    influence: InfluenceTest
    check: FitCheck | None

    @property
    def doubts(self) -> list[str]:
        """The reason, if any, not to take the parameters for those of influence."""
        test = self.influence
        if test.obstacle:
            return ["Influence could not be tested"]
        if not test.found:
            return ["Influence was not told from fixed opinions, drift or outside sources"]
        if test.is_read_every_step and test.share.high < _MIN_SHARE:
            return ["Much of the movement that the fit puts down to meetings has another cause"]
        return []


def weigh_evidence(
    log: OpinionLog, values: Values, observed: Values, random: np.random.Generator
) -> Evidence:
    """`values` are the fit's, and `observed` is as for `OpinionModel`."""
    announce("Testing influence")
    readings = take_readings(log, values, observed)
    influence = assess_influence(
        _meetings(log), readings, _rule(log, values), is_read_at_start=not log.has_actions
    )
    announce("Checking the fit")
    return Evidence(influence, check_opinions(log, values, observed, readings, random))


def _meetings(log: OpinionLog) -> Meetings:
    rows = log.interactions[log.interactions["count"] > 0]
    meetings = Meetings(*(rows[name].to_numpy() for name in ("step", "source", "target", "count")))
    if not log.mutual:
        return meetings
    mirrored = meetings._replace(source=meetings.target, target=meetings.source)
    return Meetings(*map(np.concatenate, zip(meetings, mirrored, strict=True)))


def _rule(log: OpinionLog, values: Values) -> Rule:
    near, far = float(values["acceptance"]), float(values["contrast"])
    if not log.logs_all:
        # A logged meeting had an effect, so its distance need only tell which.
        near = far = (near + far) / 2
    return Rule(near, far, float(values["attraction"]), float(values["repulsion"]))
