"""The arrays of a table's parts, as one process keeps them: a shelf for each part."""

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from rowkin.runtime.scratch import Place, Scratch, narrowed

_numbers = count()


class Key(NamedTuple):
    """Names an array on every shelf. The arrays of one `scope` are given up together."""

    scope: int
    name: int | str


def new_number() -> int:
    """One that no other scope or key of this process has."""
    return next(_numbers)


class Shelf:
    """The arrays of one part, in memory."""

    def __init__(self, number: int = 0) -> None:
        self.number = number
        self._arrays: dict[Key, np.ndarray] = {}

    def __getitem__(self, key: Key) -> np.ndarray:
        return self._arrays[key]

    def as_kept(self, key: Key) -> np.ndarray:
        """The same numbers, in whichever type they are kept."""
        return self._arrays[key]

    def keep(self, key: Key, array: np.ndarray) -> None:
        """For an array that will only be read."""
        self._arrays[key] = array

    def keep_changing(self, key: Key, array: np.ndarray) -> None:
        """For one that will be changed in place, or replaced by another of its shape."""
        self._arrays[key] = array


class _DiskShelf(Shelf):
    """What changes stays in memory while the store has room, and all else goes to disk."""

    def __init__(self, number: int, store: Store) -> None:
        super().__init__(number)
        self._store = store
        self._places: dict[Key, tuple[Place, np.dtype[Any]]] = {}

    def __getitem__(self, key: Key) -> np.ndarray:
        array = self.as_kept(key)
        return array if key in self._arrays else array.astype(self._places[key][1], copy=False)

    def as_kept(self, key: Key) -> np.ndarray:
        if key in self._arrays:
            return self._arrays[key]
        return self._store.scratch(key.scope).mapped(self._places[key][0])

    def keep(self, key: Key, array: np.ndarray) -> None:
        self._places[key] = self._store.scratch(key.scope).put(narrowed(array)), array.dtype

    def keep_changing(self, key: Key, array: np.ndarray) -> None:
        if key in self._arrays or key in self._places:
            self[key][...] = array
        elif self._store.reserve(key.scope, array.nbytes):
            self._arrays[key] = array
        else:
            self._places[key] = self._store.scratch(key.scope).put(array), array.dtype

    def release(self, scope: int) -> None:
        self._arrays = {key: each for key, each in self._arrays.items() if key.scope != scope}
        self._places = {key: each for key, each in self._places.items() if key.scope != scope}

    def packed(self) -> Packed:
        return {
            key: (np.array(self._store.scratch(key.scope).mapped(place)), dtype)
            for key, (place, dtype) in self._places.items()
        }

    def unpack(self, packed: Packed) -> None:
        for key, (array, dtype) in packed.items():
            self._places[key] = self._store.scratch(key.scope).put(array), dtype


# What a shelf has on disk, to send to another process: each array, and the type to read it as.
type Packed = dict[Key, tuple[np.ndarray, np.dtype[Any]]]
type Step = Callable[[Shelf], Any]


class Store:
    """Some shelves, whose changing arrays may take `most_bytes` of memory in all."""

    def __init__(self, most_bytes: float) -> None:
        self.shelves: dict[int, _DiskShelf] = {}
        self._most_bytes = most_bytes
        self._bytes_by_scope: dict[int, int] = {}
        self._files: dict[int, Scratch] = {}
        self._lock = threading.Lock()

    @property
    def scopes(self) -> set[int]:
        return {*self._files, *self._bytes_by_scope}

    def new_shelf(self, number: int) -> _DiskShelf:
        self.shelves[number] = _DiskShelf(number, self)
        return self.shelves[number]

    def scratch(self, scope: int) -> Scratch:
        with self._lock:
            if scope not in self._files:
                self._files[scope] = Scratch()
            return self._files[scope]

    def reserve(self, scope: int, n_bytes: int) -> bool:
        with self._lock:
            has_room = sum(self._bytes_by_scope.values()) + n_bytes <= self._most_bytes
            if has_room:
                self._bytes_by_scope[scope] = self._bytes_by_scope.get(scope, 0) + n_bytes
            return has_room

    def visit(
        self, numbers: Iterable[int], steps: Sequence[Step], question: Step, *, is_summed: bool
    ) -> list[Any]:
        """On each shelf in turn, take the steps and ask the question. List the answers or sum."""

        def answer(number: int) -> Any:
            for step in steps:
                step(self.shelves[number])
            return question(self.shelves[number])

        answers = map(answer, numbers)
        return [reduce(added, answers)] if is_summed else list(answers)

    def release(self, scope: int) -> None:
        for shelf in self.shelves.values():
            shelf.release(scope)
        self._bytes_by_scope.pop(scope, None)
        if file := self._files.pop(scope, None):
            file.close()

    def close(self) -> None:
        for scope in self.scopes:
            self.release(scope)


def added(first: Any, second: Any) -> Any:
    """The sum of two answers. Tuples and lists are added item by item, and None adds nothing.

    >>> added((1, [2, 3]), (10, [20, 30]))
    (11, [22, 33])
    """
    if first is None or second is None:
        return second if first is None else first
    if not isinstance(first, tuple | list):
        return first + second
    sums = [added(*pair) for pair in zip(first, second, strict=True)]
    return getattr(first, "_make", type(first))(sums)
