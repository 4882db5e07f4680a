"""Run a simulator once, or many times over a sweep."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib import import_module
from typing import Any

import msgspec
import pandas as pd

from rowkin.data.edges import read_graph
from rowkin.dynamics.results import Simulation
from rowkin.dynamics.settings import HousingSettings, OpinionSettings, SchellingSettings
from rowkin.errors import OptionError, require, suggestion
from rowkin.options.validation import split_options
from rowkin.runtime.parallel import clustered, parallel_map
from rowkin.runtime.seeding import generator

_SIMULATORS = {
    "opinions": (OpinionSettings, "opinion_simulator"),
    "schelling": (SchellingSettings, "schelling_simulator"),
    "housing": (HousingSettings, "market"),
}


@clustered
def simulate(
    model: str,
    *,
    replicates: int = 1,
    sweep: str | None = None,
    values: Sequence[Any] = (),
    seed: int = 0,
    jobs: int | None = None,
    cluster: Any = None,
    **options: Any,
) -> Simulation:
    """Simulate "opinions", "schelling" or "housing", into the tables that `learn` reads.

    Parameters
    ----------
    replicates
        How many runs, each with its own random numbers, at each value of the sweep.
    sweep, values
        A setting, and the values to try.
    cluster
        The address of a Dask scheduler, or a `Client`, to spread the work over.
    **options
        The settings, which `rowkin.dynamics.settings` describes. Opinions also take `edges`, a
        network along which actors meet, and `initial`, their first opinions by id.

    Examples
    --------
    >>> list(simulate("opinions", scenario="high_contrast").tables["interactions"])
    ['time', 'source', 'target']
    """
    require(
        model in _SIMULATORS, f"There is no simulator {model!r}. {suggestion(model, _SIMULATORS)}"
    )
    require(
        1 <= replicates <= 100_000 and bool(sweep) == bool(len(values)),
        "Give 1 to 100,000 replicates, and values with a sweep.",
    )
    kind, module = _SIMULATORS[model]
    inputs = {
        key: options.pop(key)
        for key in ("edges", "initial")
        if key in options and model == "opinions"
    }
    if inputs.get("edges") is not None:
        inputs["edges"] = read_graph(inputs["edges"], two_mode=False)
    settings = kind(**split_options(options, kind)[0])
    swept = [_with(settings, sweep, value) for value in values] if sweep else [settings]
    run = getattr(import_module(f"rowkin.dynamics.{module}"), f"simulate_{model}")

    def one(job: tuple[int, int]) -> tuple[dict[str, Any], Any]:
        figures, tables = run(swept[job[0]], generator(seed, 9, job[1]), **inputs)
        named = {sweep: getattr(swept[job[0]], sweep)} if sweep else {}
        return named | {"replicate": job[1] + 1} | figures, None if any(job) else tables()

    found = parallel_map(
        one,
        [(place, number) for place in range(len(swept)) for number in range(replicates)],
        jobs=jobs,
        stage="Simulating",
        spread=True,
    )
    return Simulation(
        model,
        asdict(swept[0]),
        found[0][1],
        pd.DataFrame([figures for figures, _ in found]),
        sweep,
        seed,
    )


def _with(settings: Any, name: str, value: Any) -> Any:
    split_options({name: value}, type(settings))
    try:
        return replace(
            settings,
            **{
                name: msgspec.convert(
                    getattr(value, "tolist", lambda: value)(),
                    settings.__dataclass_fields__[name].type,
                    strict=False,
                )
            },
        )
    except msgspec.ValidationError as error:
        raise OptionError(f"{name} cannot be {value!r}: {error}.") from None
