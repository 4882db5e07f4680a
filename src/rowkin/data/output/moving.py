"""Move a complete set of files into a folder: all of them, or none."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rowkin.data.output.destination import other_names
from rowkin.data.output.locking import make_shared_folder
from rowkin.data.output.manifest import (
    MANIFEST,
    RESULTS,
    Manifest,
    digest,
    own_files,
    read_manifest,
)
from rowkin.data.output.windows import IS_WINDOWS, move, remove_folder
from rowkin.runtime.interruption import output_state

# In the workspace: the new files and their manifest, once complete; and the files they displace.
READY = "ready"
_DISPLACED = "displaced"


@dataclass(frozen=True)
class Changes:
    """What a run did in its folder, besides writing its own files.

    Attributes
    ----------
    kept
        The new name of each file of the user's, or edited file, that was in the way or stale.
    diverted
        The name that each output took because an input has its usual one.
    removed
        The unchanged files of earlier runs that were stale.
    """

    kept: dict[str, str] = field(default_factory=dict)
    diverted: dict[str, str] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)

    def notices(self, folder: Path) -> list[str]:
        """A sentence for each file that is not under the name that the user expects."""
        kept = [
            f"{folder / name} may hold your own work, so it was kept as {other}."
            for name, other in self.kept.items()
        ]
        diverted = [
            f"{folder / name} is an input and stays as it is, so the new one is {other}."
            for name, other in self.diverted.items()
        ]
        return kept + diverted


def move_in(workspace: Path, changes: Changes) -> None:
    """Bring the workspace's parent in line with the manifest of the files that are ready.

    All is worked out from the two manifests and the files as they now are, and the new manifest
    moves last. So after a kill at any point, another call finishes the job and loses no edit.
    """
    folder = workspace.parent
    earlier = own_files(folder)
    moves = _Moves(workspace)
    try:
        try:
            _apply(moves, earlier, changes)
        except KeyboardInterrupt:
            # What is left takes an instant, and saves the whole computation.
            _apply(moves, earlier, changes)
            output_state.has_changed = True
            moves.clear_up()
            raise
    except OSError as error:
        moves.undo(error)
        moves.clear_up()
        raise cannot_replace(moves.target, error) from error
    output_state.has_changed = True
    moves.clear_up()


def cannot_replace(target: Path, error: OSError) -> OSError:
    reason = error.strerror or error
    return type(error)(f"Cannot replace {target}: {reason}. If it is open in a program, close it")


def _apply(moves: _Moves, earlier: Manifest, changes: Changes) -> None:
    wanted = read_manifest(moves.ready)
    if wanted is None:
        return
    incoming = {path.name for path in moves.ready.iterdir()} - {MANIFEST}
    stale = earlier.names - wanted.names
    # A reader who sees the new results.json must find the files that it lists.
    for name in sorted(stale | incoming, key=lambda name: (name == RESULTS, name)):
        target = moves.target = moves.folder / name
        if _is_users(target, moves.ready / name, earlier):
            changes.kept[name] = moves.set_aside(name)
        elif name in stale and target.exists():
            moves.remove(name)
            changes.removed.append(name)
        if name in incoming:
            moves.put(name)
    moves.target = moves.folder / MANIFEST
    moves.put(MANIFEST)


def _is_users(target: Path, new: Path, earlier: Manifest) -> bool:
    """Whether anything would be lost with this file."""
    if not os.path.lexists(target) or earlier.is_unchanged(target):
        return False
    return not new.exists() or digest(new) != digest(target)


class _Moves:
    """Renames inside one folder, which can be undone. `target` is the file in hand."""

    def __init__(self, workspace: Path) -> None:
        self.folder = workspace.parent
        self.target = self.folder
        self.ready = workspace / READY
        self._displaced = workspace / _DISPLACED
        self._done: list[tuple[Path, Path]] = []
        remove_folder(self._displaced)
        make_shared_folder(self._displaced)

    def set_aside(self, name: str) -> str:
        """Give a file a name that nothing has, and return that name."""
        free = next(
            other for other in other_names(name, "kept") if not os.path.lexists(self.folder / other)
        )
        self._move(self.folder / name, self.folder / free)
        return free

    def remove(self, name: str) -> None:
        self._move(self.folder / name, self._displaced / name)

    def put(self, name: str) -> None:
        target = self.folder / name
        backup = self._displaced / name
        if not target.exists():
            self._move(self.ready / name, target)
        elif _link(target, backup):
            # With a second link as the backup, a reader never finds the name missing.
            (self.ready / name).replace(target)
            self._done += [(target, backup), (self.ready / name, target)]
        else:
            self.remove(name)
            self._move(self.ready / name, target)

    def undo(self, cause: OSError) -> None:
        try:
            for source, destination in reversed(self._done):
                move(destination, source)
        except OSError as error:
            output_state.has_changed = True
            raise OSError(
                f"{self.folder} is half written ({cause}), and could not be put back ({error}). "
                "Run the command again to mend it"
            ) from error

    def clear_up(self) -> None:
        # Without its manifest, what a kill leaves of the set will never be moved in.
        with suppress(OSError):
            (self.ready / MANIFEST).unlink()
        remove_folder(self.ready)
        remove_folder(self._displaced)

    def _move(self, source: Path, destination: Path) -> None:
        move(source, destination)
        self._done.append((source, destination))


def _link(target: Path, backup: Path) -> bool:
    """Give a file a second name, where the file system can."""
    # Windows could not remove the second name again while the file is open in Excel.
    if IS_WINDOWS:
        return False
    try:
        backup.unlink(missing_ok=True)
        backup.hardlink_to(target)
    except OSError:
        return False
    return True
