"""Files are written out of sight, and take their places only once all are complete."""

import os
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from rowkin.data.output.destination import (
    PathLike,
    check_destination,
    existing,
    is_input,
    other_names,
    refuse_input,
)
from rowkin.data.output.locking import WORKSPACE, locked_workspace, make_shared_folder
from rowkin.data.output.manifest import (
    MANIFEST,
    MODEL,
    REPORT,
    RESULTS,
    Manifest,
    Run,
    digest,
    own_files,
    read_manifest,
)
from rowkin.data.output.moving import READY, Changes, cannot_replace, move_in
from rowkin.data.output.windows import move, remove_folder
from rowkin.provenance import inputs_of_live_results
from rowkin.runtime.interruption import output_state

_SCRATCH = "scratch"


@dataclass(frozen=True)
class Staging:
    """The files of one run, on their way into `folder`. `changes` is complete once they are in."""

    folder: Path
    scratch: Path
    inputs: list[Path]
    changes: Changes

    def __truediv__(self, name: str) -> Path:
        """Where to write a file that must have this very name."""
        return self.scratch / name

    def add(self, name: str, save: Callable[[Path], None]) -> str:
        """Write a file with `save`, and return its name: another one, if an input has this."""
        path = self / name
        save(path)
        if not is_input(self.folder / name, self.inputs):
            return name
        if digest(path) == digest(self.folder / name):
            path.unlink()
            return name
        free = next(
            other
            for other in other_names(name, "new")
            if not is_input(self.folder / other, self.inputs)
        )
        move(path, self / free)
        self.changes.diverted[name] = free
        return free


def check_folder(folder: PathLike, inputs: Iterable[PathLike | None] = ()) -> Changes:
    """Refuse a folder that cannot be written, and finish the moves of any run killed in it.

    Both come before the work, which may read a file that those moves replace.
    """
    folder = Path(folder).expanduser()
    check_destination([folder / RESULTS, folder / REPORT], inputs)
    changes = Changes()
    if (folder / WORKSPACE / READY).exists():
        with locked_workspace(folder) as workspace:
            _finish_killed_run(workspace, changes)
    return changes


@contextmanager
def staged(
    folder: PathLike, inputs: Iterable[PathLike | None] = (), *, is_example: bool = False
) -> Iterator[Staging]:
    """Gather the files of one run, and move them into `folder` together as the block ends.

    Parameters
    ----------
    folder
        The output folder. Runs that share it take turns.
    inputs
        The files that the run read. They stay as they are, and so do the runs that wrote them.
    is_example
        Whether the files are only the input of a run to come, and so make nothing stale.
    """
    folder = Path(folder).expanduser()
    with _scratch_in(folder) as scratch:
        staging = Staging(folder, scratch, existing(inputs), Changes())
        _finish_killed_run(scratch.parent, staging.changes)
        yield staging
        for path in scratch.iterdir():
            refuse_input(folder / path.name, staging.inputs)
        _next_manifest(staging, is_example).save(scratch)
        _flush_to_disk(scratch)
        move(scratch, scratch.with_name(READY))
        move_in(scratch.parent, staging.changes)


@contextmanager
def replacing(path: PathLike, inputs: Iterable[PathLike | None] | None = None) -> Iterator[Path]:
    """Lend a scratch path that takes the place of a file that the user named, once it is complete.

    `inputs` are refused as that file. A model or a tariff does not know its own, so by default
    they are the tables of every result that is still in memory.
    """
    path = Path(path).expanduser()
    if path.parent.parent.name == WORKSPACE:
        yield path
        return
    if inputs is None:
        inputs = [] if _is_model_file(path) else inputs_of_live_results()
    check_destination([path], inputs)
    with _scratch_in(path.parent) as scratch:
        new = scratch / path.name
        yield new
        _flush_to_disk(scratch)
        try:
            move(new, path)
        except OSError as error:
            raise cannot_replace(path, error) from error
        output_state.has_changed = True
        _hand_over(path, scratch)


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """An empty folder on the same disk as `folder`, so that moving a file in is one rename."""
    folder.mkdir(parents=True, exist_ok=True)
    with output_state.writing(), locked_workspace(folder) as workspace:
        scratch = workspace / _SCRATCH
        remove_folder(scratch)
        try:
            make_shared_folder(scratch)
            yield scratch
        finally:
            remove_folder(scratch)


def _finish_killed_run(workspace: Path, changes: Changes) -> None:
    if (workspace / READY).exists():
        move_in(workspace, changes)


def _next_manifest(staging: Staging, is_example: bool) -> Manifest:
    earlier = own_files(staging.folder)
    run: Run = {path.name: digest(path) for path in sorted(staging.scratch.iterdir())}
    if is_example:
        return Manifest([run, *earlier.without(run).runs])
    read = {name for name in earlier.names if is_input(staging.folder / name, staging.inputs)}
    if MODEL not in run:
        # Only a new model makes the old one stale, with its tariff and its other files.
        read |= earlier.names & {MODEL}
    needed = earlier.still_needed(read, written={*run, *staging.changes.diverted})
    return Manifest([*needed.runs, run])


def _flush_to_disk(scratch: Path) -> None:
    """Or a power cut could leave the new names with empty files behind them."""
    for path in scratch.iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())


def _hand_over(path: Path, scratch: Path) -> None:
    """A file that the user named is theirs, even if a run once wrote one of that name."""
    manifest = read_manifest(path.parent)
    if manifest and path.name in manifest.names and not manifest.is_unchanged(path):
        # If this fails the file counts as edited, which is safe too.
        with suppress(OSError):
            manifest.without([path.name]).save(scratch)
            (scratch / MANIFEST).replace(path.with_name(MANIFEST))


def _is_model_file(path: Path) -> bool:
    """A new model may be saved over one that an explanation, say, was made from."""
    if not path.is_file():
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return "model.json" in archive.namelist()
    except OSError, zipfile.BadZipFile:
        return False
