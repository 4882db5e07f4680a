"""Each summary's last line is run as printed, on files that are awkward to name or to read."""

import shlex
from pathlib import Path

import pandas as pd
import pytest

from rowkin.cli.app import app
from rowkin.cli.next_steps import STEPS
from rowkin.data.example_book import motor_book
from rowkin.data.examples import cohort, community, workplace
from rowkin.reporting.page import Page
from rowkin.reporting.report import Report

TABLE = "'ward & co.csv' --skip 1"


@pytest.fixture
def follow(cli, monkeypatch):
    """Run a line and then so many next steps. Give the words of each step, and of one more."""
    # Reports are most of each command's time, and play no part here.
    blank = Report(Page("", [], [], []), "")
    monkeypatch.setattr("rowkin.reporting.folders.report", lambda result, command: blank)

    def run(line, steps=1):
        words, suggested = shlex.split(line), []
        for _ in range(steps + 1):
            ran = cli("", *words)
            assert ran.status == 0, (words, ran.err)
            program, *words = shlex.split(ran.out.splitlines()[-1])
            assert program == "rowkin"
            suggested.append(words)
        return suggested

    return run


def write_with_title(frame, name):
    Path(name).write_text("Exported, in full, on, a, day, in, May\n" + frame.to_csv(index=False))


@pytest.fixture
def wards(cli, patients):
    write_with_title(patients.rename(columns={"outcome": "the outcome"}), "ward & co.csv")
    return f"{TABLE} --target 'the outcome'"


def test_every_command_has_a_next_step():
    assert {name for name in app if not name.startswith("-")} - {"demo"} == set(STEPS)


def test_a_study_leads_to_its_reasons_and_predictions(follow, wards):
    explain, predict, _ = follow(f"fit {wards} --models glm --out 'my study'", steps=2)
    assert explain[:3] == ["explain", "my study/model.rowkin", "ward & co.csv"]
    assert len(pd.read_csv(predict[-1])) == 400
    assert follow("fit --config 'my study/study.toml' --out again")[0][3:5] == ["--skip", "1"]

    scoring = f"evaluate again/model.rowkin {TABLE} --all-rows --use glm --recalibrate intercept"
    assert follow(f"{scoring} --out moved")[0][1] == "moved/recalibrated.rowkin"
    Path("model.html").write_text("mine")
    follow("export again/model.rowkin --out model.sql")
    assert Path("model.html").read_text() == "mine"


def test_a_look_at_a_table_leads_to_a_fit_that_asks_nothing(follow, wards):
    cohort(400).to_csv("cohort.csv", index=False)
    for line, expected in [
        ("audit cohort.csv --target status", "--drop years"),
        (f"select {wards} --k 2 --method f", "--select 2 --select-by f"),
        (f"sweep {wards} --model glm --option penalty --values 1,1e6", "--set glm.penalty=1.0"),
    ]:
        (words,) = follow(f"{line} --out looked", steps=0)
        assert expected in shlex.join(words)
        follow(shlex.join(words) + " --models glm" * ("--models" not in words), steps=0)


def test_a_premium_leads_through_a_review(follow):
    policies, claims = motor_book(1_000)
    policies.loc[3, "years"] = None
    write_with_title(policies, "ward & co.csv")
    claims.to_csv("claims.csv", index=False)
    line = f"premium {TABLE} claims.csv --id policy_id --amount cost --exposure years --time year"
    steps = follow(f"{line} --bad-rows drop --effort quick --out rates", steps=4)
    assert [words[0] for words in steps[:4]] == ["revise", "impact", "predict", "explain"]


def test_a_graph_is_read_the_same_way_at_each_step(follow):
    _, edges = community(120)
    both_ways = pd.concat([edges, edges[:9].set_axis(["target", "source"], axis=1)])
    both_ways = both_ways.set_axis(["caller", "callee"], axis=1)
    both_ways.insert(0, "minutes", 2)
    both_ways.to_csv("calls.csv", index=False)
    motifs, larger = follow("centrality calls.csv --directed --weight minutes --out central")
    assert "--directed --ends caller,callee --size 4" in shlex.join(larger)
    assert "--directed --ends caller,callee" in shlex.join(motifs)
    follow("links calls.csv --directed --weight minutes --classifier glm --out links")


def test_mining_leads_deeper(follow, wards):
    staff, colleagues = workplace(30)
    staff.to_csv("staff.csv", index=False)
    colleagues.to_csv("edges.csv", index=False)
    line = "mine edges.csv --nodes staff.csv --id person --label role --min-support 20 --max-size 2"
    follow(f"{line} --out patterns", steps=3)
    assert Path("patterns/images.csv").exists()
    assert "0.1" in follow(f"itemsets {TABLE} --min-support 80 --out sets")[0]


def test_a_simulation_leads_to_learning_under_its_own_settings(follow):
    learn, _ = follow("simulate schelling --size 15 --radius 2 --out run")
    assert learn[:5] == ["learn", "schelling", "run/grids.csv", "--radius", "2"]
    for model in ("opinions --steps 3", "housing --steps 3 --incomes 10 --incomes 20 --incomes 30"):
        (words,) = follow(f"simulate {model} --out run", steps=0)
        app.parse_args(words, exit_on_error=False)
        assert all(Path(word).exists() for word in words if word.endswith(".csv"))


def test_a_simulated_survey_and_its_network_are_passed_on(follow):
    Path("ties.csv").write_text(
        "source,target\n" + "".join(f"{each},{(each + 1) % 30}\n" for each in range(30))
    )
    line = "simulate opinions --steps 3 --waves 3 --edges ties.csv --undirected --out run"
    (words,) = follow(line, steps=0)
    assert {"run/survey.csv", "ties.csv", "--undirected"} <= set(words)
    assert "--actions" not in words
