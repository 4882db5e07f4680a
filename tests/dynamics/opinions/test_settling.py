"""The logs with actions have the shapes of `trace`, and so share its compilation."""

import networkx
import pytest

import rowkin
from rowkin import OptionError


def test_a_log_of_every_meeting_is_found_out_and_gets_no_false_backfire():
    tables = rowkin.simulate(
        "opinions", acceptance=0.7, contrast=2, logged="all", actors=40, seed=3
    ).tables
    fit = rowkin.learn("opinions", tables["interactions"], actions=tables["actions"], restarts=2)
    signs = fit.tables["signs"]["sign"].to_numpy()
    assert fit.figures["log"].logs_all
    assert fit.figures["log"].is_gapless
    assert fit.figures["log"].logging_lead is None
    assert "no range of distances is missing" in fit.figures["log"].sentences()[1]
    assert not fit.figures["log"].mutual
    assert (signs >= 0).all()
    assert (signs == tables["truth_signs"]["sign"]).mean() > 0.9


def test_a_log_that_runs_the_other_way_is_turned_round_unless_the_user_objects(trace, truth):
    replies = trace["interactions"].rename(columns={"source": "target", "target": "source"})
    fit = rowkin.learn("opinions", replies, actions=trace["actions"], restarts=2)
    assert fit.figures["log"].influenced == "source"
    assert not fit.figures["log"].mutual
    assert fit.parameters["attraction"].value == pytest.approx(truth["attraction"], abs=0.03)

    given = {"influenced": "target", "mutual": False, "logged": "effective"}
    fit = rowkin.learn("opinions", replies, actions=trace["actions"], restarts=1, **given)
    assert fit.figures["log"].influenced == "target"
    assert fit.figures["log"].mover_lead is None
    assert not fit.figures["log"].is_gapless


def test_all_the_kinds_together_go_through_the_commands(cli, results):
    networkx.write_graphml(networkx.random_regular_graph(6, 40, seed=0), "ties.graphml")
    kind = "--edges ties.graphml --mutual --logged all --waves 11 --noise 0.03 --gaps 0.1"
    assert cli(f"simulate opinions {kind} --levels 101 --out run").status == 0
    shown = cli(
        "learn opinions run/interactions.csv --survey run/survey.csv --scale 1,101 "
        "--edges ties.graphml --restarts 2 --out out"
    )
    found = results("out")
    assert "Both parties" in shown.out
    assert found["log"]["logs_all"]
    assert found["parameters"]["attraction"]["value"] == pytest.approx(0.1, abs=0.02)
    assert found["parameters"]["acceptance"]["value"] == pytest.approx(0.6, abs=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"logged": "all"}, "does not show what the meetings did"),
        ({"scale": (1, 7)}, "`scale` needs `survey`"),
        ({"mutual": True, "method": "em"}, "no mutual moves"),
        ({"survey": "waves.csv", "anchors": {"left": -1}}, "which end is which"),
        ({"fixed": {"mutual": 1}}, "kind of log is set"),
    ],
)
def test_options_that_do_not_go_together_are_refused(trace, options, message):
    with pytest.raises(OptionError, match=message):
        rowkin.learn("opinions", trace["interactions"], **options)
