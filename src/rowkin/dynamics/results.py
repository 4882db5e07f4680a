"""What `learn` and `simulate` return."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import pandas as pd

from rowkin.dynamics.fit_check import FitCheck, misfit_findings
from rowkin.findings import Finding

# By the name of the file. None stands for a table that this run does not have.
Tables = Mapping[str, pd.DataFrame | None]


@dataclass(frozen=True)
class ParameterEstimate:
    """A value and its 95% interval. Unless `determined`, the data say little about it."""

    value: float
    low: float
    high: float
    determined: bool


@dataclass(frozen=True, repr=False, kw_only=True)
class AgentModelFit:
    """A fitted agent-based model.

    Attributes
    ----------
    model
        The model's name.
    parameters
        Each single number, with its interval.
    values
        Every parameter's best value, arrays too.
    restarts, profiles
        Where each restart ended, and how the log likelihood drops as each parameter moves.
    seed
        The seed of the fit.
    findings
        Reasons to doubt the fit.
    tables
        The model's own results, by the name of their file, such as "opinions" and "signs".
    figures
        Its checks, such as "scenarios" and "held_out".
    check
        What was observed, beside simulations from the fit. None for a model with no `sample`,
        or data that leave nothing to compare.
    """

    model: str
    parameters: Mapping[str, ParameterEstimate]
    values: Mapping[str, Any]
    restarts: pd.DataFrame
    profiles: pd.DataFrame
    seed: int
    findings: tuple[Finding, ...] = ()
    tables: Tables = field(default_factory=dict)
    figures: Mapping[str, Any] = field(default_factory=dict)
    check: FitCheck | None = None

    def checked(self, check: FitCheck | None) -> Self:
        """This fit with its check, and a finding if that failed."""
        return replace(self, check=check, findings=(*self.findings, *misfit_findings(check)))

    def __repr__(self) -> str:
        values = [f"{name} {estimate.value:.3g}" for name, estimate in self.parameters.items()]
        return f"<AgentModelFit of {self.model}: {', '.join(values)}>"

    def files(self) -> dict[str, Any]:
        return {f"{name}.csv": table for name, table in self.tables.items()}

    def summary(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "parameters": self.parameters,
            "restarts": self.restarts,
            "profiles": self.profiles,
            "seed": self.seed,
            **self.figures,
            "check": self.check,
            "findings": [finding.summary() for finding in self.findings],
        }


class Replicate(NamedTuple):
    """One run of a simulator. Its tables cost more than the run, so they are made on demand."""

    statistics: dict[str, float]
    make_tables: Callable[[], Tables]


@dataclass(frozen=True, repr=False, kw_only=True)
class Simulation:
    """The runs of a simulator.

    Attributes
    ----------
    model
        The model's name.
    settings
        The settings of the first run.
    tables
        The first run's trace and truth, by the name of their file.
    runs
        A row of statistics for each run.
    sweep
        The setting that was varied, if any.
    seed
        The seed of the runs.
    """

    model: str
    settings: Mapping[str, Any]
    tables: Tables
    runs: pd.DataFrame
    sweep: str | None
    seed: int

    def __repr__(self) -> str:
        return f"<Simulation of {self.model}: see .tables and .runs>"

    def files(self) -> dict[str, Any]:
        tables = {**self.tables, "runs": self.runs}
        return {f"{name}.csv": table for name, table in tables.items()}

    def summary(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "settings": self.settings,
            "runs": self.runs,
            "sweep": self.sweep,
            "seed": self.seed,
        }
