"""The standing check: how often each interval covers, and each verdict fires on nothing.

A module of this package lists its `SETTINGS`. A later feature adds its own rows in the same way.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.stats import binom

# The share of runs that a 95% interval must cover, and the most on which a verdict may fire.
LIMITS = {"coverage": (0.92, 0.99), "bound": (0.92, 1.0), "false alarms": (0.0, 0.07)}
RUNS = 200


@dataclass(frozen=True)
class Setting:
    """One kind of simulated table.

    `run` takes a random generator, and says for each of some claims whether its interval covered
    the truth, or whether its verdict fired. It leaves out a claim that the run did not make. A
    "bound" is an interval that is meant to cover at least as often as it says. A setting whose
    runs are slow may ask for fewer.
    """

    name: str
    measure: Literal["coverage", "bound", "false alarms"]
    run: Callable[[np.random.Generator], dict[str, bool]]
    is_quick: bool = False
    runs: int = RUNS

    def shares(self, runs: int, first: int = 0) -> dict[str, tuple[float, int]]:
        """For each claim, the share of the runs that made it in which it held, and their number."""
        outcomes = {}
        for seed in range(first, first + runs):
            for claim, held in self.run(np.random.default_rng([seed, 2027])).items():
                outcomes.setdefault(claim, []).append(bool(held))
        return {claim: (float(np.mean(each)), len(each)) for claim, each in outcomes.items()}

    def passes(self, share: float, count: int) -> bool:
        """Whether a share of so many runs is within the limits, or for few runs within chance."""
        least, most = LIMITS[self.measure]
        if self.runs < RUNS:
            least = binom.ppf(0.025, count, least) / count
            most = binom.isf(0.025, count, most) / count
        return least <= share <= most


def settings(*modules: str) -> list[Setting]:
    names = modules or [each.name for each in pkgutil.iter_modules(__path__) if each.name[0] != "_"]
    found = (importlib.import_module(f"{__name__}.{name}") for name in names)
    return [setting for module in found for setting in getattr(module, "SETTINGS", ())]
