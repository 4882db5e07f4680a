"""Each kind of log, with its true values in place of a fit's."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import rowkin
from rowkin.dynamics.opinions.evidence import weigh_evidence
from rowkin.dynamics.opinions.learning import _read
from rowkin.dynamics.opinions.settings import OpinionFitOptions

RULE = {"acceptance": 0.6, "contrast": 1.2, "attraction": 0.1, "repulsion": 0.1}
RING = nx.circulant_graph(100, [1, 2, 3, 4])


def evidence(settings, random, *, spoil=None, told=None, values=None):
    """`told` replaces the network that the log was simulated on."""
    size = {} if "edges" in settings else {"actors": 100}
    tables = rowkin.simulate("opinions", **RULE, **settings, **size, seed=4).tables
    inputs = {"actions": tables["actions"], "survey": tables["survey"]}
    options = OpinionFitOptions(**inputs, **{"edges": settings.get("edges")} | (told or {}))
    meetings = spoil(tables["interactions"]) if spoil else tables["interactions"]
    is_mutual = settings.get("mutual", False)
    log = replace(
        _read(meetings, options, {}),
        mutual=is_mutual,
        is_sequential=is_mutual,
        logs_all=settings.get("logged") == "all",
    )
    first = tables["truth_opinions"].query("time == 0")
    first = first["opinion"].set_axis(first["actor"].astype(str))
    true = {
        **RULE,
        "opinions": first[log.actors].to_numpy(),
        "width": [0.1],
        "homophily": [0.0],
        "immediacy": [1.0],
        "noise": [0.1],
        "scale_ends": [-1, 1],
    }
    if log.has_actions:
        true["positions"] = tables["truth_actions"]["position"][log.kinds.astype(int)].to_numpy()
    observed = log.observed(np.ones(len(meetings), bool))
    return weigh_evidence(log, true | (values or {}), observed, random)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"logged": "all"},
        {"mutual": True},
        {"edges": RING},
        {"waves": 11, "levels": 11, "gaps": 0.1},
    ],
    ids=lambda settings: next(iter(settings), "plain"),
)
def test_each_kind_of_log_shows_its_influence_and_passes_the_check(settings, random):
    found = evidence(settings, random)
    assert found.influence.found
    assert not found.doubts
    assert not found.check.misfits


def test_meetings_at_the_wrong_times_are_a_doubt(random):
    def shuffle(meetings):
        return meetings.assign(time=random.permutation(meetings["time"]))

    (doubt,) = evidence({}, random, spoil=shuffle).doubts
    assert "not told from" in doubt


def test_rates_that_are_too_high_are_a_doubt_and_fail_the_check(random):
    found = evidence({}, random, values={"attraction": 0.3, "repulsion": 0.3})
    assert found.influence.found
    assert "another cause" in found.doubts[0]
    assert "distance from first opinion" in found.check.misfits


def test_a_network_that_was_left_out_fails_the_check(random):
    found = evidence({"edges": RING}, random, told={"edges": None})
    assert "share of meetings that repeat" in found.check.misfits


def test_two_waves_are_checked_but_not_tested(random):
    found = evidence({"waves": 2, "levels": 11}, random)
    assert found.doubts == ["Influence could not be tested"]
    assert not found.check.misfits
