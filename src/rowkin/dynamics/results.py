"""What `learn` and `simulate` return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rowkin.findings import Finding
from rowkin.records import Array


@dataclass(frozen=True)
class Estimated:
    """A value and its 95% interval. Unless `determined`, the data say little about it."""

    value: float
    low: float
    high: float
    determined: bool


@dataclass(frozen=True, repr=False)
class Learned:
    """A fitted agent-based model.

    Attributes
    ----------
    parameters
        Each single number, with its interval.
    values
        Every parameter's best value, arrays too.
    restarts, profiles
        Where each restart ended, and how the log likelihood drops as each parameter moves.
    tables
        The model's own results, by the name of their file, such as "opinions" and "signs".
    figures
        Its checks, such as "scenarios" and "held_out".
    """

    model: str
    parameters: Mapping[str, Estimated]
    values: Mapping[str, Any]
    restarts: pd.DataFrame
    profiles: pd.DataFrame
    seed: int
    findings: tuple[Finding, ...] = ()
    tables: Mapping[str, pd.DataFrame | None] = field(default_factory=dict)
    figures: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return (
            f"<Learned {self.model}: "
            f"{', '.join(f'{name} {each.value:.3g}' for name, each in self.parameters.items())}>"
        )

    def files(self) -> dict[str, Any]:
        return {f"{name}.csv": table for name, table in self.tables.items()}

    def summary(self) -> dict[str, Any]:
        kept = {
            key: getattr(self, key)
            for key in ("model", "parameters", "restarts", "profiles", "seed")
        }
        return {**kept, **self.figures, "findings": [each.summary() for each in self.findings]}


@dataclass(frozen=True, repr=False)
class Simulation:
    """`tables` holds the first run's trace and truth, and `runs` each run's statistics."""

    model: str
    settings: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame | None]
    runs: pd.DataFrame
    sweep: str | None
    seed: int

    def __repr__(self) -> str:
        return f"<Simulation of {self.model}: see .tables and .runs>"

    def files(self) -> dict[str, Any]:
        return {f"{name}.csv": table for name, table in {**self.tables, "runs": self.runs}.items()}

    def summary(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("model", "settings", "runs", "sweep", "seed")}


def opinion_table(times: Array, ids: pd.Index, opinions: Array) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "time": np.repeat(times, len(ids)),
            "actor": ids[np.tile(np.arange(len(ids)), len(times))],
            "opinion": opinions.ravel(),
        }
    )
