"""Timing, and the rows of the results table."""

import os
import subprocess
import sys
import tempfile
import time


def timed(work, repeats=1):
    """The least seconds over some repeats, and the last result."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - began)
    return min(seconds), result


def command(*arguments):
    """Run rowkin as a user would. Returns its seconds and its peak memory in GB."""
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-m", "rowkin", *map(str, arguments)], stdout=log, stderr=log
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        if status:
            log.seek(0)
            sys.exit(log.read())
    return time.perf_counter() - began, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def row(measure, ours, peer="", ratio=""):
    print(f"| {measure} | {ours} | {peer} | {ratio} |", flush=True)


def race(measure, ours, peer, theirs):
    row(measure, f"{ours:.3g} s", f"{peer}: {theirs:.3g} s", f"{theirs / ours:.1f} times as fast")
