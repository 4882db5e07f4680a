"""Progress events. Computing announces them; whoever listens decides how they look."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def announce(stage: str, done: int = 0, total: int = 0) -> None:
    """Tell the listener, if any, that `done` of a stage's `total` steps are finished.

    A `total` of 0 is not known.
    """
    listener = _listener.get()
    if listener:
        listener(stage, done, total)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call `listener(stage, done, total)` for each event inside the block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
