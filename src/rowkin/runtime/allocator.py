"""Keep glibc from handing back memory that the next part of a table will need again.

Each part's temporaries are freed before the next part's are made. By default glibc returns them to
the system each time, and faulting them in again can take longer than all the arithmetic.
"""

import ctypes
import platform

# The numbers that malloc.h gives to `mallopt`'s parameters.
_M_TRIM_THRESHOLD = -1
_M_TOP_PAD = -2
_M_MMAP_THRESHOLD = -3
_MEBIBYTE = 2**20


def keep_freed_memory() -> None:
    """From now on, each thread's heap may hold on to 128 MiB. Other allocators are left alone."""
    if platform.libc_ver()[0] != "glibc":
        return
    mallopt = ctypes.CDLL(None).mallopt
    # The most that glibc would raise it to by itself.
    mallopt(_M_MMAP_THRESHOLD, 32 * _MEBIBYTE)
    mallopt(_M_TRIM_THRESHOLD, 128 * _MEBIBYTE)
    # A thread's heap grows in pieces of this size, and only this keeps a spare one.
    mallopt(_M_TOP_PAD, 64 * _MEBIBYTE)
