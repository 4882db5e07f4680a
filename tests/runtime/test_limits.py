"""Control groups are imitated by folders, laid out as the kernel's documentation gives them."""

import os
from types import SimpleNamespace

import psutil
import pytest

from rowkin.runtime import limits

GB = 10**9
HELD = GB // 2


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine of 64 cores and 500 GB, and a function that puts this process in its groups."""
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(limits, "_CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=500 * GB))
    held = SimpleNamespace(rss=HELD, vms=2 * GB)
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: held)
    for name in [name for name in os.environ if name.startswith(("SLURM_", "NCPUS", "NSLOTS"))]:
        monkeypatch.delenv(name)

    def join(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return join


def test_a_machine_without_groups_is_used_whole(machine):
    assert (limits.allowed_cores(), limits.free_bytes()) == (64, 500 * GB)


def test_a_group_without_limits_binds_nothing(machine):
    machine("0::/", {"cpu.max": "max 100000", "memory.max": "max"})
    assert (limits.allowed_cores(), limits.free_bytes()) == (64, 500 * GB)


def test_a_container_counts_its_other_processes_but_not_its_cached_files(machine):
    machine(
        "0::/",
        {
            "cpu.max": "250000 100000",
            "memory.max": 8 * GB,
            "memory.current": 7 * GB,
            "memory.stat": f"anon {3 * GB}\nactive_file {GB}\ninactive_file {3 * GB}",
        },
    )
    assert (limits.allowed_cores(), limits.free_bytes()) == (3, 5 * GB)


def test_the_limit_of_a_job_binds_the_steps_inside_it(machine):
    machine(
        "0::/slurm/job_7/step_0",
        {
            "slurm/job_7/step_0/memory.max": "max",
            "slurm/job_7/memory.max": 4 * GB,
            "slurm/job_7/memory.current": GB,
            "slurm/job_7/memory.stat": "inactive_file 0",
            "slurm/cpu.max": "400000 100000",
        },
    )
    assert (limits.allowed_cores(), limits.free_bytes()) == (4, 3 * GB)


@pytest.mark.parametrize(("quota", "cores"), [(50_000, 1), (200_000, 2), (-1, 64)])
def test_the_first_version_with_the_group_mounted_at_the_top(machine, quota, cores):
    machine(
        "5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n1:name=systemd:/docker/abc",
        {
            "cpu,cpuacct/cpu.cfs_quota_us": quota,
            "cpu,cpuacct/cpu.cfs_period_us": 100_000,
            "memory/memory.limit_in_bytes": 2 * GB,
            "memory/memory.usage_in_bytes": 2 * GB,
            "memory/memory.stat": f"total_inactive_file {GB}",
        },
    )
    assert (limits.allowed_cores(), limits.free_bytes()) == (cores, GB)


@pytest.mark.parametrize(
    ("variables", "cores", "free"),
    [
        ({"SLURM_CPUS_PER_TASK": "4", "SLURM_MEM_PER_NODE": "2048"}, 4, 2**31 - HELD),
        ({"SLURM_CPUS_ON_NODE": "2", "SLURM_MEM_PER_CPU": "1024"}, 2, 2**31 - HELD),
        # Slurm's --mem=0 asks for the whole node.
        ({"SLURM_MEM_PER_NODE": "0"}, 64, 500 * GB),
        ({"NSLOTS": "6"}, 6, 500 * GB),
        ({"NCPUS": "many"}, 64, 500 * GB),
    ],
)
def test_a_grant_that_no_group_enforces(machine, monkeypatch, variables, cores, free):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (limits.allowed_cores(), limits.free_bytes()) == (cores, free)


@pytest.mark.skipif(not psutil.LINUX, reason="Only Linux enforces this limit.")
def test_a_limit_on_address_space(machine, monkeypatch):
    monkeypatch.setattr(psutil.Process, "rlimit", lambda *_: (3 * GB, 3 * GB))
    assert limits.free_bytes() == GB
