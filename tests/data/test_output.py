import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin.data.output import check_folder, staged

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The faults are POSIX signals")
MINE = "mine edges.csv --undirected --max-size 3 --out out --min-support"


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
        ".rowkin-files.json",
        "patterns.csv",
        "report.html",
        "results.json",
    ]


def test_ctrl_c_while_files_move_finishes_the_move(earlier, results):
    fault = (
        "replace, calls = pathlib.Path.replace, []\n"
        "def interrupted(*paths):\n    calls.append(0)\n    if len(calls) == 3: raise "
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


@pytest.mark.parametrize("has_links", [True, False], ids=["hard links", "no hard links"])
@pytest.mark.parametrize("name", ["images.csv", "report.html", ".rowkin-files.json"])
def test_a_file_that_is_held_open_undoes_every_move(earlier, cli, monkeypatch, name, has_links):
    Path("out/patterns.csv").write_text("edited")
    before = contents()
    replace = Path.replace

    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    def replace_unless_open(*paths):
        return refuse() if Path("out", name) in paths else replace(*paths)

    monkeypatch.setattr(Path, "replace", replace_unless_open)
    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    ran = cli(MINE, 5)
    assert ran.status == 1
    assert f"Cannot replace out/{name}" in ran.err
    assert "Earlier output is unchanged" in ran.err
    assert contents() == before
    assert {path.name for path in Path("out").iterdir()} == before.keys()


def test_a_failure_after_the_move_does_not_say_that_nothing_changed(earlier, cli, monkeypatch):
    def fail(_page):
        raise BrokenPipeError(errno.EPIPE, "Broken pipe")

    monkeypatch.setattr("rowkin.cli.terminal._show_page", fail)
    ran = cli(MINE, 5)
    assert ran.status == 1
    assert "unchanged" not in ran.err


class Killed(BaseException):
    """Nothing catches this, so nothing is undone."""


def write_files(folder, **texts):
    with staged(folder) as staging:
        for name, text in texts.items():
            (staging / name).write_text(text)


# The first move only marks the new files as complete.
@pytest.mark.parametrize("moves", range(1, 6))
def test_a_move_that_was_killed_is_finished_and_loses_no_edit(tmp_path, monkeypatch, moves):
    write_files(tmp_path, a="old", b="old", c="old")
    (tmp_path / "b").write_text("edited")
    replace = Path.replace
    allowed = iter(range(moves))

    def replace_until_killed(*paths):
        if next(allowed, None) is None:
            raise Killed
        return replace(*paths)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_until_killed)
        with pytest.raises(Killed):
            write_files(tmp_path, a="new", b="new")
    check_folder(tmp_path)
    found = {path.name: path.read_text() for path in tmp_path.glob("[!.]*")}
    assert found == {"a": "new", "b": "new", "b.kept": "edited"}
    assert not (tmp_path / ".rowkin-writing").exists()


TAKE_TURNS = """
import sys, time
from rowkin.data.output import staged
print(flush=True)
sys.stdin.read()
for _ in range(30):
    with staged("out") as staging:
        count = staging.folder / "count"
        before = int(count.read_text()) if count.exists() else 0
        time.sleep(0.002)
        (staging / "count").write_text(str(before + 1))
"""


def test_runs_with_different_temporary_folders_take_turns_and_leave_no_lock(tmp_path):
    children = []
    for name in "abc":
        (tmp_path / name).mkdir()
        children.append(
            subprocess.Popen(
                [sys.executable, "-c", TAKE_TURNS],
                cwd=tmp_path,
                env=os.environ | {"TMPDIR": str(tmp_path / name)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        )
    for child in children:
        with child.stdout:
            child.stdout.readline()
    for child in children:
        child.stdin.close()
    assert [child.wait() for child in children] == [0, 0, 0]
    assert (tmp_path / "out/count").read_text() == "90"
    assert {path.name for path in tmp_path.glob("*/*")} == {".rowkin-files.json", "count"}


def test_a_file_system_without_locks_can_still_be_written(tmp_path, monkeypatch):
    import fcntl

    flock = fcntl.flock
    calls = []

    def fail_once(*arguments):
        calls.append(arguments)
        if len(calls) == 1:
            raise OSError(errno.ENOLCK, "No locks available")
        flock(*arguments)

    monkeypatch.setattr(fcntl, "flock", fail_once)
    write_files(tmp_path, a="new")
    assert {path.name for path in tmp_path.iterdir()} == {".rowkin-files.json", "a"}
