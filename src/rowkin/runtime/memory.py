"""How much memory is left, so that a job that cannot fit is refused before it starts."""

from contextlib import suppress
from pathlib import Path

import psutil

from rowkin.errors import DataError

# A container's limit, under cgroups 2 and 1. psutil sees only the whole machine.
_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def free_bytes() -> int:
    free = [psutil.virtual_memory().available]
    for path in _LIMITS:
        with suppress(OSError, ValueError):
            free.append(int(Path(path).read_text()) - psutil.Process().memory_info().rss)
    return min(free)


def require_memory(
    needed: float, job: str, remedy: str = "Take a sample of the rows, or fewer columns."
) -> None:
    if needed > 2**26 and needed > (free := free_bytes()):
        raise DataError(
            f"{job} needs about {needed / 1e9:.3g} GB more memory, and {free / 1e9:.3g} GB is "
            f"free. {remedy}"
        )
