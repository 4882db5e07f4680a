import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin import InputError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The faults are POSIX signals")
MINE = "mine edges.csv --max-size 3 --out out --min-support"


def contents():
    return {path.name: path.read_bytes() for path in Path("out").iterdir() if path.is_file()}


@pytest.fixture
def earlier(cli):
    pd.DataFrame({"source": range(30), "target": np.arange(30) ** 2 % 7}).to_csv(
        "edges.csv", index=False
    )
    assert cli(MINE, 1, "--images").status == 0
    return contents()


def run_with(fault, *more):
    script = (
        f"import os, resource, signal, sys, pathlib\n{fault}\nfrom rowkin.cli import main\nmain()"
    )
    return subprocess.Popen(
        [sys.executable, "-c", script, *MINE.split(), *more],
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
    )


def finished(child):
    error = child.communicate()[1]
    assert "Traceback" not in error
    return child.returncode


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)", -9),
        ("os.fsync = lambda _: signal.raise_signal(signal.SIGINT)", 130),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (2_000, 2_000))", 1),
    ],
    ids=["kill", "Ctrl-C", "full disk"],
)
def test_a_fault_while_writing_leaves_the_earlier_output(earlier, cli, fault, status):
    assert finished(run_with(fault, "5")) == status
    assert contents() == earlier
    assert cli(MINE, 5).status == 0
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "patterns.csv",
        "report.html",
        "results.json",
    ]


def test_ctrl_c_while_files_move_finishes_the_move(earlier, results):
    fault = (
        "replace, calls = pathlib.Path.replace, []\n"
        "def interrupted(*paths):\n    calls.append(0)\n    if len(calls) == 2: raise "
        "KeyboardInterrupt\n    return replace(*paths)\n"
        "pathlib.Path.replace = interrupted"
    )
    assert finished(run_with(fault, "5")) == 130
    assert results("out")["min_support"] == 5
    assert not set(contents().values()) & set(earlier.values())


def test_two_runs_at_once_leave_one_whole_result(earlier, results):
    assert list(map(finished, [run_with("", least) for least in ("2", "9")])) == [0, 0]
    assert len(pd.read_csv("out/patterns.csv")) == len(results("out")["patterns"])
    assert f"a support of {results('out')['min_support']} " in Path("out/report.html").read_text()


def test_an_unwritable_folder_is_found_before_any_work(earlier, cli, monkeypatch):
    monkeypatch.setattr(rowkin, "mine", pytest.fail)
    ran = cli("mine edges.csv --min-support 1 --out edges.csv/out")
    assert (ran.status, "Cannot write" in ran.err) == (2, True)


def test_a_users_own_file_is_not_taken_for_stale_output(cli):
    Path("out").mkdir()
    Path("out/images.csv").write_text("mine")
    Path("edges.csv").write_text("1,2\n2,3\n")
    assert cli(MINE, 1).status == 0
    assert Path("out/images.csv").read_text() == "mine"


def test_nothing_touches_the_network(cli, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", pytest.fail)
    assert cli("demo clinical").status == 0


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: rowkin.fit(pd.DataFrame(np.zeros((12, 10_001))), "0"), "limit is 10,000"),
        (
            lambda: rowkin.fit(
                pd.DataFrame({"x": 1, "y": np.arange(505) % 101}), "y", task="classification"
            ),
            "limit is 100",
        ),
        (lambda: rowkin.mine([(1, 2)], min_support=1, max_size=13), "from 1 to 12"),
        (
            lambda: rowkin.mine(
                [(n, n + 1, n) for n in range(300)], min_support=1, edge_label=True
            ),
            "limit is 200",
        ),
        (lambda: rowkin.itemsets([list(range(40))] * 3, min_support=1), "Over 1,000,000"),
        (
            lambda: rowkin.links([(n, n + 1) for n in range(60_000)], top=1_000),
            "at most 50,000,000",
        ),
        (lambda: rowkin.simulate("opinions", actors=10**7), "over 50,000,000"),
        (
            lambda: rowkin.learn(
                "opinions",
                pd.DataFrame({"time": range(30_000), "source": range(30_000), "target": -1}),
                steps=1_000,
            ),
            "at most 20,000,000",
        ),
    ],
)
def test_input_past_a_limit_is_refused(work, message):
    with pytest.raises(InputError, match=message):
        work()


def test_columns_may_have_any_name_that_rowkin_or_pandas_uses(random, tmp_path):
    names = ["self", "index", "value", "factor", "low", "base", "prediction", "exposure", "level"]
    table = pd.DataFrame(random.normal(size=(500, len(names))).round(1), columns=names)
    table["y"] = random.poisson(np.exp(table.sum(axis=1) / 3))
    table.loc[::7, "self"] = -999
    plain = table.rename(columns=lambda name: f"{name}_")
    found = []
    for each, target in ((table, "y"), (plain, "y_")):
        study = rowkin.fit(each, target, task="count", models="glm,tables", seeds=1)
        why = study.explain(each[:20])
        for result in (study, why, rowkin.audit(each, target, task="count")):
            rowkin.write(result, tmp_path / type(result).__name__)
        alone = rowkin.models.GLMRegressor().fit(each.iloc[:, :-1], each[target])
        tariff = pd.read_csv(tmp_path / "Study" / "rating_tables.csv")["factor"]
        found.append(
            [*why.contributions.to_numpy().ravel(), *alone.predict(each.iloc[:, :-1]), *tariff]
        )
    assert found[0] == pytest.approx(found[1])
