"""Keep the user's warning filters, whatever the libraries do to them on other threads."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

_lock = Lock()
_saved_filters = ExitStack()
_n_open_blocks = 0


@contextmanager
def kept_warning_filters() -> Iterator[None]:
    """Like `warnings.catch_warnings`, but blocks may overlap between threads.

    scikit-learn enters `catch_warnings` in every `fit`. Where two such blocks overlap, the later
    one ends by restoring the temporary filters of the earlier one, which then stay for good.
    Here the first block to begin saves the filters, and the last to end restores them.
    """
    global _n_open_blocks
    with _lock:
        if _n_open_blocks == 0:
            _saved_filters.enter_context(warnings.catch_warnings())
        _n_open_blocks += 1
    try:
        yield
    finally:
        with _lock:
            _n_open_blocks -= 1
            if _n_open_blocks == 0:
                _saved_filters.close()
