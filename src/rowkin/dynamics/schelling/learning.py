"""Learn Schelling's threshold from who left their cell between one grid and the next."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.nn import sigmoid

from rowkin.data.events import find_column, read_numbers, read_times
from rowkin.data.files import Table, read_table
from rowkin.data.ids import id_texts
from rowkin.dynamics.fitting import Search, fit_agent_model
from rowkin.dynamics.model import AgentModel, Parameter, Values
from rowkin.dynamics.results import AgentModelFit, ParameterEstimate
from rowkin.dynamics.schelling.grid import follow_agents
from rowkin.dynamics.schelling.replicas import check_grids
from rowkin.dynamics.schelling.settings import Neighbourhood
from rowkin.dynamics.settings import MAX_TRACE_ROWS
from rowkin.errors import DataError, listing
from rowkin.records import Array

# Three parameters leave few local peaks.
_RESTARTS = 4
# The softened rule starts gentle, so that a gradient reaches the threshold from anywhere, and ends
# steep enough to tell neighbouring shares such as 2/7 and 1/3 apart.
_INITIAL_STEEPNESS = 10
_STEEPNESS_GROWTH = 60
# Keeps both logarithms finite in single precision.
_MIN_PROBABILITY = 1e-6
# A simulation has one grid more than it has steps, so at most twice its limit of cells.
_MAX_CELLS = 2 * MAX_TRACE_ROWS


@dataclass(frozen=True)
class SchellingModel(AgentModel):
    """A discontent agent is seen `leaving` less than always, since its like may refill the cell.

    `restless` is the probability that a content one leaves.
    """

    max_likeness: int

    @property
    def parameters(self) -> dict[str, Parameter]:  # type: ignore[override]
        return {
            "threshold": Parameter(0, self.max_likeness),
            "leaving": Parameter(0.2, 1),
            "restless": Parameter(0, 0.5),
        }

    def log_likelihood(self, values: Values, state: Any, observed: Values) -> Any:
        steepness = _INITIAL_STEEPNESS * _STEEPNESS_GROWTH ** values["progress"]
        shortfall = values["threshold"] - observed["likeness"]
        p_discontent = sigmoid(steepness * shortfall / self.max_likeness)
        p_leave = values["restless"] + p_discontent * (values["leaving"] - values["restless"])
        p_leave = jnp.clip(p_leave, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
        return observed["left"] @ jnp.log(p_leave) + observed["stayed"] @ jnp.log1p(-p_leave)


class _Moves(NamedTuple):
    """The sufficient statistics: at each likeness that occurs, how many had it and left."""

    likeness: Array
    n_agents: Array
    n_left: Array


def learn_schelling(
    source: Any, neighbourhood: Neighbourhood, search: Search, reading: Mapping[str, Any]
) -> AgentModelFit:
    grids = _read_grids(read_table(source, **reading).without_empty_rows())
    moves = _count_moves(grids, neighbourhood)
    # The counts pool all the steps, so the model sees them as one.
    observed = {
        "likeness": [moves.likeness],
        "left": [moves.n_left],
        "stayed": [moves.n_agents - moves.n_left],
    }
    model = SchellingModel(neighbourhood.max_likeness)
    fit = fit_agent_model(model, observed, search, default_restarts=_RESTARTS)

    parameters = dict(fit.parameters)
    if "threshold" not in search.fixed:
        parameters["threshold"] = _between_levels(parameters["threshold"], moves, model)
    table = pd.DataFrame(
        {
            "likeness": moves.likeness,
            "agents": moves.n_agents,
            "left": moves.n_left / moves.n_agents,
        }
    )
    values = {name: estimate.value for name, estimate in parameters.items()}
    check = check_grids(grids, neighbourhood, values, search.simulation_generator())
    fit = replace(fit, model="schelling", parameters=parameters, tables={"moves": table})
    return fit.checked(check)


def _read_grids(table: Table) -> Array:
    """An array by time, row and column. A cell that the table leaves out is empty."""
    _, step = np.unique(read_times(table, "grids").values, return_inverse=True)
    row = _from_zero(read_numbers(table, "grids", "row"))
    column = _from_zero(read_numbers(table, "grids", "column"))
    types = id_texts(table.cells[find_column(table, "grids", "type")]).str.lower()
    is_empty = types.isin(["", "0"])
    codes, type_names = pd.factorize(types.mask(is_empty), sort=True)

    shape = (step.max() + 1, row.max() + 1, column.max() + 1)
    n_times, height, width = shape
    if len(type_names) != 2 or n_times < 2 or np.prod(shape, dtype=float) > _MAX_CELLS:
        raise DataError(
            "The grids need two times or more, and two types beside 0 for an empty cell. They "
            f"have {n_times} times and the types {listing(type_names)}, in {height:,} by "
            f"{width:,} cells."
        )
    grids = np.zeros(shape, np.int8)
    # The code of a missing value is -1, which makes an empty cell 0.
    grids[step, row, column] = codes + 1
    return grids


def _from_zero(coordinates: Array) -> Array:
    return (coordinates - coordinates.min()).astype(int)


def _count_moves(grids: Array, neighbourhood: Neighbourhood) -> _Moves:
    agents = follow_agents(grids, neighbourhood)
    levels, level = np.unique(agents.likeness, return_inverse=True)
    return _Moves(
        likeness=levels,
        n_agents=np.bincount(level),
        n_left=np.bincount(level, weights=agents.has_left),
    )


def _between_levels(
    threshold: ParameterEstimate, moves: _Moves, model: SchellingModel
) -> ParameterEstimate:
    """No grid can tell two thresholds apart unless some agent's likeness lies between them."""
    is_below = moves.likeness < threshold.value
    level_below = float(moves.likeness[is_below].max(initial=0))
    level_above = float(moves.likeness[~is_below].min(initial=model.max_likeness))
    some_left_and_some_stayed = 0 < moves.n_left.sum() < moves.n_agents.sum()
    return ParameterEstimate(
        value=(level_below + level_above) / 2,
        low=min(level_below, float(threshold.low)),
        high=max(level_above, float(threshold.high)),
        determined=threshold.determined and bool(some_left_and_some_stayed),
    )
