"""Check a model's gradients before trusting a fit to them."""

from functools import partial
from typing import Any

import jax
import numpy as np

from rowkin.dynamics.model import AgentModel, Values
from rowkin.dynamics.optimiser import Optimiser, random_start
from rowkin.errors import DataError, OptionError
from rowkin.runtime.jax_setup import compiled, on_processor

# A gradient may vanish at one point by chance, but hardly at several.
_N_POINTS = 3
# As a share of the range. Central differences in double precision are most exact near this size.
_RELATIVE_STEP = 1e-6
# Keeps the relative error finite where the objective does not change at all.
_TINY = 1e-30


@on_processor
@partial(compiled, x64=True)
def _value_and_gradient(model: AgentModel, point: Values, observed: Values) -> Any:
    def objective(values: Values) -> Any:
        return model.objective({**values, "progress": 0.0}, observed)

    return jax.value_and_grad(objective)(point)


def check_gradients(optimiser: Optimiser, random: np.random.Generator) -> dict[str, float]:
    """Refuse a free parameter with no gradient, or with one that is not finite.

    Returns each one's relative error against central differences, along a random direction.
    """
    model = optimiser.model

    def evaluate(point: Values) -> Any:
        return jax.tree.map(np.asarray, _value_and_gradient(model, point, dict(optimiser.observed)))

    points = [random_start(model, random) for _ in range(_N_POINTS)]
    objectives, gradients = zip(*map(evaluate, points), strict=True)
    errors = {}
    for name in sorted(model.parameters.keys() - optimiser.fixed.keys()):
        derivatives = np.array([gradient[name] for gradient in gradients])
        if not (np.isfinite(objectives).all() and np.isfinite(derivatives).all()):
            raise DataError(
                f"The log likelihood, or its slope in {name!r}, is NaN or infinite. Guard the "
                "model's logarithms and divisions."
            )
        if not derivatives.any():
            raise OptionError(
                f"The parameter {name!r} gets no gradient. Use it, or soften any hard rule on "
                "it with a sigmoid."
            )

        parameter = model.parameters[name]
        point = points[0]
        step = _RELATIVE_STEP * parameter.span * random.normal(size=parameter.shape)
        above, _ = evaluate(point | {name: point[name] + step})
        below, _ = evaluate(point | {name: point[name] - step})
        measured_change = (above - below) / 2
        predicted_change = np.sum(derivatives[0] * step)
        error = abs(measured_change - predicted_change)
        errors[name] = float(error / (abs(measured_change) + _TINY))
    return errors
