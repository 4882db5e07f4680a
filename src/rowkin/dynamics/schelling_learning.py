"""Learn Schelling's threshold from who left their cell between one grid and the next."""

from dataclasses import dataclass, replace
from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.nn import sigmoid

from rowkin.data.events import named, numbers_in, times_in
from rowkin.data.files import read_table
from rowkin.data.graphs import id_texts
from rowkin.dynamics.fitting import learn_model
from rowkin.dynamics.model import AgentModel, Parameter, Values
from rowkin.dynamics.results import Estimated, Learned
from rowkin.dynamics.schelling_simulator import likeness
from rowkin.dynamics.settings import MOST_CELLS, Neighbourhood
from rowkin.errors import DataError, listing
from rowkin.options.reading import Reading
from rowkin.options.validation import split_options
from rowkin.records import Array


@dataclass(frozen=True)
class Schelling(AgentModel):
    """A discontent agent is seen `leaving` less than always, since its like may refill the cell.

    `restless` is the chance that a content one leaves.
    """

    highest: int

    @property
    def parameters(self) -> dict[str, Parameter]:  # type: ignore[override]
        return {
            "threshold": Parameter(0, self.highest),
            "leaving": Parameter(0.2, 1),
            "restless": Parameter(0, 0.5),
        }

    def log_likelihood(self, values: Values, state: Any, observed: Values) -> Any:
        discontent = sigmoid(
            10
            * 60 ** values["progress"]
            * (values["threshold"] - observed["likeness"])
            / self.highest
        )
        chance = jnp.clip(
            values["restless"] + discontent * (values["leaving"] - values["restless"]),
            1e-6,
            1 - 1e-6,
        )
        return observed["left"] @ jnp.log(chance) + observed["stayed"] @ jnp.log1p(-chance)


def _grids(source: Any, reading: dict[str, Any]) -> Array:
    table = read_table(source, **reading).without_empty_rows()
    where = [np.unique(times_in(table, "grids")[0], return_inverse=True)[1]]
    where += [
        (cells - cells.min()).astype(int)
        for cells in (numbers_in(table, named(table, "grids", name)) for name in ("row", "column"))
    ]
    types = id_texts(table.cells[named(table, "grids", "type")]).str.lower()
    codes, names = pd.factorize(types.mask(types.isin(["", "0"])), sort=True)
    shape = [each.max() + 1 for each in where]
    if len(names) != 2 or shape[0] < 2 or np.prod(shape, dtype=float) > 2 * MOST_CELLS:
        raise DataError(
            "The grids need two times or more, and two types beside 0 for an empty cell. They "
            f"have {shape[0]} times and the types {listing(names)}, in {shape[1]:,} by "
            f"{shape[2]:,} cells."
        )
    grids = np.zeros(shape, np.int8)
    grids[tuple(where)] = codes + 1
    return grids


def learn_schelling(
    grids: Any,
    *,
    fixed: Values | None = None,
    restarts: int = 4,
    seed: int = 0,
    jobs: int | None = None,
    **options: Any,
) -> Learned:
    """`rowkin learn schelling --help` describes the options."""
    reading, rule = split_options(options, Reading, Neighbourhood)
    around, cells = Neighbourhood(**rule), _grids(grids, reading)
    occupied = cells[:-1] > 0
    levels, level = np.unique(
        np.array([likeness(grid, around) for grid in cells[:-1]])[occupied], return_inverse=True
    )
    left, agents = np.bincount(level, (cells[1:] != cells[:-1])[occupied]), np.bincount(level)
    observed = {"likeness": levels[None], "left": left[None], "stayed": (agents - left)[None]}
    found = learn_model(
        Schelling(around.highest), observed, fixed=fixed, restarts=restarts, seed=seed, jobs=jobs
    )
    own = found.parameters["threshold"]
    if "threshold" not in (fixed or {}):
        # No grid can tell two thresholds apart unless some agent's likeness lies between them.
        low, high = (
            levels[levels < own.value].max(initial=0),
            levels[levels >= own.value].min(initial=around.highest),
        )
        own = Estimated(
            float(low + high) / 2,
            float(min(low, own.low)),
            float(max(high, own.high)),
            own.determined and 0 < left.sum() < agents.sum(),
        )
    moves = pd.DataFrame({"likeness": levels, "agents": agents, "left": left / agents})
    return replace(
        found,
        model="schelling",
        parameters={**found.parameters, "threshold": own},
        tables={"moves": moves},
    )
