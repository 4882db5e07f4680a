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
    check: FitCheck

    @property
    def doubts(self) -> list[str]:
        """The reason, if any, not to take the parameters for those of influence."""
        test = self.influence
        if test.obstacle:
            return ["Influence could not be tested"]
        if not test.found:
            return ["Influence was not told from fixed opinions, drift or outside sources"]
        if test.share.high < _MIN_SHARE:
            return ["Much of the movement that the fit puts down to meetings has another cause"]
        return []


def weigh_evidence(
    log: OpinionLog, values: Values, observed: Values, random: np.random.Generator
) -> Evidence:
    """`values` are the fit's, and `observed` is as for `OpinionModel`."""
    announce("Testing influence")
    readings = take_readings(log, values, observed)
    influence = assess_influence(_meetings(log), readings, _rule(values))
    announce("Checking the fit")
    return Evidence(influence, check_opinions(log, values, observed, readings, random))


def _meetings(log: OpinionLog) -> Meetings:
    rows = log.interactions[log.interactions["count"] > 0]
    return Meetings(*(rows[name].to_numpy() for name in ("step", "source", "target", "count")))


def _rule(values: Values) -> Rule:
    # A logged meeting had an effect, so its distance need only tell which.
    midpoint = float(values["acceptance"] + values["contrast"]) / 2
    return Rule(midpoint, midpoint, float(values["attraction"]), float(values["repulsion"]))
