"""Fit any `AgentModel`: a check of its gradients, random restarts, intervals and a check of fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rowkin.dynamics.gradient_check import check_gradients
from rowkin.dynamics.model import AgentModel, Values
from rowkin.dynamics.optimiser import (
    Optimiser,
    Optimum,
    Schedule,
    best_first,
    random_start,
    restart_table,
)
from rowkin.dynamics.profiles import CRITICAL_DROP, FINE_OFFSETS, profile_likelihood
from rowkin.dynamics.results import AgentModelFit
from rowkin.dynamics.sampling import check_by_sampling
from rowkin.errors import DataError, require
from rowkin.findings import Finding
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map
from rowkin.runtime.seeding import generator
from rowkin.spelling import option

DEFAULT_ROUNDS = 500
# A restart must be able to cross each range, and a profile's refit only to follow one held value.
# The polish starts at the peak.
_SEARCH_RATE = 0.03
_PROFILE_RATE = 0.01
_POLISH_RATE = 0.005
# A correct gradient matches finite differences to many digits.
_MAX_GRADIENT_ERROR = 0.01
# Keys of `generator`, which keep the uses of one seed apart.
_CHECK_STREAM = 1
_RESTART_STREAM = 2
_SIMULATION_STREAM = 3


@dataclass(frozen=True, kw_only=True)
class Search:
    """The options that every fit takes. `learn` describes them."""

    fixed: Values
    restarts: int | None
    seed: int
    jobs: int | None

    def __post_init__(self) -> None:
        require(
            self.restarts is None or self.restarts >= 1, f"{option('restarts')} must be at least 1."
        )

    def restart_generator(self, restart: int) -> np.random.Generator:
        return generator(self.seed, _RESTART_STREAM, restart)

    def simulation_generator(self) -> np.random.Generator:
        return generator(self.seed, _SIMULATION_STREAM)


def fit_agent_model(
    model: AgentModel,
    observed: Mapping[str, Any],
    search: Search,
    *,
    default_restarts: int,
    rounds: int = DEFAULT_ROUNDS,
) -> AgentModelFit:
    """Fit from random starts. `rounds` is the number of gradient steps from each."""
    require(rounds >= 1, f"{option('rounds')} must be at least 1.")
    optimiser = Optimiser(model, _as_series(observed), search.fixed)
    gradient_errors = check_gradients(optimiser, generator(search.seed, _CHECK_STREAM))

    def restart(index: int) -> Optimum:
        start = random_start(model, search.restart_generator(index))
        return optimiser.maximise(start, Schedule(rounds, _SEARCH_RATE))

    restarts = range(search.restarts or default_restarts)
    found = parallel_map(restart, restarts, jobs=search.jobs, stage="Fitting", spread=True)
    best, *others = best_first(found)
    polish = Schedule(rounds // 2 + 1, _POLISH_RATE, initial_progress=1.0)
    polished = optimiser.maximise(best.values, polish)
    optima = best_first([polished, *others])

    refit = Schedule(rounds // 3 + 1, _PROFILE_RATE, initial_progress=1.0)
    profiles = profile_likelihood(
        optimiser, optima, offsets=FINE_OFFSETS, schedule=refit, jobs=search.jobs
    )
    check = check_by_sampling(
        model, optima[0].values, optimiser.observed, search.simulation_generator()
    )
    return AgentModelFit(
        model=type(model).__name__,
        parameters=profiles.estimates,
        values=optima[0].values,
        restarts=restart_table(optima),
        profiles=profiles.points,
        seed=search.seed,
        findings=_findings(gradient_errors, polished.log_likelihood - best.log_likelihood),
        figures={"gradient_check": gradient_errors},
    ).checked(check)


def _as_series(observed: Mapping[str, Any]) -> dict[str, Array]:
    arrays = {name: np.asarray(series) for name, series in observed.items()}
    lengths = {len(array) if array.ndim else 0 for array in arrays.values()}
    if len(lengths) != 1 or 0 in lengths:
        raise DataError(
            "The observed arrays must all have the same number of steps, at least one, on their "
            "first axis."
        )
    return arrays


def _findings(gradient_errors: Mapping[str, float], polish_gain: float) -> tuple[Finding, ...]:
    findings = []
    for name, error in gradient_errors.items():
        if error > _MAX_GRADIENT_ERROR:
            message = (
                f"The gradient of {name!r} is {error:.0%} off finite differences. Look for a jump "
                "or a stopped gradient."
            )
            findings.append(Finding("wrong_gradient", message, "medium"))
    if polish_gain > CRITICAL_DROP:
        message = (
            "The likelihood was still rising at the last round. "
            f"Raise {option('restarts')}, or for a model of your own {option('rounds')}."
        )
        findings.append(Finding("not_converged", message, "medium"))
    return tuple(findings)
