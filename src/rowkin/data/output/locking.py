"""Runs that write in one folder take turns, whichever user or machine they belong to."""

import hashlib
import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

WORKSPACE = ".rowkin-writing"
_LOCK = "lock"
_ANYONE_MAY_WRITE = 0o666


@contextmanager
def locked_workspace(folder: Path) -> Iterator[Path]:
    """Lend a hidden folder inside `folder` to one run at a time. It goes if it is left empty."""
    workspace = folder / WORKSPACE
    try:
        with _lock(workspace):
            yield workspace
    finally:
        # It is not empty if the next run has already taken it.
        with suppress(OSError):
            workspace.rmdir()


def make_shared_folder(path: Path) -> None:
    """Whoever may write in the parent must be able to clear up here after a run that was killed."""
    with suppress(FileExistsError):
        path.mkdir()
        with suppress(OSError):
            # Windows marks folders such as Downloads as read-only, and deletes none so marked.
            path.chmod(stat.S_IMODE(path.parent.stat().st_mode) | stat.S_IRWXU)


if sys.platform == "win32":

    @contextmanager
    def _lock(workspace: Path) -> Iterator[None]:
        # Windows deletes no open file, so there filelock can safely remove its own.
        with FileLock(workspace.with_name(f"{WORKSPACE}.{_LOCK}")):
            make_shared_folder(workspace)
            yield

else:
    import fcntl

    @contextmanager
    def _lock(workspace: Path) -> Iterator[None]:
        """filelock would leave its file behind. This one is removed while it is still held."""
        path = workspace / _LOCK
        while True:
            make_shared_folder(workspace)
            with ExitStack() as held:
                try:
                    descriptor = _open_lock(path)
                except FileNotFoundError:
                    if workspace.is_symlink():
                        raise
                    # The run before removed the workspace as it left.
                    continue
                held.callback(os.close, descriptor)
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
                except OSError:
                    held.enter_context(_lock_on_this_machine(workspace))
                # A lock on a file that the run before has since removed would stop nobody.
                if _is_still_at(descriptor, path):
                    held.callback(path.unlink, missing_ok=True)
                    yield
                    return

    def _open_lock(path: Path) -> int:
        # In a folder such as /tmp, Linux refuses O_CREAT on another user's file.
        with suppress(FileNotFoundError):
            return os.open(path, os.O_RDWR | os.O_NOFOLLOW)
        descriptor = os.open(path, os.O_RDWR | os.O_NOFOLLOW | os.O_CREAT, _ANYONE_MAY_WRITE)
        with suppress(OSError):
            os.fchmod(descriptor, _ANYONE_MAY_WRITE)
        return descriptor

    def _is_still_at(descriptor: int, path: Path) -> bool:
        try:
            return os.path.samestat(os.fstat(descriptor), path.stat())
        except OSError:
            return False

    def _lock_on_this_machine(workspace: Path) -> FileLock:
        """The best that can be had on a network file system that is mounted without locks."""
        key = hashlib.sha256(os.fsencode(workspace.resolve())).hexdigest()
        return FileLock(Path(tempfile.gettempdir(), f"rowkin-{key}.lock"), mode=_ANYONE_MAY_WRITE)
