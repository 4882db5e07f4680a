"""Run a simulator once, or many times over a sweep."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from typing import Any, Literal, Unpack, overload

import msgspec
import numpy as np
import pandas as pd

from rowkin.dynamics.housing.settings import HousingKeywords, HousingSettings
from rowkin.dynamics.housing.simulator import simulate_housing
from rowkin.dynamics.opinions.settings import OpinionKeywords, OpinionSettings, Population
from rowkin.dynamics.results import Replicate, Simulation, Tables
from rowkin.dynamics.schelling.settings import SchellingKeywords, SchellingSettings
from rowkin.dynamics.settings import refuse_other_models_options
from rowkin.errors import OptionError, require, suggestion
from rowkin.options.public import options_of, public
from rowkin.runtime.parallel import on_cluster, parallel_map
from rowkin.runtime.seeding import generator
from rowkin.spelling import option

Simulator = Callable[[Any, np.random.Generator], Replicate]

_KEYWORDS = {
    "opinions": OpinionKeywords,
    "schelling": SchellingKeywords,
    "housing": HousingKeywords,
}
# More than this is more likely a slip than a plan.
_MAX_REPLICATES = 100_000
# A key of `generator`, so that a fit with the same seed draws other numbers.
_SIMULATION_STREAM = 9


class _AllKeywords(OpinionKeywords, SchellingKeywords, HousingKeywords, total=False):
    """The options of every simulator."""


@dataclass(frozen=True, kw_only=True)
class _Shared:
    """The options that every simulator takes.

    Parameters
    ----------
    replicates
        How many runs, each with its own random numbers, at each value of the sweep.
    sweep
        A setting to vary. A replicate has the same random numbers at each of its values.
    values
        The values to try.
    steps
        How many steps of time. By default 10 for opinions, 20 for Schelling and 25 for housing.
    seed
        The seed of every random choice.
    jobs
        How many cores to use; all by default. It never changes a result.
    cluster
        The address of a Dask scheduler, or a `Client`, to spread the work over.
    """

    replicates: int = 1
    sweep: str | None = None
    values: Sequence[Any] = ()
    steps: int | None = None
    seed: int = 0
    jobs: int | None = None
    cluster: Any = None

    def __post_init__(self) -> None:
        require(
            1 <= self.replicates <= _MAX_REPLICATES,
            f"{option('replicates')} must be from 1 to {_MAX_REPLICATES:,}.",
        )
        require(
            bool(self.sweep) == (len(self.values) > 0),
            f"Give {option('sweep')} and {option('values')} together.",
        )


@overload
def simulate(model: Literal["opinions"], **options: Unpack[OpinionKeywords]) -> Simulation: ...
@overload
def simulate(model: Literal["schelling"], **options: Unpack[SchellingKeywords]) -> Simulation: ...
@overload
def simulate(model: Literal["housing"], **options: Unpack[HousingKeywords]) -> Simulation: ...
@public(OpinionSettings, Population, SchellingSettings, HousingSettings, _Shared)
def simulate(model: str, **options: Unpack[_AllKeywords]) -> Simulation:
    """Simulate an agent-based model, into the tables that `learn` reads.

    Every model takes `replicates`, `sweep`, `values`, `steps`, `seed`, `jobs` and `cluster`.
    An option of another model than the chosen one is refused.

    Parameters
    ----------
    model
        "opinions": bounded confidence with backfire [1]_. When a source u meets a target v at
        the distance d = |x_u - x_v|, x_v gains ``attraction * (x_u - x_v)`` if d is under
        `acceptance`, and loses ``repulsion * (x_u - x_v)`` if d is over `contrast`. It also takes
        `scenario`, `mutual`, `logged`, `actors`, `attempts`, `kinds`, `actions`, `width`, `waves`,
        `noise`, `levels`, `gaps`, `edges`, `directed` and `initial`.

        "schelling": segregation on a grid [2]_. An agent with a share of like neighbours under
        `threshold` moves to a random empty cell. It also takes `rule`, `radius`, `wrap`, `alone`,
        `size`, `density`, `minority`, `judged` and `full`.

        "housing": a market of locations and income classes [3]_. A location's new price is
        ``bargaining * (its buyers' mean income) + (1 - bargaining) * (its asking price)``. It
        also takes `incomes`, `shares`, `homes`, `buyers`, `selling`, `appeal`, `cut` and
        `locations`.

    Returns
    -------
    Simulation
        `tables` holds the first run's trace and truth, and `runs` each run's statistics.

    References
    ----------
    .. [1] Monti, De Francisci Morales and Bonchi (2020). Learning opinion dynamics from social
       traces. KDD.
    .. [2] Schelling (1971). Dynamic models of segregation. Journal of Mathematical Sociology 1.
    .. [3] Monti, Pangallo, De Francisci Morales and Bonchi (2023). On learning agent-based models
       from data. Scientific Reports 13.

    Examples
    --------
    >>> list(simulate("opinions", scenario="high_contrast").tables["interactions"])
    ['time', 'source', 'target']
    """
    require(model in _KEYWORDS, f"There is no simulator {model!r}. {suggestion(model, _KEYWORDS)}")
    refuse_other_models_options(model, options, _KEYWORDS)
    shared = _Shared(**options_of(_Shared, options))
    given = {name: value for name, value in options.items() if value is not None}
    simulator, settings = _simulator_and_settings(model, given)

    variants = [settings]
    if shared.sweep:
        variants = [_with_setting(settings, shared.sweep, value) for value in shared.values]
    with on_cluster(shared.cluster):
        tables, runs = _run_all(simulator, variants, shared)
    return Simulation(
        model=model,
        settings=asdict(variants[0]),
        tables=tables,
        runs=runs,
        sweep=shared.sweep,
        seed=shared.seed,
    )


def _simulator_and_settings(model: str, options: Mapping[str, Any]) -> tuple[Simulator, Any]:
    if model == "housing":
        return simulate_housing, HousingSettings(**options_of(HousingSettings, options))
    # The other two need numba, whose import takes longer than a run.
    if model == "schelling":
        from rowkin.dynamics.schelling.simulator import simulate_schelling

        return simulate_schelling, SchellingSettings(**options_of(SchellingSettings, options))
    from rowkin.dynamics.opinions.simulator import simulate_opinions
    from rowkin.dynamics.opinions.ties import read_network

    population = Population(**options_of(Population, options))
    graph = read_network(population.edges, population.directed)
    simulator = partial(simulate_opinions, graph=graph, initial=population.initial)
    return simulator, OpinionSettings(**options_of(OpinionSettings, options))


def _with_setting(settings: Any, name: str, value: Any) -> Any:
    """The command line gives values as text, so each is converted to its setting's type."""
    types = {field.name: field.type for field in fields(settings)}
    require(name in types, f"There is no setting {name!r} to sweep. {suggestion(name, types)}")
    # msgspec takes Python's own numbers and lists, not numpy's.
    plain = value.tolist() if hasattr(value, "tolist") else value
    try:
        converted = msgspec.convert(plain, types[name], strict=False)
    except msgspec.ValidationError as error:
        raise OptionError(f"{option(name)} cannot be {value!r}: {error}.") from None
    return replace(settings, **{name: converted})


def _run_all(
    simulator: Simulator, variants: Sequence[Any], shared: _Shared
) -> tuple[Tables, pd.DataFrame]:
    """The first run's tables, and a row of statistics for each run."""
    # The task must not hold `shared`, whose Dask client cannot be sent to a worker.
    sweep = shared.sweep
    seed = shared.seed

    def run(task: tuple[int, int]) -> tuple[dict[str, Any], Tables]:
        variant, replicate = task
        settings = variants[variant]
        result = simulator(settings, generator(seed, _SIMULATION_STREAM, replicate))
        swept = {sweep: getattr(settings, sweep)} if sweep else {}
        row = {**swept, "replicate": replicate + 1, **result.statistics}
        is_first = task == (0, 0)
        return row, result.make_tables() if is_first else {}

    tasks = list(np.ndindex(len(variants), shared.replicates))
    results = parallel_map(run, tasks, jobs=shared.jobs, stage="Simulating", spread=True)
    rows, tables = zip(*results, strict=True)
    return tables[0], pd.DataFrame(rows)
