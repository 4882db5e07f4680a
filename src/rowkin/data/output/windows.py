"""The rules of Windows for files, where they are stricter than those of other systems."""

import ctypes
import ntpath
import shutil
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rowkin.errors import OptionError

IS_WINDOWS = sys.platform == "win32"
# MAX_PATH, less its closing null.
_LONGEST_PATH = 259
# A file is first written in the workspace's folders, and may later be kept under a longer name.
_WORKING_ROOM = len("\\.rowkin-writing\\displaced\\") + len("model.rowkin.fingerprints")
# A virus scanner or an indexer opens each new file, and lets go within a second or two.
_WAITS_SECONDS = (0.05, 0.1, 0.2, 0.4, 0.8)


def check_name(target: Path) -> None:
    """Refuse a path that Windows would reject, or take for a device or a file's hidden stream."""
    if not IS_WINDOWS:
        return
    if ntpath.isreserved(target):
        raise OptionError(
            f'Windows does not allow the name {target}. Leave out < > : " | ? *, a dot or a space '
            "at the end, and the names of devices, such as CON, AUX and NUL."
        )
    length = len(str(target.absolute())) + _WORKING_ROOM
    if length > _LONGEST_PATH and not _allows_long_paths():
        raise OptionError(
            f"The path of {target} is {length - _LONGEST_PATH} characters too long for Windows. "
            "Write in a folder nearer the top of the drive, or turn on long paths."
        )


def _allows_long_paths() -> bool:
    if sys.platform != "win32":
        return True
    # It returns a single byte, and the rest of the register is not cleared.
    return bool(ctypes.windll.ntdll.RtlAreLongPathsEnabled() & 0xFF)


def move(source: Path, destination: Path) -> None:
    """Rename over any file in the way. Windows moves no open file, nor a folder that holds one."""
    for wait in _WAITS_SECONDS if IS_WINDOWS else ():
        with suppress(PermissionError):
            source.replace(destination)
            return
        time.sleep(wait)
    source.replace(destination)


def remove_folder(folder: Path) -> None:
    """Remove what can be removed. Windows deletes no file while it is marked as read-only."""
    shutil.rmtree(folder, onexc=_remove_read_only)


def _remove_read_only(remove: Callable[..., object], path: str, error: BaseException) -> None:
    if IS_WINDOWS and isinstance(error, PermissionError):
        with suppress(OSError):
            Path(path).chmod(stat.S_IRWXU)
            remove(path)
