"""Arrays kept on disk, in a file that has no name and so outlives no kind of exit."""

import math
import mmap
import tempfile
import threading
import weakref
from typing import Any, NamedTuple

import numpy as np

from rowkin.errors import DataError

_NARROW_TYPES = (np.uint8, np.int16, np.int32, np.float32)
# A type that fails mostly does so within these first values.
_VALUES_PROBED = 64


class Place(NamedTuple):
    """Where an array lies in a scratch file."""

    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Scratch:
    """A growing file in the system's temporary folder. Threads may share it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        # A worker whose client was killed is never told to close it.
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._end = 0

    def put(self, array: np.ndarray) -> Place:
        with self._lock:
            offset = self._end
            n_pages = -(-array.nbytes // mmap.ALLOCATIONGRANULARITY)
            self._end += n_pages * mmap.ALLOCATIONGRANULARITY
            try:
                self._file.seek(offset)
                self._file.write(array.reshape(-1).view(np.uint8).data)
                self._file.flush()
            except OSError as error:
                raise DataError(
                    f"The table's parts could not be written to {tempfile.gettempdir()} "
                    f"({error.strerror}). Make room there, or name another folder in TMPDIR."
                ) from error
        return Place(offset, array.shape, array.dtype)

    def mapped(self, place: Place) -> np.ndarray:
        """The array itself, changes to which are kept. It takes memory only while it is held."""
        n_bytes = math.prod(place.shape) * place.dtype.itemsize
        if not n_bytes:
            return np.empty(place.shape, place.dtype)
        window = mmap.mmap(self._file.fileno(), n_bytes, offset=place.offset)
        return np.frombuffer(window, place.dtype).reshape(place.shape)

    def read(self, place: Place, start: int, stop: int) -> np.ndarray:
        """A copy of a stretch of a flat array."""
        size = place.dtype.itemsize
        with self._lock:
            self._file.seek(place.offset + start * size)
            return np.frombuffer(self._file.read((stop - start) * size), place.dtype)

    def close(self) -> None:
        with self._lock:
            self._file.close()


def narrowed(array: np.ndarray) -> np.ndarray:
    """The same numbers, in the smallest type that holds every one of them exactly.

    >>> [narrowed(np.array(each)).dtype.name for each in ([1.0, 90], [0.5, np.nan], [0.1])]
    ['uint8', 'float32', 'float64']
    """
    for dtype in _NARROW_TYPES:
        is_smaller = np.dtype(dtype).itemsize < array.itemsize
        # Whole numbers stay whole, so that they can still serve as indices.
        is_alike = array.dtype.kind == "f" or np.dtype(dtype).kind != "f"
        if is_smaller and is_alike and _exactly(array[:_VALUES_PROBED], dtype) is not None:
            narrow = _exactly(array, dtype)
            if narrow is not None:
                return narrow
    return array


def _exactly(array: np.ndarray, dtype: type) -> np.ndarray | None:
    with np.errstate(invalid="ignore", over="ignore"):
        narrow: np.ndarray = array.astype(dtype)
    return narrow if np.array_equal(narrow, array, equal_nan=narrow.dtype.kind == "f") else None
