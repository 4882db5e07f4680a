import numpy as np
from numpy.testing import assert_allclose

import rowkin


def test_the_simulator_follows_the_rule(trace):
    opinions = (
        trace["truth_opinions"].pivot(index="time", columns="actor", values="opinion").to_numpy()
    )
    for time, events in trace["truth_signs"].groupby("time"):
        after = opinions[time].copy()
        for _, source, target, sign in events.to_numpy():
            gap = opinions[time, source] - opinions[time, target]
            assert abs(gap) < 0.5 if sign > 0 else abs(gap) > 1
            after[target] = np.clip(after[target] + 0.1 * sign * gap, -1, 1)
        assert_allclose(opinions[time + 1], after)


def test_text_ids_lone_nodes_and_given_opinions_are_accepted():
    found = rowkin.simulate(
        "opinions", edges=[("a", "b"), ("b", "c")], initial={"a": 0.2, "b": 0.0, "lone": -0.5}
    ).tables
    opinions = found["truth_opinions"].pivot(index="time", columns="actor", values="opinion")
    assert opinions["a"][0] == 0.2 > opinions["a"][10]
    assert (opinions["lone"] == -0.5).all()
    assert {frozenset(pair) for pair in found["interactions"][["source", "target"]].to_numpy()} <= {
        frozenset("ab"),
        frozenset("bc"),
    }


def test_mutual_moves_meet_in_the_middle():
    run = rowkin.simulate(
        "opinions", initial=[0.0, 0.4], attraction=0.5, mutual=True, steps=1, attempts=1
    )
    assert run.tables["truth_opinions"]["opinion"].tolist() == [0, 0.4, 0.2, 0.2]


def test_a_run_in_which_no_meeting_has_an_effect_records_none():
    runs = rowkin.simulate("opinions", acceptance=0, contrast=2).runs
    assert runs[["recorded", "negative"]].to_numpy().tolist() == [[0, 0]]
