import hashlib
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from rowkin.runtime.parallel import clustered, parallel_map

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C is sent as a POSIX signal")
# The promise is a second, but a busy machine must not fail the test. The work takes far longer.
PATIENCE = 5

STUCK = """
import hashlib, sys, time, rowkin
from rowkin.cli import main

def in_compiled_code():
    hashlib.pbkdf2_hmac("sha256", b"", b"", 10**9)

def swallowing_the_interrupt():
    while True:
        try:
            time.sleep(60)
        except KeyboardInterrupt:
            pass

def in_python():
    time.sleep(60)

def fit(*arguments, **options):
    print(flush=True)
    {}()

rowkin.fit = fit
main()
"""


@pytest.mark.parametrize("stuck", ["in_compiled_code", "swallowing_the_interrupt", "in_python"])
def test_ctrl_c_ends_the_command_and_says_so_once(tmp_path, stuck):
    arguments = ["fit", "a.csv", "--target", "y", "--out", "out"]
    with subprocess.Popen(
        [sys.executable, "-c", STUCK.format(stuck), *arguments],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as child:
        child.stdout.readline()
        time.sleep(0.1)
        child.send_signal(signal.SIGINT)
        try:
            error = child.communicate(timeout=PATIENCE)[1]
        finally:
            child.kill()
    assert child.returncode == 130
    assert error == "rowkin: Interrupted. No output was left half written.\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("jobs", "inner_jobs"), [(1, 1), (2, 1), (1, 2)])
def test_ctrl_c_stops_the_tasks_that_are_running(jobs, inner_jobs):
    started = threading.Barrier(
        jobs * inner_jobs, action=lambda: os.kill(os.getpid(), signal.SIGINT)
    )
    stopped = threading.Semaphore(0)

    def work(_):
        try:
            started.wait()
            for _ in range(6_000):
                time.sleep(0.01)
        finally:
            stopped.release()

    def outer(_):
        parallel_map(work, range(4), jobs=inner_jobs)

    with pytest.raises(KeyboardInterrupt):
        parallel_map(outer, range(4), jobs=jobs, stage="Fitting")
    assert all(stopped.acquire(timeout=PATIENCE) for _ in range(started.parties))
    assert not stopped.acquire(timeout=0.1)


def test_ctrl_c_is_heard_while_the_only_job_is_in_compiled_code():
    returned = threading.Event()

    def work(_):
        threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            hashlib.pbkdf2_hmac("sha256", b"", b"", 2 * 10**6)
        finally:
            returned.set()

    with pytest.raises(KeyboardInterrupt):
        parallel_map(work, [0], jobs=1, stage="Fitting")
    assert not returned.is_set()
    returned.wait(PATIENCE)


def test_an_interrupted_task_finishes_its_import_first(tmp_path, monkeypatch):
    (tmp_path / "slow_library.py").write_text(
        "import os, signal, time\n"
        "os.kill(os.getpid(), signal.SIGINT)\n"
        "for _ in range(50):\n"
        "    time.sleep(0.01)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    stopped = threading.Event()

    def work(_):
        try:
            import slow_library  # noqa: F401

            for _ in range(6_000):
                time.sleep(0.01)
        finally:
            stopped.set()

    with pytest.raises(KeyboardInterrupt):
        parallel_map(work, [0], jobs=1, stage="Fitting")
    assert stopped.wait(PATIENCE)
    assert sys.modules.pop("slow_library", None)


def test_ctrl_c_that_lands_in_a_finaliser_is_not_lost():
    class Garbage:
        def __del__(self):
            raise KeyboardInterrupt

    @clustered
    def fit():
        Garbage()
        for _ in range(PATIENCE * 100):
            time.sleep(0.01)

    hook = sys.unraisablehook
    with pytest.raises(KeyboardInterrupt):
        fit()
    assert sys.unraisablehook is hook
