"""Fit a built-in agent-based model, or your own."""

from importlib import import_module
from typing import Any

from rowkin.dynamics.results import Learned
from rowkin.errors import require, suggestion
from rowkin.runtime.parallel import clustered

_MODULES = {
    "opinions": "opinion_learning",
    "schelling": "schelling_learning",
    "housing": "housing_learning",
}


@clustered
def learn(model: Any, data: Any, **options: Any) -> Learned:
    """Learn an agent-based model from what was observed.

    Parameters
    ----------
    model
        "opinions", "schelling", "housing", or your own `rowkin.dynamics.AgentModel`.
    data
        A path or a frame, as `simulate` writes it. For your own model, a mapping of arrays.
    **options
        The command line's options by the same names. All models take `fixed`, a mapping of
        parameters to hold, `restarts`, `seed`, `jobs` and `cluster`.
    """
    if not isinstance(model, str):
        return import_module("rowkin.dynamics.fitting").learn_model(model, data, **options)
    require(model in _MODULES, f"There is no model {model!r}. {suggestion(model, _MODULES)}")
    return getattr(import_module(f"rowkin.dynamics.{_MODULES[model]}"), f"learn_{model}")(
        data, **options
    )
