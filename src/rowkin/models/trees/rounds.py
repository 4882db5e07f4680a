"""Many rounds of LightGBM in one call, without the GIL.

On a small table a round takes a tenth of a millisecond. A thread that went back to Python after
each would then wait up to five for the GIL, and so stand still while another runs Python.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba import njit

from rowkin.models.trees.library import lightgbm

# Rows times rounds. It keeps a call within about a second, so that Ctrl-C is heard.
_WORK_A_CALL = 200_000
_UPDATE = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_size_t, ctypes.c_size_t)


def add_rounds(booster: lightgbm.Booster, count: int) -> None:
    """The same as `count` calls of the booster's `update`, under its built-in objective."""
    update = _update_function()
    handle = getattr(booster, "_handle", None)
    most_a_call = _WORK_A_CALL // booster.train_set.num_data()
    while count > 0:
        unattended = min(count - 1, most_a_call)
        if unattended and update and handle:
            count -= _repeat(update, handle.value, unattended)
        # This one also raises any error, and tells the booster that its predictions are stale.
        booster.update()
        count -= 1


@cache
def _update_function() -> Any:
    """That of LightGBM's C interface. None if a release keeps its library under another name."""
    library = getattr(lightgbm.basic, "_LIB", None)
    return library and ctypes.cast(library.LGBM_BoosterUpdateOneIter, _UPDATE)


@njit(cache=True, nogil=True)
def _repeat(update: Any, handle: int, count: int) -> int:
    """Returns how many rounds were added before any that failed."""
    is_tree_empty = np.empty(1, np.int32)
    for done in range(count):
        if update(handle, is_tree_empty.ctypes.data):
            return done
    return count
