"""The rules of Windows for files, imitated wherever the tests run."""

import os
import stat
import sys
from pathlib import Path

import pytest

from rowkin import OptionError
from rowkin.data.output import check_folder, staged, windows
from rowkin.data.output.locking import make_shared_folder
from rowkin.spelling import for_shell


@pytest.fixture(autouse=True)
def on_windows(monkeypatch):
    monkeypatch.setattr(windows, "IS_WINDOWS", True)
    monkeypatch.setattr("rowkin.data.output.moving.IS_WINDOWS", True)
    monkeypatch.setattr(windows, "_WAITS_SECONDS", (0, 0))
    monkeypatch.setattr(windows, "_allows_long_paths", lambda: False)


def write(folder, text):
    with staged(folder) as staging:
        for name in ("a.csv", "b.csv"):
            (staging / name).write_text(text)


def contents(folder):
    return [path.read_text() for path in sorted(folder.glob("*.csv"))]


@pytest.mark.parametrize("name", ["run 12:30", "what?", "aux", "Con.2024", "final.", "a|b"])
def test_a_name_that_windows_forbids_is_refused_before_the_work(name, tmp_path):
    with pytest.raises(OptionError, match="Windows does not allow the name"):
        check_folder(tmp_path / name)


def test_a_path_is_refused_if_its_files_could_not_be_staged(tmp_path, monkeypatch):
    deep = tmp_path / ("a" * (230 - len(str(tmp_path))))
    with pytest.raises(OptionError, match="too long for Windows"):
        check_folder(deep)
    check_folder(tmp_path / "auxiliary 2024.1")
    monkeypatch.setattr(windows, "_allows_long_paths", lambda: True)
    check_folder(deep)


def test_files_that_a_scanner_holds_for_a_moment_are_still_moved_in(tmp_path, monkeypatch):
    write(tmp_path, "old")
    replace = Path.replace
    refused = set()

    def refuse_once(source, destination):
        if source not in refused:
            refused.add(source)
            raise PermissionError(13, "Access is denied")
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", refuse_once)
    write(tmp_path, "new")
    assert contents(tmp_path) == ["new", "new"]


def test_a_file_that_stays_open_leaves_the_folder_as_it_was(tmp_path, monkeypatch):
    write(tmp_path, "old")
    replace = Path.replace

    def refuse_open_file(source, destination):
        if tmp_path / "b.csv" in (source, destination):
            raise PermissionError(13, "It is being used by another process")
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", refuse_open_file)
    with pytest.raises(PermissionError, match=r"b\.csv.*If it is open in a program, close it"):
        write(tmp_path, "new")
    assert contents(tmp_path) == ["old", "old"]


def test_a_read_only_file_that_was_replaced_leaves_nothing_behind(tmp_path, monkeypatch):
    write(tmp_path, "old")
    (tmp_path / "a.csv").chmod(stat.S_IRUSR)
    unlink = os.unlink

    def refuse_read_only(path, **where):
        if not os.stat(path, **where).st_mode & stat.S_IWUSR:  # noqa: PTH116
            raise PermissionError(13, "Access is denied")
        unlink(path, **where)

    monkeypatch.setattr(os, "unlink", refuse_read_only)
    write(tmp_path, "new")
    assert not (tmp_path / ".rowkin-writing").exists()


def test_a_working_folder_does_not_inherit_the_read_only_mark(tmp_path, monkeypatch):
    inner = tmp_path / "inner"
    inner.mkdir()
    # Windows makes a folder inside a read-only one, where others would refuse.
    monkeypatch.setattr(Path, "mkdir", lambda path: None)
    tmp_path.chmod(0o555)
    make_shared_folder(inner)
    tmp_path.chmod(0o755)
    assert inner.stat().st_mode & stat.S_IWUSR


def test_a_command_is_quoted_for_the_shell_of_windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert for_shell(["fit", r"data\a.csv", "net pay"]) == r'fit data\a.csv "net pay"'
