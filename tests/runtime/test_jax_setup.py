import json
import os
import subprocess
import sys

import jax
import numpy as np
import pytest

from rowkin.runtime import jax_setup
from rowkin.runtime.jax_setup import compiled

# Libraries add warning filters and variables of their own when they are first imported.
PROGRAM = """
import json, os, sys, warnings
from pathlib import Path
import jax, jax.scipy.stats, numpy as np, optax, pandas, scipy.sparse.linalg, scipy.stats
import numba, sklearn.base

def state():
    return dict(jax.config.values), dict(os.environ), list(warnings.filters)

def cached():
    return {str(path): path.stat().st_mtime_ns for path in Path(sys.argv[1]).rglob("*")}

before = state()
import rowkin
from rowkin.models import NeuralRegressor
X = np.random.default_rng(0).normal(size=(80, 2))
model = NeuralRegressor(epochs=2, members=1, layers=(4,), dropout=0.2).fit(X, X[:, 0])
grids = rowkin.simulate("schelling", size=12, steps=2).tables["grids"]
schelling = rowkin.learn("schelling", grids, restarts=1)
log = rowkin.simulate("opinions", actors=10, steps=3).tables
opinions = rowkin.learn("opinions", log["interactions"], actions=log["actions"], restarts=1)
assert state() == before

files = cached()
jax.jit(lambda x: x * 3)(jax.device_put(np.float32(1)))
assert cached() == files
results = [model.predict(X[:5]).tolist(), str(schelling.parameters), str(opinions.parameters)]
print(json.dumps({"files": files, "results": results}))
"""
UNUSUAL_SETTINGS = {
    "JAX_ENABLE_X64": "1",
    "JAX_NUMPY_RANK_PROMOTION": "raise",
    "JAX_NUMPY_DTYPE_PROMOTION": "strict",
    "JAX_DEBUG_NANS": "1",
    "JAX_DEFAULT_PRNG_IMPL": "rbg",
    "JAX_DEFAULT_MATMUL_PRECISION": "bfloat16",
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
}


@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache with XDG_CACHE_HOME")
@pytest.mark.slow
def test_settings_leak_neither_way_and_a_second_process_reuses_the_executables(tmp_path):
    def run(settings):
        environment = {**os.environ, **settings, "XDG_CACHE_HOME": str(tmp_path)}
        environment.pop("XLA_PYTHON_CLIENT_PREALLOCATE", None)
        command = [sys.executable, "-c", PROGRAM, str(tmp_path)]
        ran = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        return json.loads(ran.stdout)

    first = run({})
    assert first["files"]
    # Compiling anything again would have rewritten its file.
    assert run(UNUSUAL_SETTINGS) == first


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(jax_setup, "user_cache_path", lambda _: tmp_path)
    return tmp_path / "jax"


def power(exponent, x):
    return x**exponent


def test_each_static_argument_and_shape_has_its_own_executable(cache):
    function = compiled(power)
    assert function(2, 3.0) == 9
    assert function(3, 3.0) == 27
    assert function(2, np.array([1.0, 2.0])).tolist() == [1, 4]
    assert len(list(cache.iterdir())) == 3


def test_a_damaged_entry_is_replaced(cache):
    compiled(power)(2, 3.0)
    (entry,) = cache.iterdir()
    entry.write_bytes(b"cut short")
    assert compiled(power)(2, 3.0) == 9
    assert entry.read_bytes() != b"cut short"


def test_a_cache_that_cannot_be_written_is_done_without(cache):
    cache.touch()
    assert compiled(power)(2, 3.0) == 9


def test_a_function_with_a_callback_runs_and_is_not_kept(cache):
    seen = []
    compiled(lambda _, x: jax.debug.callback(seen.append, x))(None, 3.0)
    jax.effects_barrier()
    assert seen == [3]
    assert not cache.exists()


def test_functions_that_differ_only_in_a_large_constant_do_not_share_an_entry(cache):
    def total_with(constant):
        return compiled(lambda _, x: (x * constant).sum())(None, 1.0)

    assert total_with(np.arange(4_000) % 2) == 2_000
    assert total_with(np.arange(4_000) % 4) == 6_000


def test_the_result_of_a_loaded_executable_needs_no_new_one(cache):
    compiled(power)(2, np.float32(3))
    square = compiled(power)
    assert square(2, square(2, np.float32(3))) == 81
    assert len(list(cache.iterdir())) == 1
