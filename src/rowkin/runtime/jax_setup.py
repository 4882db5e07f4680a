"""JAX, set up once: compiled functions are kept on disk, and each runs on one thread."""

import os
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import jax
from platformdirs import user_cache_dir

# JAX would otherwise claim most of a GPU's memory for a network of a few kilobytes.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
if not jax.config.jax_compilation_cache_dir and os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111
    jax.config.update("jax_compilation_cache_dir", user_cache_dir("rowkin"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

# Tasks run on a thread each. One thread a task is faster, and fixes the order of sums.
compiled = partial(
    jax.jit, static_argnums=0, compiler_options={"xla_cpu_multi_thread_eigen": False}
)


def on_processor(function: Callable[..., Any]) -> Callable[..., Any]:
    """Keep a function off any GPU. Long chains of small scattered sums run far slower there."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        with jax.default_device(jax.devices("cpu")[0]):
            return function(*arguments)

    return call
