"""How much memory is left, so that a job that cannot fit is refused before it starts."""

from contextlib import suppress
from pathlib import Path

import psutil

from rowkin.errors import DataError

# A container's limit, under cgroups 2 and 1. psutil sees only the whole machine.
_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# A job this small is let through, since asking the system would cost more than it could save.
_SMALL_BYTES = 2**26
_GIGABYTE = 1e9


def free_bytes() -> int:
    """The memory that this process could still take, on the machine and in its container."""
    free = psutil.virtual_memory().available
    for path in _LIMITS:
        # The file is absent outside a container, and holds "max" where there is no limit.
        with suppress(OSError, ValueError):
            limit = int(Path(path).read_text())
            free = min(free, limit - psutil.Process().memory_info().rss)
    return free


def require_memory(
    needed: float, job: str, remedy: str = "Take a sample of the rows, or fewer columns."
) -> None:
    """Refuse a `job`, named as the subject of a sentence, that needs more bytes than are free."""
    if needed <= _SMALL_BYTES:
        return
    free = free_bytes()
    if needed > free:
        raise DataError(
            f"{job} needs about {needed / _GIGABYTE:.3g} GB more memory, and "
            f"{free / _GIGABYTE:.3g} GB is free. {remedy}"
        )
