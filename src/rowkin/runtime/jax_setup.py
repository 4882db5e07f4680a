"""Compile and run JAX functions, apart from whatever else the process does with JAX.

JAX has one compilation cache for the whole process, so pointing it at rowkin's folder would put
the user's functions there too. rowkin therefore compiles ahead of time and keeps its own
executables. Its settings hold only for the thread that calls, and only during the call.
"""

import hashlib
import os
import uuid
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from pathlib import Path
from threading import Lock
from typing import Any

import jax
import jaxlib.version
import numpy as np
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from platformdirs import user_cache_path

# Tasks run on a thread each. One thread a task is faster, and fixes the order of sums.
_COMPILER_OPTIONS = {"xla_cpu_multi_thread_eigen": False}
# A command needs a handful. The limit only stops a long-lived process from growing for ever.
_MAX_EXECUTABLES_IN_MEMORY = 256


def compiled(function: Callable[..., Any], *, x64: bool = False) -> Callable[..., Any]:
    """Like `jax.jit` with a static first argument, under JAX's default settings.

    The executable is kept on disk for later processes. Call the result with arrays, not from
    inside another traced function. With `x64`, it computes in double precision.
    """
    # With every argument kept, the program's text says all that an executable depends on.
    jitted = jax.jit(
        function, static_argnums=0, keep_unused=True, compiler_options=_COMPILER_OPTIONS
    )

    @wraps(function)
    def call(static: Hashable, *arguments: Any, **keywords: Any) -> Any:
        device = _default_device()
        leaves, structure = jax.tree.flatten((arguments, keywords))
        slot = _slot(jitted, static, structure, tuple(map(_array_type, leaves)), device)
        with slot.lock:
            if slot.executable is None:
                with _default_settings(x64):
                    positional, named = jax.tree.map(_stand_in, (arguments, keywords))
                    lowered = jitted.lower(static, *positional, **named)
                    slot.executable = _load_or_compile(lowered, device)
        # Only these settings reach a compiled function, and each one costs time at every call.
        with (
            jax.enable_x64(x64),
            jax.debug_nans(False),
            jax.debug_infs(False),
            jax.transfer_guard_host_to_device("allow"),
        ):
            return slot.executable(*arguments, **keywords)

    return call


def on_processor(function: Callable[..., Any]) -> Callable[..., Any]:
    """Keep a function off any GPU. Long chains of small scattered sums run far slower there."""

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        with jax.default_device(jax.devices("cpu")[0]):
            return function(*arguments, **keywords)

    return call


@contextmanager
def _default_settings(x64: bool) -> Iterator[None]:
    """Set aside each of the user's settings that would change what is compiled, or stop it."""
    with (
        jax.enable_x64(x64),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.default_matmul_precision(None),
        jax.default_prng_impl("threefry2x32"),
        jax.threefry_partitionable(True),
        jax.debug_nans(False),
        jax.debug_infs(False),
        jax.disable_jit(False),
    ):
        yield


def _default_device() -> Any:
    chosen = jax.config.jax_default_device
    if chosen is None or isinstance(chosen, str):
        return jax.local_devices(backend=chosen)[0]
    return chosen


def _array_type(array: Any) -> object:
    """All that an executable depends on in an argument. `jax.typeof` is too slow for each call."""
    # A JAX array would compute each of these from its abstract value, in a Python call of its own.
    abstract = getattr(array, "aval", None)
    if abstract is not None:
        return abstract.shape, abstract.dtype, abstract.weak_type
    if isinstance(array, int | float):
        return type(array)
    return array.shape, array.dtype, False


def _stand_in(array: Any) -> Any:
    """In JAX 0.12, a loaded executable's own results cannot be traced beside other arrays."""
    jax_type = jax.typeof(array)
    return jax.ShapeDtypeStruct(jax_type.shape, jax_type.dtype, weak_type=jax_type.weak_type)


@dataclass
class _Slot:
    """The place of one executable. Threads that need it wait while the first one makes it."""

    lock: Lock = field(default_factory=Lock)
    executable: Any = None


@lru_cache(maxsize=_MAX_EXECUTABLES_IN_MEMORY)
def _slot(*_key: Hashable) -> _Slot:
    return _Slot()


def _load_or_compile(lowered: Any, device: Any) -> Any:
    # A user who has set up JAX's own cache, or turned it off, has said where executables go.
    if jax.config.jax_compilation_cache_dir or not jax.config.jax_enable_compilation_cache:
        return lowered.compile()
    program = lowered.as_text()
    # A callback, such as `jax.debug.print` in a user's model, belongs to this process.
    if "callback" in program or _has_hidden_arguments(lowered):
        return lowered.compile()

    path = _cache_path(program, device)
    # The cache only saves time, so a missing, damaged or unwritable one must not stop a run.
    with suppress(Exception):
        return deserialize_and_load(
            path.read_bytes(),
            lowered.in_tree,
            lowered.out_tree,
            backend=device.client,
            execution_devices=[device],
        )
    executable = lowered.compile()
    with suppress(Exception):
        _write_atomically(path, serialize(executable)[0])
    return executable


def _has_hidden_arguments(lowered: Any) -> bool:
    """JAX can pass constants as further arguments. The program's text then lacks their values."""
    main = lowered.compiler_ir("stablehlo").body.operations[0]
    return len(main.arguments) != lowered.in_tree.num_leaves


def _cache_path(program: str, device: Any) -> Path:
    # Machines that share a home folder may differ in their vector instructions.
    instructions = np.show_config(mode="dicts").get("SIMD Extensions")
    key = (
        program,
        _COMPILER_OPTIONS,
        os.environ.get("XLA_FLAGS"),
        jax.__version__,
        jaxlib.version.__version__,
        device.client.platform_version,
        device.device_kind,
        device.id,
        instructions,
    )
    return user_cache_path("rowkin") / "jax" / hashlib.sha256(repr(key).encode()).hexdigest()


def _write_atomically(path: Path, content: bytes) -> None:
    """Another process may be reading or writing the same entry."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    scratch = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        scratch.write_bytes(content)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
