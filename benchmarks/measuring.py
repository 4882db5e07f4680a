"""Timing, and the rows of the results table."""

import subprocess
import sys
import time


def timed(work, repeats=1):
    """The least seconds over some repeats, and the last result."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - began)
    return min(seconds), result


# A child starts with its parent's peak memory, so a small process in between does the measuring.
LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def python(*arguments):
    """Run a new Python. Returns its seconds and its peak memory in GB."""
    line = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    ran = subprocess.run(line, capture_output=True, text=True)
    if ran.returncode:
        sys.exit(ran.stderr)
    seconds, peak = map(float, ran.stdout.split())
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e6)


def command(*arguments):
    """Run rowkin as a user would."""
    return python("-m", "rowkin", *arguments)


def row(measure, ours, peer="", ratio=""):
    print(f"| {measure} | {ours} | {peer} | {ratio} |", flush=True)


def race(measure, ours, peer, theirs):
    row(measure, f"{ours:.3g} s", f"{peer}: {theirs:.3g} s", f"{theirs / ours:.1f} times as fast")
