import json
import os
import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pytest

import rowkin
from rowkin.cli.terminal import run_into
from rowkin.data.output import replacing
from rowkin.options.public import public
from rowkin.reporting.page import Page
from rowkin.reporting.report import Report

ALWAYS = {"report.html", "results.json"}
MANIFEST = ".rowkin-files.json"
TARIFF = {"model.rowkin": "model", "rating_tables.csv": "tariff"}


@dataclass
class Text:
    text: str

    def save(self, path):
        with replacing(path) as scratch:
            scratch.write_text(self.text)


@dataclass
class StandIn:
    texts: dict
    read: list = field(default_factory=list)

    def files(self):
        return {name: Text(text) for name, text in self.texts.items()}

    def summary(self):
        return {}

    def inputs(self):
        return self.read


@pytest.fixture
def write(cli, monkeypatch):
    """Write a stand-in result, of the given texts, into the folder `out`."""
    page = Page(title="Stand-in", verdict=["Fine."], findings=[], sections=[])
    monkeypatch.setattr("rowkin.reporting.folders.report", lambda *_, **__: Report(page, "new"))
    Path("out").mkdir()
    return lambda texts, read=(), folder="out": rowkin.write(StandIn(texts, list(read)), folder)


def texts():
    found = {path.name: path for path in Path("out").iterdir()}
    return {name: found[name].read_text() for name in found.keys() - ALWAYS - {MANIFEST}}


def test_unchanged_files_of_any_command_are_replaced_or_removed_and_no_other(write):
    Path("out/notes.txt").write_text("mine")
    write(TARIFF)
    assert write({"model.rowkin": "second"}).changes.removed == ["rating_tables.csv"]
    write({"ranking.csv": "ranks"})
    write({"sweep.csv": "points"})
    assert texts() == {"model.rowkin": "second", "sweep.csv": "points", "notes.txt": "mine"}
    write({"model.rowkin": "third"})
    assert texts() == {"model.rowkin": "third", "notes.txt": "mine"}


def test_a_users_file_in_the_way_is_kept_each_time(write):
    for text, kept in [("first", "a.kept.csv"), ("second", "a.kept-2.csv")]:
        Path("out/a.csv").write_text(text)
        with pytest.warns(UserWarning, match=f"kept as {kept}") as warned:
            assert write({"a.csv": "new"}).changes.kept == {"a.csv": kept}
        assert warned[0].filename == __file__
    assert texts() == {"a.csv": "new", "a.kept.csv": "first", "a.kept-2.csv": "second"}


def test_an_edit_that_keeps_size_and_time_is_set_aside_when_stale(write):
    write(TARIFF)
    tariff = Path("out/rating_tables.csv")
    before = tariff.stat()
    tariff.write_text("TARIFF")
    os.utime(tariff, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.warns(UserWarning, match="rating_tables.kept.csv"):
        write({"model.rowkin": "second"})
    assert texts() == {"model.rowkin": "second", "rating_tables.kept.csv": "TARIFF"}


@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
def test_an_input_stays_under_any_name(write, link):
    write({"predictions.csv": "input"})
    source = Path("out/predictions.csv")
    if link:
        link(Path("link.csv"), source)
        source = Path("link.csv")
    with pytest.warns(UserWarning, match="is an input"):
        written = write({"predictions.csv": "output"}, [source])
    assert written.files == ("predictions.new.csv",)
    assert texts() == {"predictions.csv": "input", "predictions.new.csv": "output"}


def test_an_input_with_the_name_of_the_results_is_refused(write):
    Path("out/results.json").write_text("input")
    with pytest.raises(rowkin.OptionError, match="replace the input"):
        write({}, ["out/results.json"])
    assert [path.read_text() for path in Path("out").iterdir()] == ["input"]


def test_a_run_keeps_the_runs_that_it_builds_on(write):
    write({"policies.csv": "example"})
    write(TARIFF, ["out/policies.csv"])
    write({"contributions.csv": "why"}, ["out/model.rowkin"])
    write({}, ["out/model.rowkin"])
    assert texts() == {"policies.csv": "example", **TARIFF}
    write({"model.rowkin": "second"}, ["out/policies.csv"])
    assert texts() == {"policies.csv": "example", "model.rowkin": "second"}


def test_edited_settings_can_be_run_again_into_their_folder(write, capsys):
    write({"study.toml": "first", **TARIFF})
    settings = Path("out/study.toml")
    settings.write_text("edited")
    for model in ("second", "third"):
        result = StandIn({"study.toml": "as run", "model.rowkin": model})
        run_into(Path("out"), lambda result=result: result, [settings])
        assert texts() == {
            "study.toml": "edited",
            "study.new.toml": "as run",
            "model.rowkin": model,
        }
        assert "the new one is study.new.toml" in capsys.readouterr().out
    write({"study.toml": "edited", "model.rowkin": "fourth"}, [settings])
    write({}, ["out/model.rowkin"])
    assert texts() == {"study.toml": "edited", "model.rowkin": "fourth"}


def test_a_file_that_the_user_named_is_replaced_and_becomes_theirs(write):
    write({"predictions.csv": "of fit", **TARIFF})
    Text("of predict").save("out/predictions.csv")
    write({"model.rowkin": "second"})
    assert texts() == {"predictions.csv": "of predict", "model.rowkin": "second"}


def test_a_manifest_cannot_reach_out_of_its_folder(write):
    write({"a.csv": "same"})
    Path("a.csv").write_text("same")
    manifest = Path("out", MANIFEST)
    manifest.write_text(manifest.read_text().replace("a.csv", "../a.csv"))
    write({})
    assert Path("a.csv").read_text() == "same"


def test_without_its_manifest_a_folder_loses_nothing_and_keeps_nothing_stale(write):
    write(TARIFF)
    Path("out", MANIFEST).unlink()
    results = Path("out/results.json").read_text()
    with pytest.warns(UserWarning, match="kept as"):
        write({"model.rowkin": "second"})
    assert texts() == {
        "model.rowkin": "second",
        "model.kept.rowkin": "model",
        "results.kept.json": results,
        "rating_tables.kept.csv": "tariff",
    }


def write_as_first_release(files):
    """As version 0.1 did: results.json first, and with no hashes."""
    listing = json.dumps({"versions": {"rowkin": "0.1.0"}, "files": list(files)})
    Path("scratch").mkdir()
    for name, text in {"results.json": listing, "report.html": "old", **files}.items():
        Path("scratch", name).write_text(text)
    # It then waited for the disk, for longer than a tick of the file system's clock.
    time.sleep(0.02)
    for path in list(Path("scratch").iterdir()):
        shutil.move(path, "out")


def shift_time(path, seconds):
    os.utime(path, (0, Path(path).stat().st_mtime + seconds))


def test_a_folder_of_the_first_release_is_rowkins_own(write):
    write_as_first_release(TARIFF)
    write({"model.rowkin": "second"})
    assert texts() == {"model.rowkin": "second"}


@pytest.mark.parametrize("seconds", [2, -2])
def test_a_file_of_the_first_release_from_another_time_is_kept(write, seconds):
    write_as_first_release(TARIFF)
    shift_time("out/rating_tables.csv", seconds)
    with pytest.warns(UserWarning, match="rating_tables.kept.csv"):
        write({"model.rowkin": "second"})
    assert texts() == {"model.rowkin": "second", "rating_tables.kept.csv": "tariff"}


def test_a_copy_of_a_folder_of_the_first_release_is_in_doubt(write):
    write_as_first_release(TARIFF)
    for path in Path("out").iterdir():
        path.write_bytes(path.read_bytes())
    with pytest.warns(UserWarning, match="kept as"):
        write({"model.rowkin": "second"})
    assert texts()["rating_tables.kept.csv"] == "tariff"


def test_a_tariff_that_the_first_release_no_longer_lists_is_set_aside(write):
    Path("out/rating_tables.csv").write_text("tariff")
    write_as_first_release({"contributions.csv": "why"})
    with pytest.warns(UserWarning, match="rating_tables.kept.csv"):
        write({"model.rowkin": "second"})
    assert texts() == {"model.rowkin": "second", "rating_tables.kept.csv": "tariff"}


def test_a_tilde_is_the_home_folder(write, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    write({}, folder="~/why").save("~/page.html")
    assert (tmp_path / "home/why/results.json").exists()
    assert (tmp_path / "home/page.html").exists()
    assert not Path("~").exists()


def test_a_result_remembers_what_any_public_call_inside_it_read(write, monkeypatch):
    @public()
    def read(source):
        return Path(source).read_text()

    @public()
    def compute():
        return StandIn({"a.csv": read("out/a.csv").upper()})

    monkeypatch.setattr(StandIn, "__module__", "rowkin.stand_in")
    Path("out/a.csv").write_text("input")
    with pytest.warns(UserWarning, match="is an input"):
        rowkin.write(compute(), "out")
    assert texts() == {"a.csv": "input", "a.new.csv": "INPUT"}


@pytest.fixture
def study(cli, random):
    """Fitted on out/predictions.csv, which is also the name of one of its outputs."""
    table = pd.DataFrame({"x": random.normal(size=200).round(1)})
    table["y"] = (table["x"] + random.normal(size=200)).mask(table.index < 5)
    Path("out").mkdir()
    for path in ("out/predictions.csv", "table.csv"):
        table.to_csv(path, index=False)
    return rowkin.fit("out/predictions.csv", "y", models="tables", seeds=1, jobs=1)


def test_no_way_of_saving_a_study_replaces_its_table(study):
    path = "out/predictions.csv"
    with pytest.warns(UserWarning, match="is an input"):
        report = rowkin.write(study, "out")
    for save in (study.save, study.model.save, study.tariff.save, report.save):
        with pytest.raises(rowkin.OptionError, match="replace the input"):
            save(path)
    assert Path(path).read_bytes() == Path("table.csv").read_bytes()
    assert len(pd.read_csv("out/predictions.new.csv")) == 5


def test_using_a_model_in_its_own_folder_keeps_it_and_its_tariff(study, cli):
    rowkin.write(study, "study")
    names = ["model.rowkin", "predictions.csv", "rating_tables.csv", "rating_tables.xlsx"]
    before = [Path("study", name).read_bytes() for name in names]
    assert cli("evaluate study/model.rowkin table.csv --all-rows --out study").status == 0
    rowkin.write(rowkin.explain(study, pd.read_csv("table.csv")[:5]), "study")
    assert [Path("study", name).read_bytes() for name in names] == before
    why = rowkin.explain("study/model.rowkin", "table.csv")
    study.save("study/model.rowkin")
    assert rowkin.write(why, "study").changes.kept == {}


def test_the_demo_keeps_a_users_file_and_runs_twice(cli, monkeypatch):
    monkeypatch.setattr("rowkin.data.examples.clinic", lambda seed: pd.DataFrame({"seed": [seed]}))
    monkeypatch.setattr(rowkin, "fit", lambda *_, **__: rowkin.itemsets([["a", "b"]] * 3))
    Path("out").mkdir()
    Path("out/patients.csv").write_text("mine")
    assert "kept as patients.kept.csv" in cli("demo clinical --out out").out
    assert cli("demo clinical --out out --seed 1").status == 0
    assert texts().keys() == {"patients.csv", "patients.kept.csv", "itemsets.csv"}
    assert texts()["patients.kept.csv"] == "mine"
