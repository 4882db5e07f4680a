"""A dask.distributed cluster as a pool to which `parallel_map` can hand its work."""

import math
import pickle
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

from rowkin.errors import ClusterError, OptionError, require
from rowkin.spelling import option

try:
    import cloudpickle
    import dask
    import distributed
except ImportError:
    raise OptionError(
        f"{option('cluster')} needs the cluster extra. Run: pip install distributed"
    ) from None

# A running scheduler answers at once, so a longer wait would only hide a wrong address.
_CONNECT_SECONDS = 5
# Time for dask to start a worker again after one has died.
_WORKERLESS_SECONDS = 60
# Dask pauses a worker at four fifths of its memory, of which the libraries take some.
_USABLE_SHARE = 0.5
# Another version of any of these could misread a task, or change its answer.
_PACKAGES = (
    "rowkin",
    "numpy",
    "pandas",
    "pyarrow",
    "scipy",
    "scikit-learn",
    "glum",
    "lightgbm",
    "numba",
    "jax",
    "optax",
    "msgspec",
    "distributed",
)


class _PickledFunction:
    """A function with its data. It travels as bytes, and each worker opens it once."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return _PickledFunction, (self.content,)

    def __sizeof__(self) -> int:
        return len(self.content)

    @cached_property
    def _function(self) -> Callable[[int], Any]:
        return pickle.loads(self.content)

    def call(self, number: int) -> bytes:
        return cloudpickle.dumps(self._function(number))


class Cluster:
    """A connected cluster. `threads` is how many tasks its workers can run at once."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.address = client.scheduler.address
        self._checked: set[str] = set()
        try:
            client.wait_for_workers(1, _CONNECT_SECONDS)
        except TimeoutError:
            raise OptionError(
                f"The cluster at {self.address} has no workers. Start one with: dask worker "
                f"{self.address}"
            ) from None
        self.threads = sum(client.nthreads().values())
        self._last_seen = time.monotonic()
        self.check()

    def check(self) -> None:
        """Refuse new workers with other versions, and give up once there have long been none."""
        if self.client.status != "running":
            raise self._lost()
        workers = set(self.client.nthreads())
        if workers:
            self._last_seen = time.monotonic()
        elif time.monotonic() - self._last_seen > _WORKERLESS_SECONDS:
            raise ClusterError(
                f"The cluster at {self.address} has had no workers for {_WORKERLESS_SECONDS} "
                "seconds"
            )
        if not workers <= self._checked:
            self._check_versions()
            self._checked |= workers

    def workers(self) -> dict[str, Any]:
        """What the scheduler knows of each, by its address."""
        return self.client.sync(self.client.scheduler.identity)["workers"]

    @property
    def worker_bytes(self) -> float:
        """The memory that a task may take on the smallest worker."""
        stated = filter(None, (each["memory_limit"] for each in self.workers().values()))
        return _USABLE_SHARE * min(stated, default=math.inf)

    def _check_versions(self) -> None:
        versions = self.client.get_versions(packages=_PACKAGES)
        ours = _versions_that_matter(versions["client"])
        for worker, reported in versions["workers"].items():
            for name, theirs in _versions_that_matter(reported).items():
                installed = f"{name} {theirs}" if theirs else f"no {name}"
                require(
                    theirs == ours[name],
                    f"The worker at {worker} has {installed}, and this machine has {ours[name]}. "
                    "Install the same versions on both.",
                )

    def _lost(self) -> ClusterError:
        return ClusterError(f"The connection to the cluster at {self.address} was lost")

    @contextmanager
    def running(self, function: Callable[[int], Any], count: int) -> Iterator[list[Future[bytes]]]:
        """Start the calls from 0 to `count`, and cancel any that the block leaves unfinished."""
        pool = self.client.get_executor(pure=False)
        try:
            # As a task, unlike scattered data, the function outlives any worker that holds it.
            with sending_data():
                content = cloudpickle.dumps(function)
                shared = self.client.submit(_PickledFunction, content, pure=False)
            yield [pool.submit(_PickledFunction.call, shared, number) for number in range(count)]
        except distributed.KilledWorker as error:
            raise ClusterError(
                "One task killed several workers in turn, most likely by running them out of memory"
            ) from error
        except CancelledError as error:
            raise self._lost() from error
        finally:
            if self.client.status == "running":
                pool.shutdown(wait=False)


def sending_data() -> Any:
    """Inside the block a task may hold a table, without dask's warning that it is large."""
    return dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"})


def _versions_that_matter(versions: Any) -> dict[str, str | None]:
    packages = versions["packages"]
    # Pickled code suits every patch release of one Python.
    python = ".".join(packages["python"].split(".")[:2])
    return {"Python": python} | {name: packages.get(name) for name in _PACKAGES}


@contextmanager
def connected(cluster: Any) -> Iterator[Cluster]:
    """A `Client` stays open afterwards, and a connection to an address is closed."""
    with ExitStack() as stack:
        client = stack.enter_context(_connect(cluster)) if isinstance(cluster, str) else cluster
        require(
            isinstance(client, distributed.Client) and client.status == "running",
            f"{option('cluster')} must be a scheduler's address or an open "
            "dask.distributed.Client.",
        )
        yield Cluster(client)


def _connect(address: str) -> Any:
    # `Cluster.check` names a version that matters, and no other is worth a warning.
    mismatch = distributed.versions.VersionMismatchWarning
    try:
        with warnings.catch_warnings(action="ignore", category=mismatch):
            return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise OptionError(
            f"No Dask scheduler answers at {address} ({error}). Check the address that `dask "
            "scheduler` printed."
        ) from error
