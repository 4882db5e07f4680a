"""Run work on every part of a table, in an order that ignores the threads and the workers.

The parts are cut into lanes. A lane is summed in order by one thread, and then the lanes are.
"""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial, reduce
from typing import Any

from rowkin.runtime.parallel import blocks, parallel_map
from rowkin.runtime.progress import announce
from rowkin.runtime.shelves import Shelf, Step, Store, added

# The most threads that can share a pass. Each lane's total is held until all are in.
_MOST_LANES = 32


class Holder:
    """The parts of a `store`, worked on in this process. Progress is announced as the `stage`."""

    def __init__(self, store: Store, jobs: int | None) -> None:
        self.store = store
        self.stage = "Passes over the parts"
        self._jobs = jobs
        self._n_passes = 0
        self._waiting: list[tuple[int, Step]] = []
        numbers = sorted(store.shelves)
        lane_size = -(-len(numbers) // _MOST_LANES)
        self.lanes = [numbers[each] for each in blocks(len(numbers), lane_size)]

    def begin(self, stage: str) -> None:
        self.stage = stage
        self._n_passes = 0

    def defer(self, scope: int, step: Step) -> None:
        """Change the arrays of a scope, on the next pass, while each part is at hand anyway."""
        self._waiting.append((scope, deepcopy(step)))

    def sum(self, question: Step) -> Any:
        return reduce(added, self._ask(question, is_summed=True))

    def map(self, question: Step) -> list[Any]:
        """The answers in order, but for any that is None."""
        return [each for each in self._ask(question, is_summed=False) if each is not None]

    def ask_one(self, number: int, question: Step) -> Any:
        lane = next(index for index, numbers in enumerate(self.lanes) if number in numbers)
        (answers,) = self._visit([lane], partial(_if_numbered, number, question), is_summed=True)
        return answers[0]

    def release(self, scope: int) -> None:
        self._waiting = [each for each in self._waiting if each[0] != scope]
        self.store.release(scope)

    def close(self) -> None:
        self.store.close()

    def _ask(self, question: Step, *, is_summed: bool) -> list[Any]:
        announce(self.stage, self._n_passes)
        self._n_passes += 1
        by_lane = self._visit(range(len(self.lanes)), question, is_summed=is_summed)
        return [answer for answers in by_lane for answer in answers]

    def _visit(self, indices: Sequence[int], question: Step, *, is_summed: bool) -> list[list[Any]]:
        """The answers of some lanes, once they have taken the steps that wait."""
        if self._waiting and len(indices) < len(self.lanes):
            self.map(lambda _shelf: None)
        steps = [step for _, step in self._waiting]
        self._waiting = []
        visit = partial(self.store.visit, steps=steps, question=question, is_summed=is_summed)
        return parallel_map(visit, [self.lanes[index] for index in indices], jobs=self._jobs)


def _if_numbered(number: int, question: Step, shelf: Shelf) -> Any:
    return question(shelf) if shelf.number == number else None
