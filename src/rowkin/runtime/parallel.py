"""The one map over threads or a cluster.

Numerical libraries are held to one thread while a task runs: their sums would otherwise be
ordered by the number of cores, and so would the last digits of every result.
"""

import math
import pickle
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import lru_cache, wraps
from typing import TYPE_CHECKING, Any, NamedTuple

from threadpoolctl import ThreadpoolController

from rowkin.errors import require
from rowkin.runtime import limits
from rowkin.runtime.interruption import Tasks, repeating_lost_interrupts
from rowkin.runtime.limits import allowed_cores
from rowkin.runtime.progress import announce
from rowkin.spelling import option

if TYPE_CHECKING:
    # dask is an optional extra, and slow to import.
    from rowkin.runtime.cluster import Cluster


# Many small items are bundled, since a task costs a millisecond on a cluster.
_TASKS_A_WORKER = 64
# A wait cannot always be interrupted, so this bounds how long Ctrl-C goes unheard.
_POLL_SECONDS = 0.2
_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def count_jobs(jobs: int | None) -> int:
    """The number of threads to use.

    As in scikit-learn, -1 is every core, -2 is all but one, and so on down to one thread. None is
    every core too.
    """
    if jobs is None:
        return allowed_cores()
    require(jobs != 0, f"{option('jobs')} cannot be 0. Leave it out to use every core.")
    if jobs < 0:
        return max(allowed_cores() + 1 + jobs, 1)
    return jobs


def current_cluster() -> Cluster | None:
    return _cluster.get()


def least_free_bytes() -> float:
    """The memory that is free in this process or, if that is less, on any one worker."""
    cluster = _cluster.get()
    return min(limits.free_bytes(), cluster.worker_bytes if cluster else math.inf)


class Slots(NamedTuple):
    """How many spread tasks can run at once, and the most threads that one of them may use."""

    tasks: int
    threads: int


def count_slots(jobs: int | None) -> Slots:
    cluster = _cluster.get()
    if cluster:
        return Slots(tasks=cluster.threads, threads=1)
    return Slots(tasks=count_jobs(jobs), threads=count_jobs(jobs))


@lru_cache(maxsize=1)
def _libraries(_modules_loaded: int) -> Any:
    # The search is slow, and only an import can change its answer.
    return ThreadpoolController()


class _BlasLimit:
    """BLAS has one limit for the process, so the first block sets it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders: set[object] = set()
        self._limit = ExitStack()

    @contextmanager
    def held(self, libraries: Any) -> Iterator[None]:
        holder = object()
        try:
            with self._lock:
                if not self._holders:
                    self._limit.enter_context(libraries.select(user_api="blas").limit(limits=1))
                self._holders.add(holder)
            yield
        finally:
            with self._lock:
                self._holders.discard(holder)
                if not self._holders:
                    self._limit.close()


_blas_limit = _BlasLimit()


@contextmanager
def single_threaded() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread. Blocks may nest, and overlap between threads."""
    libraries = _libraries(len(sys.modules))
    with _blas_limit.held(libraries), libraries.select(user_api="openmp").limit(limits=1):
        yield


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


def clustered[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Run a long public function on the cluster that its `cluster` keyword names, if any."""

    @wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with repeating_lost_interrupts(), on_cluster(options.pop("cluster", None)):
            return function(*arguments, **options)

    return call


def parallel_map[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int | None,
    stage: str | None = None,
    spread: bool = False,
    poll: Callable[[], None] | None = None,
) -> list[Result]:
    """Apply `function` to each item, keeping their order. Items start in the order given.

    Parameters
    ----------
    function, items
        The work.
    jobs
        How many threads to use, as `count_jobs` reads it.
    stage
        The name under which to announce progress. Give one to any map that may take long.
    spread
        Whether the work goes to the cluster, if there is one. The function then gets copies, so it
        must give all that it does as its result.
    poll
        Called while waiting for several workers. It may raise to end the map.
    """
    items = list(items)
    cluster = _cluster.get() if spread and items else None
    workers = min(cluster.threads if cluster else count_jobs(jobs), len(items))
    bundle_size = len(items) // (_TASKS_A_WORKER * max(workers, 1)) + 1
    bundles = [items[part] for part in blocks(len(items), bundle_size)]
    progress = _Progress(stage, [len(bundle) for bundle in bundles])

    def run(number: int) -> list[Result]:
        return [function(item) for item in bundles[number]]

    if cluster:
        results = _run_on_cluster(run, cluster, progress, poll)
    elif workers > 1:
        with _running(run, len(bundles), workers) as futures:
            results = _gather(futures, progress, [poll])
    elif stage and threading.current_thread() is threading.main_thread():
        results = _run_beside_main_thread(run, progress)
    else:
        results = _run_in_turn(run, progress)
    return [result for bundle in results for result in bundle]


class _Progress:
    """Announces how many items are done, from the `sizes` of their bundles."""

    def __init__(self, stage: str | None, sizes: list[int]) -> None:
        self.n_bundles = len(sizes)
        self._stage = stage
        self._sizes = sizes
        self._done = 0
        self._announce()

    def finish(self, number: int) -> None:
        self._done += self._sizes[number]
        self._announce()

    def _announce(self) -> None:
        if self._stage:
            announce(self._stage, self._done, sum(self._sizes))


def _run_in_turn[Result](run: Callable[[int], Result], progress: _Progress) -> list[Result]:
    results = []
    for number in range(progress.n_bundles):
        with single_threaded():
            results.append(run(number))
        progress.finish(number)
    return results


def _run_beside_main_thread[Result](
    run: Callable[[int], Result], progress: _Progress
) -> list[Result]:
    """Only the main thread hears Ctrl-C, so it must stay out of long calls into compiled code."""
    context = copy_context()

    def run_all(_number: int) -> list[Result]:
        return context.run(_run_in_turn, run, progress)

    with _running(run_all, count=1, threads=1) as futures:
        while not futures[0].done():
            wait(futures, _POLL_SECONDS)
        return futures[0].result()


def _run_on_cluster[Result](
    run: Callable[[int], Result],
    cluster: Cluster,
    progress: _Progress,
    poll: Callable[[], None] | None,
) -> list[Result]:
    def task(number: int) -> Result:
        with single_threaded():
            return run(number)

    with cluster.running(task, progress.n_bundles) as futures:
        pickled = _gather(futures, progress, [poll, cluster.check])
    return [pickle.loads(each) for each in pickled]


@contextmanager
def _running[Result](
    run: Callable[[int], Result], count: int, threads: int
) -> Iterator[list[Future[Result]]]:
    """Start the calls from 0 to `count`. Ctrl-C in the block stops those that are running too."""
    tasks = Tasks()

    def task(number: int) -> Result:
        with single_threaded(), tasks.interruptible():
            return run(number)

    pool = ThreadPoolExecutor(threads)
    try:
        yield [pool.submit(task, number) for number in range(count)]
    except KeyboardInterrupt:
        tasks.interrupt()
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _gather[Result](
    futures: Sequence[Future[Result]],
    progress: _Progress,
    checks: Sequence[Callable[[], None] | None],
) -> list[Result]:
    """Wait for all the results, but raise the first error as soon as it comes."""
    waiting = {future: number for number, future in enumerate(futures)}
    while waiting:
        finished = wait(waiting, _POLL_SECONDS, FIRST_COMPLETED).done
        for check in filter(None, checks):
            check()
        for future in finished:
            future.result()
            progress.finish(waiting.pop(future))
    return [future.result() for future in futures]


def blocks(length: int, size: int) -> list[slice]:
    """Cut a range into slices of a fixed size, so that results ignore the number of workers."""
    return [slice(start, min(start + size, length)) for start in range(0, max(length, 1), size)]
