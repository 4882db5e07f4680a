"""The one map over threads.

Numerical libraries are held to one thread while a task runs: their sums would otherwise be
ordered by the number of cores, and so would the last digits of every result.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from rowkin.errors import require
from rowkin.progress import announce

Item = TypeVar("Item")
Result = TypeVar("Result")

_lock = Lock()
_holders: list[None] = []
_blas_limit = ExitStack()


def count_jobs(jobs: int | None) -> int:
    """The number of threads to use: `jobs`, or every core that this process may run on."""
    if jobs is None:
        cores = getattr(os, "sched_getaffinity", None)
        return len(cores(0)) if cores else os.cpu_count() or 1
    require(jobs >= 1, f"jobs must be at least 1, not {jobs}. Leave it out to use every core.")
    return jobs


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


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int | None,
    stage: str | None = None,
) -> list[Result]:
    """Apply `function` to each item, keeping their order. Items start in the order given."""
    items = list(items)
    workers = min(count_jobs(jobs), len(items))

    def run(item: Item) -> Result:
        with single_threaded():
            return function(item)

    def tell(done: int) -> None:
        if stage:
            announce(stage, done, len(items))

    tell(0)
    if workers <= 1:
        results = []
        for item in items:
            results.append(run(item))
            tell(len(results))
        return results
    pool = ThreadPoolExecutor(workers)
    try:
        futures = [pool.submit(run, item) for item in items]
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            tell(done)
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def blocks(length: int, size: int) -> list[slice]:
    """Cut a range into slices of a fixed size, so that results ignore the number of workers."""
    return [slice(start, min(start + size, length)) for start in range(0, max(length, 1), size)]
