"""The record of what rowkin wrote in a folder, by which it tells its own files from the user's."""

import hashlib
from collections.abc import Collection
from pathlib import Path

import msgspec

MANIFEST = ".rowkin-files.json"
RESULTS = "results.json"
REPORT = "report.html"
MODEL = "model.rowkin"
FINGERPRINTS_SUFFIX = ".fingerprints"
# It opens the name of each table and figure for a paper.
PAPER_PREFIX = "paper_"

# Version 0.1 listed only its latest run, so these may be left from a fit before that run.
_UNLISTED_IN_OLD_FOLDERS = (MODEL, "rating_tables.csv", "rating_tables.xlsx")
# Writing rarely takes longer, and a person rarely edits sooner. Later files are in doubt.
_OLD_WRITING_SECONDS = 10

# The SHA-256 of each file of one run, as it was written. None where that is not known.
Run = dict[str, str | None]


class Manifest(msgspec.Struct, frozen=True):
    """The runs whose files are in a folder. Each may rest on those before it."""

    runs: list[Run] = []

    @property
    def names(self) -> set[str]:
        return {name for run in self.runs for name in run}

    def is_unchanged(self, path: Path) -> bool:
        """Whether rowkin wrote this file, and nobody has changed it since."""
        recorded = {run.get(path.name) for run in self.runs} - {None}
        return bool(recorded) and digest(path) in recorded

    def without(self, names: Collection[str]) -> Manifest:
        runs = [{name: run[name] for name in run if name not in names} for run in self.runs]
        return Manifest([run for run in runs if run])

    def still_needed(self, read: set[str], written: set[str]) -> Manifest:
        """What is not stale after a run that reads some of these files, and writes others.

        To read a file of an earlier run is to build on that run, so its other files stay too, and
        so do the runs that it rests on: `explain` keeps the tariff beside the model. But a run that
        is partly written over is stale as a whole, except for the files that are read.
        """
        # Every run writes these two, so they say nothing of which run gives way to which.
        earlier = self.without((RESULTS, REPORT))
        is_built_on = False
        needed: list[Run] = []
        for run in reversed(earlier.runs):
            is_superseded = bool(run.keys() & written)
            if run.keys() & read and not is_superseded:
                is_built_on = True
            if is_built_on and not is_superseded:
                needed.insert(0, run)
            elif inputs := {name: run[name] for name in run if name in read}:
                needed.insert(0, inputs)
        return Manifest(needed)

    def save(self, folder: Path) -> None:
        content = msgspec.json.format(msgspec.json.encode(self), indent=1)
        (folder / MANIFEST).write_bytes(content + b"\n")


def digest(path: Path) -> str | None:
    """The SHA-256 of a plain file. None for what rowkin never writes, or cannot read."""
    if path.is_symlink() or not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def read_manifest(folder: Path) -> Manifest | None:
    """None if the folder has no manifest, or a damaged one."""
    try:
        return msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
    except OSError, ValueError, msgspec.DecodeError:
        return None


def own_files(folder: Path) -> Manifest:
    """The files now in a folder that rowkin wrote, by its manifest or else by its results.json."""
    manifest = read_manifest(folder) or _infer_manifest(folder)
    # This also drops any name, such as ../data.csv, that points out of the folder.
    present = {path.name for path in folder.iterdir()} - {MANIFEST}
    return manifest.without(manifest.names - present)


class _Results(msgspec.Struct):
    files: list[str]
    versions: dict[str, str]
    manifest: str | None = None


def _infer_manifest(folder: Path) -> Manifest:
    """For a folder of version 0.1, or one whose manifest was lost. A file in doubt gets no hash."""
    try:
        results = msgspec.json.decode((folder / RESULTS).read_bytes(), type=_Results)
    except OSError, ValueError, msgspec.DecodeError:
        return Manifest()
    if "rowkin" not in results.versions:
        return Manifest()
    latest: Run = dict.fromkeys([RESULTS, REPORT, *results.files])
    if results.manifest:
        return Manifest([latest])
    # Where the report is older than results.json, copying or an edit has spoiled the evidence.
    report = folder / REPORT
    if report.exists() and report.stat().st_mtime >= (folder / RESULTS).stat().st_mtime:
        for path in folder.iterdir():
            if path.name in latest and _was_written_with_results(path):
                latest[path.name] = digest(path)
    unlisted: Run = {name: None for name in _UNLISTED_IN_OLD_FOLDERS if name not in latest}
    return Manifest([latest] if MODEL in latest else [unlisted, latest])


def _was_written_with_results(path: Path) -> bool:
    """Version 0.1 wrote results.json first, then the rest, and then moved them all into place.

    The move set the change time of results.json, so that is when the writing had ended. A copy
    that resets the times gives both the same value, and then they say nothing.
    """
    results = path.with_name(RESULTS).stat()
    if results.st_ctime == results.st_mtime:
        return False
    end = min(results.st_ctime, results.st_mtime + _OLD_WRITING_SECONDS)
    return results.st_mtime <= path.lstat().st_mtime <= end
