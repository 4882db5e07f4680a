"""The one map over threads or a cluster.

Numerical libraries are held to one thread while a task runs: their sums would otherwise be
ordered by the number of cores, and so would the last digits of every result.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import lru_cache, wraps
from threading import Lock
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from threadpoolctl import ThreadpoolController

from rowkin.errors import require
from rowkin.runtime.progress import announce
from rowkin.spelling import option

if TYPE_CHECKING:
    from rowkin.runtime.cluster import Cluster

Item = TypeVar("Item")
Result = TypeVar("Result")

Arguments = ParamSpec("Arguments")

# Many small items are bundled, since a task costs a millisecond on a cluster.
_TASKS_A_WORKER = 64
_POLL_SECONDS = 0.5
_cluster: ContextVar["Cluster | None"] = ContextVar("cluster", default=None)
_lock = Lock()
_holders: list[None] = []
_blas_limit = ExitStack()


def count_jobs(jobs: int | None) -> int:
    """The number of threads to use.

    As in scikit-learn, -1 is every core, -2 is all but one, and so on down to one thread. None is
    every core too.
    """
    if jobs is None:
        return _count_cores()
    require(jobs != 0, f"{option('jobs')} cannot be 0. Leave it out to use every core.")
    if jobs < 0:
        return max(_count_cores() + 1 + jobs, 1)
    return jobs


def _count_cores() -> int:
    """The cores that this process may run on, which a batch system may have limited."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@lru_cache(maxsize=1)
def _libraries(_modules_loaded: int) -> Any:
    # The search is slow, and only an import can change its answer.
    return ThreadpoolController()


@contextmanager
def single_threaded() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread. Blocks may nest, and overlap between threads."""
    libraries = _libraries(len(sys.modules))
    # BLAS has one limit for the process, so the last block to end lifts it.
    with _lock:
        if not _holders:
            _blas_limit.enter_context(libraries.select(user_api="blas").limit(limits=1))
        _holders.append(None)
    try:
        with libraries.select(user_api="openmp").limit(limits=1):
            yield
    finally:
        with _lock:
            _holders.pop()
            if not _holders:
                _blas_limit.close()


@contextmanager
def on_cluster(cluster: Any) -> Iterator[None]:
    """Inside the block, maps that may spread go to this address or dask `Client`, if any."""
    if cluster is None:
        yield
        return
    from rowkin.runtime.cluster import connected

    with connected(cluster) as pool:
        token = _cluster.set(pool)
        try:
            yield
        finally:
            _cluster.reset(token)


def clustered(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run a public function on the cluster that its `cluster` keyword names."""

    @wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with on_cluster(options.pop("cluster", None)):
            return function(*arguments, **options)

    return call


def count_slots(jobs: int | None) -> tuple[int, int]:
    """How many spread tasks can run at once, and the most threads that one of them may use."""
    cluster = _cluster.get()
    return (cluster.threads, 1) if cluster else (count_jobs(jobs), count_jobs(jobs))


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int | None,
    stage: str | None = None,
    spread: bool = False,
    poll: Callable[[], None] | None = None,
) -> list[Result]:
    """Apply `function` to each item, keeping their order. Items start in the order given.

    With `spread`, the work goes to the cluster if there is one. The function then gets copies, so
    it must give all that it does as its result. While waiting, `poll` may raise to end the map.
    """
    items, cluster = list(items), _cluster.get() if spread else None
    workers = min(cluster.threads if cluster else count_jobs(jobs), len(items))
    parts = blocks(len(items), len(items) // (_TASKS_A_WORKER * max(workers, 1)) + 1)

    def run(number: int) -> list[Result]:
        with single_threaded():
            return [function(item) for item in items[parts[number]]]

    def tell(done: int) -> None:
        if stage:
            announce(stage, done, len(items))

    tell(0)
    if workers <= (0 if cluster else 1):
        results: list[Result] = []
        for number in range(len(parts)):
            results += run(number)
            tell(len(results))
        return results
    with (
        cluster.running(run, len(parts))
        if cluster
        else _running(run, len(parts), workers) as futures
    ):
        waiting, done = (
            {future: len(items[part]) for future, part in zip(futures, parts, strict=True)},
            0,
        )
        while waiting:
            finished = wait(waiting, _POLL_SECONDS, FIRST_COMPLETED).done
            if poll:
                poll()
            if cluster:
                cluster.check()
            for future in finished:
                future.result()
                tell(done := done + waiting.pop(future))
        found: list[Any] = [future.result() for future in futures]
    return [result for each in found for result in (pickle.loads(each) if cluster else each)]


@contextmanager
def _running(
    function: Callable[[int], Any], count: int, threads: int
) -> Iterator[list[Future[Any]]]:
    pool = ThreadPoolExecutor(threads)
    try:
        yield [pool.submit(function, number) for number in range(count)]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def blocks(length: int, size: int) -> list[slice]:
    """Cut a range into slices of a fixed size, so that results ignore the number of workers."""
    return [slice(start, min(start + size, length)) for start in range(0, max(length, 1), size)]
