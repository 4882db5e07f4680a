"""Make Ctrl-C stop work soon, though Python hears it only between calls into compiled code."""

import ctypes
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Long enough for a main thread that heard Ctrl-C to unwind, and short enough to feel prompt.
_GRACE_SECONDS = 0.4
_POLL_SECONDS = 0.02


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
            for thread in self._threads - {threading.get_ident()}:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread), ctypes.py_object(KeyboardInterrupt)
                )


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
