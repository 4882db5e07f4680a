import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin import DataError
from rowkin.network.links.history import History
from rowkin.network.links.splits import do_links_recur, holdout_split, training_splits


def messages(random, n_people=120, n_events=2_400):
    """Everyone writes mostly to one partner, and takes a new one twice."""
    time = np.arange(n_events)
    partners = random.integers(0, n_people, (3, n_people))
    source = random.integers(0, n_people, n_events)
    stray = random.integers(0, n_people, n_events)
    target = np.where(random.random(n_events) < 0.7, partners[time * 3 // n_events, source], stray)
    return pd.DataFrame({"source": source, "target": target, "time": time}), partners


def test_training_and_testing_look_only_forward(random):
    events, _ = messages(random)
    graph = rowkin.read_graph(events.assign(time=events["time"] // 7), time="time", directed=True)
    holdout = holdout_split(graph, 0, do_links_recur=True)
    splits = [make() for make in training_splits(holdout.seen, 0, do_links_recur=True)]
    assert len(splits) == 10
    for split in [holdout, *splits]:
        cut = len(split.seen.log)
        assert split.seen.log.times.max() < graph.log.times[cut]
        assert (split.second == graph.log.target[cut : cut + len(split)]).all()
    assert max(len(split.seen.log) + len(split) for split in splits) == len(holdout.seen.log)


def test_rules_match_a_hand_count():
    events = [("a", "b", 1), ("b", "a", 2), ("a", "b", 3), ("b", "c", 4)]
    graph = rowkin.read_graph(events, time=3, directed=True)
    rules = History(graph, horizon=4).rules(graph.locate(["a", "c"]), graph.locate(["b", "b"]))
    # The half-life is one event, and the two are 3.5 and 1.5 events old.
    assert_allclose(rules["recency"], [2**-3.5 + 2**-1.5, 0], rtol=1e-6)
    assert rules["frequency"].tolist() == [2, 0]
    assert do_links_recur(graph)
    assert not do_links_recur(graph.of_log(graph.log.take(slice(1, None))))


def test_the_command_predicts_present_partners_and_not_former_ones(random, cli, results):
    events, partners = messages(random)
    events.to_csv("log", index=False)
    pairs = pd.DataFrame({"source": np.tile(np.arange(120), 2), "target": partners[[0, 2]].ravel()})
    pairs.to_csv("pairs", index=False)
    assert cli("links log --time time --directed --pairs pairs --top 1 --out out").status == 0
    former, present = np.split(pd.read_csv("out/scores.csv")["score"].to_numpy(), 2)
    assert (present > former).mean() > 0.9
    top = pd.read_csv("out/top.csv")
    assert (top["target"] == partners[2, top["source"]]).mean() > 0.75
    assert top["reason"].str.contains("past events").mean() > 0.5
    found = results("out")
    assert found["has_repeats"]
    # Partners are drawn at random, so there is nothing to know but who repeats.
    assert not found["beats_rewiring"]
    assert found["scores"]["mrr_hard"]["low"] > found["measures"]["jaccard"]["mrr_hard"]["high"]


def test_a_log_of_newcomers_only_is_refused_with_the_remedy():
    events = [(node, node // 2, node) for node in range(1, 200)]
    with pytest.raises(DataError, match="Leave out `time`"):
        rowkin.links(events, time=3)
