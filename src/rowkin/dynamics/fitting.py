"""Fit any `AgentModel`: restarts, a check of its gradients, and intervals by profile likelihood."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd

from rowkin.dynamics.model import AgentModel, Values
from rowkin.dynamics.results import Estimated, Learned
from rowkin.errors import DataError, OptionError, require, suggestion
from rowkin.findings import Finding
from rowkin.runtime.jax_setup import compiled, on_processor
from rowkin.runtime.parallel import parallel_map
from rowkin.runtime.seeding import generator

# Half the 95% point of chi-squared.
_DROP = 1.92
_OFFSETS = (0.02, 0.06, 0.2, 1.0)
_ADAM = optax.scale_by_adam(b2=0.99)


@dataclass(frozen=True)
class Run:
    values: dict[str, Any]
    score: float


@on_processor
@compiled
def _climb(
    model: AgentModel,
    values: Values,
    bounds: Any,
    observed: Values,
    steps: Any,
    rate: Any,
    begun: Any,
) -> Any:
    """Adam in units of each parameter's range, kept within bounds, with a falling rate."""

    def step(number: Any, carried: Any) -> Any:
        values, moments, _ = carried
        share = jnp.where(number < steps, number / jnp.maximum(steps, 1), 1)
        progress = begun + (1 - begun) * share
        score, slopes = jax.value_and_grad(
            lambda own: model.objective({**own, "progress": progress}, observed)
        )(values)
        moves, moments = _ADAM.update(slopes, moments)
        pace = rate * (1 + jnp.cos(jnp.pi * share)) / 2 * jnp.minimum((number + 1) / 10, 1)
        return (
            jax.tree.map(
                lambda own, move, low, high: jnp.clip(own + pace * (high - low) * move, low, high),
                values,
                moves,
                *bounds,
            ),
            moments,
            score,
        )

    return jax.lax.fori_loop(0, steps + 1, step, (values, _ADAM.init(values), jnp.float32(0)))[::2]


@dataclass(frozen=True)
class Fitter:
    """`fixed` holds values by name; NaN in an array leaves that element free."""

    model: AgentModel
    observed: Values
    fixed: Values
    jobs: int | None

    def __post_init__(self) -> None:
        for name, value in self.fixed.items():
            require(
                name in self.model.parameters,
                f"There is no parameter {name!r}. {suggestion(name, self.model.parameters)}",
            )
            own = self.model.parameters[name]
            require(
                not np.any((np.asarray(value) < own.low) | (np.asarray(value) > own.high)),
                f"{name} must be from {own.low:g} to {own.high:g}.",
            )
        for name, array in self.observed.items():
            if not np.isfinite(array).all():
                raise DataError(
                    f"{name!r} holds a NaN or an infinity, at step "
                    f"{np.argwhere(~np.isfinite(array))[0, 0]}. Mend or drop it."
                )

    def holding(self, **fixed: Any) -> "Fitter":
        return replace(self, fixed={**self.fixed, **fixed})

    def climb(self, start: Values, steps: int, rate: float = 0.005, begun: float = 0.0) -> Run:
        """`begun` is the progress to start from."""
        bounds = [
            {
                name: np.full(
                    own.shape,
                    np.where(
                        np.isnan(held := self.fixed.get(name, np.nan)), getattr(own, end), held
                    ),
                    np.float32,
                )
                for name, own in self.model.parameters.items()
            }
            for end in ("low", "high")
        ]
        values = {
            name: np.clip(start[name], low, bounds[1][name]).astype(np.float32)
            for name, low in bounds[0].items()
        }
        found, score = _climb(self.model, values, bounds, dict(self.observed), steps, rate, begun)
        if not np.isfinite(score):
            raise DataError(
                "The log likelihood became NaN or infinite. Check the data, and guard the model's "
                "logarithms and divisions."
            )
        return Run(jax.tree.map(np.asarray, found), float(score))

    def estimates(
        self,
        runs: Sequence[Run],
        steps: int,
        offsets: Sequence[float] = _OFFSETS,
        rate: float = 0.004,
    ) -> tuple[dict[str, Estimated], pd.DataFrame]:
        """Each single number's interval, and the profiles behind them. The first run is best.

        A profile holds one parameter at a series of values while all others are fitted again. An
        interval takes in every value, and every restart, whose likelihood is close to the best.
        """
        best, names = (
            runs[0],
            [name for name, own in self.model.parameters.items() if not own.shape],
        )
        free = [name for name in names if name not in self.fixed]

        def side(job: tuple[str, int]) -> list[tuple[str, float, float]]:
            (name, way), run, points = job, best, []
            own = self.model.parameters[name]
            for offset in offsets:
                value = float(
                    np.clip(
                        float(best.values[name]) + way * offset * (own.high - own.low),
                        own.low,
                        own.high,
                    )
                )
                run = self.holding(**{name: value}).climb(run.values, steps, rate, 1.0)
                points.append((name, value, max(best.score - run.score, 0)))
                if points[-1][2] > 3 * _DROP or value in (own.low, own.high):
                    break
            return points

        sides = parallel_map(
            side,
            [(name, way) for name in free for way in (-1, 1)],
            jobs=self.jobs,
            stage="Profiling the likelihood",
            spread=True,
        )
        found = {
            name: Estimated(value := float(best.values[name]), value, value, True) for name in names
        }
        for name, down, up in zip(free, sides[::2], sides[1::2], strict=True):
            own, value = self.model.parameters[name], found[name].value
            ends = [
                _end(value, down),
                _end(value, up),
                *(float(run.values[name]) for run in runs if best.score - run.score < 2 * _DROP),
            ]
            low, high = (
                max(min(ends) - own.resolution, own.low),
                min(max(ends) + own.resolution, own.high),
            )
            found[name] = Estimated(
                value, min(low, value), max(high, value), high - low < (own.high - own.low) / 3
            )
        points = [
            *(point for each in sides for point in each),
            *((name, found[name].value, 0.0) for name in free),
        ]
        return found, pd.DataFrame(points, columns=["parameter", "value", "drop"]).sort_values(
            ["parameter", "value"], ignore_index=True
        )


def _end(best: float, points: Sequence[tuple[str, float, float]]) -> float:
    """Where the profile has dropped enough. The root of the drop is about linear in the value."""
    values, roots = np.array([(best, 0), *((value, drop**0.5) for _, value, drop in points)]).T
    last = np.flatnonzero(roots < _DROP**0.5)[-1]
    return float(np.interp(_DROP**0.5, roots[last : last + 2], values[last : last + 2]))


def random_start(model: AgentModel, random: np.random.Generator) -> dict[str, Any]:
    return {
        name: own.low + (own.high - own.low) * random.uniform(0.2, 0.8, own.shape)
        for name, own in model.parameters.items()
    }


def ranked(runs: Sequence[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: -run.score)


def restart_table(runs: Sequence[Run]) -> pd.DataFrame:
    return pd.DataFrame(
        [
            {"log likelihood": run.score}
            | {name: float(value) for name, value in run.values.items() if not value.shape}
            for run in runs
        ]
    )


@on_processor
def check_gradients(fitter: Fitter, seed: int) -> dict[str, float]:
    """Refuse a parameter with no gradient. Returns each one's gap from finite differences."""
    model, random, gaps = fitter.model, generator(seed, 1), {}
    with jax.enable_x64(True):
        function = jax.jit(
            jax.value_and_grad(
                lambda own: model.objective({**own, "progress": 0.0}, dict(fitter.observed))
            )
        )
        points = [random_start(model, random) for _ in range(3)]
        scores, slopes = zip(*map(function, points), strict=True)
        for name in model.parameters.keys() - fitter.fixed.keys():
            if not (
                np.isfinite(scores).all() and all(np.isfinite(each[name]).all() for each in slopes)
            ):
                raise DataError(
                    f"The log likelihood, or its slope in {name!r}, is NaN or infinite. Guard the "
                    "model's logarithms and divisions."
                )
            if not any(np.any(each[name]) for each in slopes):
                raise OptionError(
                    f"The parameter {name!r} gets no gradient. Use it, or soften any hard rule on "
                    "it with a sigmoid."
                )
            own = model.parameters[name]
            nudge = 1e-6 * (own.high - own.low) * random.normal(size=own.shape)
            up, down = (
                function(points[0] | {name: points[0][name] + way * nudge})[0] for way in (1, -1)
            )
            gaps[name] = float(
                abs((up - down) / 2 - np.sum(slopes[0][name] * nudge))
                / (abs(up - down) / 2 + 1e-30)
            )
    return dict(sorted(gaps.items()))


def learn_model(
    model: AgentModel,
    observed: Mapping[str, Any],
    *,
    fixed: Values | None = None,
    restarts: int = 8,
    rounds: int = 500,
    seed: int = 0,
    jobs: int | None = None,
) -> Learned:
    """Fit from random starts. `rounds` is the number of gradient steps in each."""
    require(restarts >= 1 and rounds >= 1, "restarts and rounds must be at least 1.")
    arrays = {name: np.asarray(each) for name, each in observed.items()}
    if len({each.shape[:1] for each in arrays.values()}) != 1 or not all(
        each.ndim and len(each) for each in arrays.values()
    ):
        raise DataError(
            "The observed arrays must all have the same number of steps, at least one, on their "
            "first axis."
        )
    fitter = Fitter(model, arrays, fixed or {}, jobs)
    gaps = check_gradients(fitter, seed)
    runs = ranked(
        parallel_map(
            lambda number: fitter.climb(
                random_start(model, generator(seed, 2, number)), rounds, 0.03
            ),
            range(restarts),
            jobs=jobs,
            stage="Fitting",
            spread=True,
        )
    )
    polished = fitter.climb(runs[0].values, rounds // 2 + 1, begun=1.0)
    findings = [
        Finding(
            "wrong_gradient",
            f"The gradient of {name!r} is {gap:.0%} off finite differences. Look for a jump or a "
            "stopped gradient.",
            "medium",
        )
        for name, gap in gaps.items()
        if gap > 0.01
    ]
    if polished.score - runs[0].score > _DROP:
        findings.append(
            Finding(
                "not_converged",
                "The likelihood was still rising at the last round. Raise rounds.",
                "medium",
            )
        )
    runs = ranked([polished, *runs[1:]])
    estimates, profiles = fitter.estimates(runs, rounds // 3 + 1, (0.002, 0.007, *_OFFSETS), 0.01)
    return Learned(
        type(model).__name__,
        estimates,
        runs[0].values,
        restart_table(runs),
        profiles,
        seed,
        tuple(findings),
        figures={"gradient_check": gaps},
    )
