import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rowkin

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
