"""Make Ctrl-C stop work soon, though Python hears it only between calls into compiled code."""

import _thread
import ctypes
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Long enough for a thread that heard Ctrl-C to unwind, and short enough to feel prompt.
_GRACE_SECONDS = 0.4
_POLL_SECONDS = 0.02
# An import that is cut short leaves a library such as JAX broken for the rest of the session, and
# numba's compiler calls back from C, where an exception is lost. So tasks finish these first.
_LOADERS = ("importlib._bootstrap", "numba.core.dispatcher")


class OutputState:
    """Whether this process is writing output, and whether it has replaced any."""

    def __init__(self) -> None:
        self.has_changed = False
        self._writers: list[int] = []

    @property
    def is_writing(self) -> bool:
        return bool(self._writers)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Inside the block the process is not ended by force, so that it can clear up."""
        self._writers.append(threading.get_ident())
        try:
            yield
        finally:
            self._writers.remove(threading.get_ident())


output_state = OutputState()


class Tasks:
    """The running tasks of one map, so that they can be stopped once nobody waits for them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._threads: set[int] = set()
        self._is_interrupted = False

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Inside the block, `interrupt` reaches this thread."""
        try:
            with self._lock:
                if self._is_interrupted:
                    raise KeyboardInterrupt
                self._threads.add(threading.get_ident())
            yield
        finally:
            with self._lock:
                self._threads.discard(threading.get_ident())

    def interrupt(self) -> None:
        """Raise KeyboardInterrupt in each task, as soon as it next runs a line of Python.

        A flag would need a check in every loop, and those of glum or a user's estimator have none.
        """
        with self._lock:
            self._is_interrupted = True
        threading.Thread(target=self._interrupt_each, daemon=True).start()

    def _interrupt_each(self) -> None:
        due: dict[int, float] = {}
        while self._threads:
            # With the lock held, no thread can leave its task and be interrupted outside it.
            with self._lock:
                for thread in self._threads:
                    if time.monotonic() >= due.get(thread, 0) and not _is_loading_code(thread):
                        _raise_interrupt_in(thread)
                        # A callback may swallow it, so it comes again until the task has ended.
                        due[thread] = time.monotonic() + _GRACE_SECONDS
            time.sleep(_POLL_SECONDS)


def _raise_interrupt_in(thread: int) -> None:
    exception = ctypes.py_object(KeyboardInterrupt)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), exception)


def _is_loading_code(thread: int) -> bool:
    frame = sys._current_frames().get(thread)
    while frame:
        if frame.f_globals.get("__name__") in _LOADERS:
            return True
        frame = frame.f_back
    return False


@contextmanager
def repeating_lost_interrupts() -> Iterator[None]:
    """Inside the block, a Ctrl-C that Python would print and ignore is raised again.

    JAX runs a callback at each garbage collection. That is often the first Python code after a long
    compiled call, so it gets the KeyboardInterrupt, which cannot leave it.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier_hook = sys.unraisablehook

    def hook(lost: sys.UnraisableHookArgs) -> None:
        if lost.exc_type is not KeyboardInterrupt:
            earlier_hook(lost)
        elif threading.current_thread() is threading.main_thread():
            # Raised at once, it would land in this hook and be lost again.
            threading.Timer(_POLL_SECONDS, _thread.interrupt_main).start()

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = earlier_hook


class Watchdog:
    """Calls `overdue` on a thread of its own if the process outlives a Ctrl-C by a moment.

    The main thread may be deep in compiled code, or a library may swallow its KeyboardInterrupt.
    This takes over the process's signal wake-up, so only a program's entry point may start one.
    """

    def __init__(self, overdue: Callable[[], None]) -> None:
        self.has_heard = False
        self._overdue = overdue
        # The C handler writes the signal's number here at once. Windows takes only a socket.
        self._receiver, self._sender = socket.socketpair()
        self._sender.setblocking(False)
        signal.set_wakeup_fd(self._sender.fileno())
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while True:
            if self._receiver.recv(1)[0] != signal.SIGINT:
                continue
            self.has_heard = True
            time.sleep(_GRACE_SECONDS)
            while output_state.is_writing:
                time.sleep(_POLL_SECONDS)
            self._overdue()
