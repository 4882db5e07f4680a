"""The parts of a table, kept by the workers of a cluster. Only questions and totals travel.

The client keeps the parts as they were read on its own disk, and a log of the steps taken since.
A lost worker's lanes are sent to another, which takes those steps again.
"""

import pickle
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import cloudpickle
import distributed

from rowkin.errors import ClusterError
from rowkin.runtime import limits
from rowkin.runtime.cluster import Cluster, sending_data
from rowkin.runtime.holder import Holder
from rowkin.runtime.parallel import parallel_map
from rowkin.runtime.progress import announce
from rowkin.runtime.shelves import Step, Store

_POLL_SECONDS = 0.5
# Dask spills from three fifths of a worker's memory, and the libraries and a pass take about this.
_SHARE_OF_WORKER_MEMORY = 0.5
_BYTES_RESERVED = 5e8
# A lane that has been lost with so many workers is what ends them.
_MOST_LOSSES = 4
_MOST_SECONDS_PAUSED = 60
_SECONDS_BETWEEN_LEASE_CHECKS = 5

# On a worker, by the name that its lease gives each. As a task's own result, a store would be
# pickled whenever Dask tried to spill it.
_leased: dict[str, Store] = {}


class _WorkerLostError(Exception):
    """A worker has gone, or has started again without its parts."""


class _Logged(NamedTuple):
    serial: int
    scope: int
    step: bytes


@dataclass
class _Lane:
    """Its `worker` has taken every step below the serial number `n_taken`."""

    numbers: list[int]
    worker: str | None = None
    n_taken: int = 0
    n_losses: int = 0


class _Request(NamedTuple):
    """One pass, for one worker. Each of its lanes comes with its `n_taken`."""

    lanes: list[tuple[list[int], int]]
    log: list[_Logged]
    question: bytes
    is_summed: bool
    scopes: set[int]


class ClusterHolder(Holder):
    def __init__(self, store: Store, cluster: Cluster) -> None:
        super().__init__(store, jobs=1)
        self._cluster = cluster
        self._lanes = [_Lane(numbers) for numbers in self.lanes]
        # For each worker, the future of its lease.
        self._leases: dict[str, Any] = {}
        self._log: list[_Logged] = []
        self._serials = count()
        self._released: set[int] = set()

    def defer(self, scope: int, step: Step) -> None:
        self._log.append(_Logged(next(self._serials), scope, cloudpickle.dumps(step)))

    def release(self, scope: int) -> None:
        self._log = [each for each in self._log if each.scope != scope]
        self._released.add(scope)

    def close(self) -> None:
        super().close()
        if self._cluster.client.status == "running":
            for worker, lease in self._leases.items():
                # A worker that cannot be reached has nothing left to give up.
                with suppress(_WorkerLostError, ClusterError):
                    self._result(self._submit(worker, _give_up, lease), worker)
        self._leases = {}

    def _visit(self, indices: Sequence[int], question: Step, *, is_summed: bool) -> list[list[Any]]:
        pickled = cloudpickle.dumps(question)
        n_steps = self._log[-1].serial + 1 if self._log else 0
        answers: dict[int, list[Any]] = {}
        while left := [index for index in indices if index not in answers]:
            self._place_lanes()
            by_worker: dict[str, list[int]] = {}
            for index in left:
                by_worker.setdefault(str(self._lanes[index].worker), []).append(index)
            futures = {
                worker: self._start(worker, own, pickled, is_summed=is_summed)
                for worker, own in by_worker.items()
            }
            for worker, own in by_worker.items():
                try:
                    found = pickle.loads(self._result(futures[worker], worker))
                except _WorkerLostError:
                    self._forget(worker)
                    continue
                answers.update(zip(own, found, strict=True))
                for index in own:
                    self._lanes[index].n_taken = max(n_steps, self._lanes[index].n_taken)
        return [answers[index] for index in indices]

    def _start(self, worker: str, indices: list[int], question: bytes, *, is_summed: bool) -> Any:
        lanes = [(self._lanes[each].numbers, self._lanes[each].n_taken) for each in indices]
        first = min(n_taken for _, n_taken in lanes)
        log = [each for each in self._log if each.serial >= first]
        request = pickle.dumps(_Request(lanes, log, question, is_summed, self._released))
        return self._submit(worker, _answer, self._leases[worker], request)

    def _place_lanes(self) -> None:
        """Send each lane that no worker has to the one with the fewest for its threads."""
        while homeless := [lane for lane in self._lanes if lane.worker is None]:
            announce("Sending parts to workers", len(self._lanes) - len(homeless), len(self._lanes))
            self._cluster.check()
            threads = self._cluster.client.nthreads()
            if not threads:
                time.sleep(_POLL_SECONDS)
                continue
            load = Counter(lane.worker for lane in self._lanes)
            worker = min(sorted(threads), key=lambda each: (load[each] + 1) / threads[each])
            try:
                self._send(homeless[0], worker)
            except _WorkerLostError:
                self._forget(worker)

    def _send(self, lane: _Lane, worker: str) -> None:
        lane.worker, lane.n_taken = worker, 0
        if worker not in self._leases:
            self._leases[worker] = self._submit(worker, _lease_store, uuid.uuid4().hex)
        for number in lane.numbers:
            packed = pickle.dumps(self.store.shelves[number].packed())
            sent = self._submit(worker, _take_shelf, self._leases[worker], number, packed)
            self._result(sent, worker)

    def _forget(self, worker: str) -> None:
        self._leases.pop(worker, None)
        for lane in self._lanes:
            if lane.worker == worker:
                lane.worker = None
                lane.n_losses += 1
                if lane.n_losses >= _MOST_LOSSES:
                    raise ClusterError(
                        f"The same parts were lost with {_MOST_LOSSES} workers in turn, most "
                        "likely for want of memory. Give each worker 1 GB or more"
                    )

    def _submit(self, worker: str, function: Callable[..., Any], *arguments: Any) -> Any:
        with sending_data():
            return self._cluster.client.submit(function, *arguments, workers=[worker], pure=False)

    def _result(self, future: Any, worker: str) -> Any:
        """Dask would wait for ever for a worker that has gone, or that it has paused."""
        last_running = time.monotonic()
        while True:
            try:
                return future.result(timeout=_POLL_SECONDS)
            except TimeoutError:
                self._cluster.check()
            except (distributed.KilledWorker, distributed.CancelledError) as error:
                self._cluster.check()
                raise _WorkerLostError from error
            described = self._cluster.workers().get(worker)
            if described is None:
                future.cancel()
                raise _WorkerLostError
            if described["status"] != "paused":
                last_running = time.monotonic()
            elif time.monotonic() - last_running > _MOST_SECONDS_PAUSED:
                raise ClusterError(
                    f"Dask has paused the worker at {worker} for want of memory. Give each worker "
                    "1 GB or more"
                )


def _lease_store(name: str) -> str:
    """The store lasts as long as this task is wanted, and so not beyond a client that is killed."""
    worker = distributed.get_worker()
    key = worker.get_current_task()
    limit = worker.memory_manager.memory_limit or limits.free_bytes()
    _leased[name] = Store(_SHARE_OF_WORKER_MEMORY * limit - _BYTES_RESERVED)

    def watch() -> None:
        while name in _leased and key in worker.state.tasks:
            time.sleep(_SECONDS_BETWEEN_LEASE_CHECKS)
        _give_up(name)

    threading.Thread(target=watch, daemon=True).start()
    return name


def _give_up(name: str) -> None:
    if store := _leased.pop(name, None):
        store.close()


def _take_shelf(name: str, number: int, packed: bytes) -> None:
    _leased[name].new_shelf(number).unpack(pickle.loads(packed))


def _answer(name: str, pickled: bytes) -> bytes:
    request: _Request = pickle.loads(pickled)
    store = _leased.get(name)
    if store is None or any(numbers[0] not in store.shelves for numbers, _ in request.lanes):
        raise _WorkerLostError
    for scope in store.scopes & request.scopes:
        store.release(scope)
    steps = [(each.serial, pickle.loads(each.step)) for each in request.log]
    question = pickle.loads(request.question)

    def visit(lane: tuple[list[int], int]) -> list[Any]:
        numbers, n_taken = lane
        untaken = [step for serial, step in steps if serial >= n_taken]
        return store.visit(numbers, untaken, question, is_summed=request.is_summed)

    threads = distributed.get_worker().state.nthreads
    return cloudpickle.dumps(parallel_map(visit, request.lanes, jobs=threads))
