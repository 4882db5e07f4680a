import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin import InputError


def test_opinions_signs_and_parameters_are_recovered(trace, truth):
    found = rowkin.learn(
        "opinions", trace["interactions"], actions=trace["actions"], truth=trace["truth_opinions"]
    )
    assert found.figures["truth"]["mean_error"] < 0.06
    assert (found.tables["signs"]["sign"].to_numpy() == trace["truth_signs"]["sign"]).mean() > 0.98
    for name, true in truth.items():
        assert found.parameters[name].determined
        assert found.parameters[name].value == pytest.approx(true, abs=0.06)
    assert found.figures["scenarios"]["no backfire"] < -50
    assert found.figures["held_out"]["activity only"].value > 0


def test_replies_with_dates_names_anchors_and_scores_go_through_the_command(trace, cli, results):
    def dated(table):
        return table.assign(time=pd.Timestamp("2020-01-13") + pd.to_timedelta(table["time"], "D"))

    replies = dated(trace["interactions"]).rename(columns={"source": "target", "target": "source"})
    replies.to_csv("replies.csv", index=False)
    dated(trace["actions"]).assign(
        action=lambda table: "act " + table["action"].astype(str)
    ).to_csv("actions.csv", index=False)
    replies.assign(score=trace["truth_signs"]["sign"]).to_csv("votes.csv", index=False)
    positions = trace["truth_actions"]["position"]
    line = (
        "learn opinions replies.csv --actions actions.csv --influenced source --scores votes.csv "
        "--fix attraction=0.1 --out out --anchor"
    )
    assert (
        "'source' was taken as the one who moves"
        in cli(line, f"act {positions.idxmax()}={positions.max()}").out
    )
    first = pd.read_csv("out/opinions.csv").query("time.str.startswith('2020-01-13')")["opinion"]
    assert np.abs(first.to_numpy() - trace["truth_opinions"]["opinion"][:40]).mean() < 0.08
    assert results("out")["parameters"]["attraction"]["value"] == pytest.approx(0.1)
    assert results("out")["outside_scores"]["high"] < -0.5


def test_random_events_determine_nothing(random):
    log = pd.DataFrame(
        random.integers(0, [10, 30, 30], (700, 3)), columns=["time", "source", "target"]
    )
    actions = pd.DataFrame(
        random.integers(0, [10, 30, 20], (3_000, 3)), columns=["time", "actor", "action"]
    )
    found = rowkin.learn("opinions", log, actions=actions)
    assert not found.parameters["acceptance"].determined
    assert not found.parameters["contrast"].determined


def test_the_published_em_finds_most_signs():
    tables = rowkin.simulate("opinions", seed=1).tables
    found = rowkin.learn("opinions", tables["interactions"], actions=tables["actions"], method="em")
    assert (found.tables["signs"]["sign"].to_numpy() == tables["truth_signs"]["sign"]).mean() > 0.85


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda log: log[:0], {}, "no rows"),
        (lambda log: log.assign(time="soon"), {}, "numbers or dates"),
        (lambda log: log.assign(count=[np.nan] + [1] * (len(log) - 1)), {}, "row 1"),
        (lambda log: log, {"fixed": {"acceptance": 1.5, "contrast": 1}}, "cannot be above"),
        (lambda log: log, {"fixed": {"attraction": 7}}, "must be from"),
    ],
)
def test_bad_logs_and_parameters_are_refused(trace, spoil, options, message):
    with pytest.raises(InputError, match=message):
        rowkin.learn("opinions", spoil(trace["interactions"]), **options)
