"""What a container or a batch scheduler allows this process. psutil sees only the whole machine."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_MEMBERSHIP = Path("/proc/self/cgroup")
_CONTROL_GROUPS = Path("/sys/fs/cgroup")
# The limit, the usage, and the part of the usage that is a cache of files, under cgroups 2 and 1.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ("active_file", "inactive_file")),
    (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
)
# The cores that Slurm, PBS and Grid Engine grant. A site need not enforce them.
_CORE_VARIABLES = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NCPUS", "NSLOTS")
# Slurm states memory in these.
_MEBIBYTE = 2**20


def allowed_cores() -> int:
    """The cores that this process may keep busy."""
    granted = [_whole_number(name) for name in _CORE_VARIABLES]
    return min([os.process_cpu_count() or 1, *_quotas(), *filter(None, granted)])


def free_bytes() -> int:
    """The memory that this process could still take."""
    left = [psutil.virtual_memory().available, *_left_in_groups(), *_left_to_process()]
    return max(min(left), 0)


def _groups(controller: str) -> Iterator[Path]:
    """The control groups of this process and all their parents, since any of them may bind.

    In a container the deeper folders may be absent, with its own group mounted as the top one.
    """
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text(encoding="utf-8").splitlines():
            _, controllers, name = line.split(":", 2)
            # Version 2 has one tree for every controller, and names none.
            if not controllers or controller in controllers.split(","):
                group = PurePosixPath(name.lstrip("/"))
                for folder in (group, *group.parents):
                    yield _CONTROL_GROUPS / controllers / folder


def _quotas() -> Iterator[int]:
    """Each quota of processor time, in cores. No quota is written as "max", or as -1."""
    for group in _groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = (int(word) for name in names for word in _words(group / name))
                if quota > 0:
                    yield math.ceil(quota / period)


def _left_in_groups() -> Iterator[int]:
    """What each limit leaves, after all the processes under it. Cached files give way."""
    for group in _groups("memory"):
        for limit_file, usage_file, cache_keys in _MEMORY_FILES:
            with suppress(OSError, ValueError):
                limit = int(*_words(group / limit_file))
                usage = int(*_words(group / usage_file))
                words = _words(group / "memory.stat")
                statistics = dict(zip(words[::2], words[1::2], strict=True))
                cached = sum(int(statistics.get(key, 0)) for key in cache_keys)
                yield limit - (usage - cached)


def _left_to_process() -> Iterator[int]:
    """What is left of Slurm's grant, and under `ulimit -v`, which Grid Engine and LSF set."""
    process = psutil.Process()
    held = process.memory_info()
    for_each_core = _whole_number("SLURM_MEM_PER_CPU") * _whole_number("SLURM_CPUS_ON_NODE")
    if granted := _whole_number("SLURM_MEM_PER_NODE") or for_each_core:
        yield granted * _MEBIBYTE - held.rss
    if psutil.LINUX:
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            yield address_space - held.vms


def _words(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").split()


def _whole_number(variable: str) -> int:
    """The value of an environment variable, or 0 where it states none."""
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else 0
