"""Columns of a table of policies that are no rating factors: its claims, its price, its year."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from rowkin.checks.formulas import formula
from rowkin.checks.identifiers import could_be_years, name_words
from rowkin.data.files import Table
from rowkin.data.schema import Column
from rowkin.errors import listing
from rowkin.families import Gaussian
from rowkin.findings import Finding
from rowkin.outcome import Outcome
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.spelling import option
from rowkin.tasks import Regression

# A name with any other word, as in "vehicle year" or "birth year", describes the risk.
_YEAR_WORDS = {"year", "yr"}
_PERIOD_WORDS = {"policy", "calendar", "underwriting", "uw", "accident", "exposure", "financial"}
# A review covers a few years of like size. Vehicles and buildings span more, and thin out.
_MOST_YEARS_REVIEWED = 12
_LEAST_SHARE_OF_LARGEST_YEAR = 0.1


def calendar_year(policies: Table, taken: Iterable[str]) -> str | None:
    """The one column that is evidently each row's period. Those `taken` have a role already."""
    has_role = set(map(policies.find, taken))
    found = [
        name
        for name in policies.cells
        if name not in has_role and _is_named_as_period(name) and _holds_periods(policies, name)
    ]
    return found[0] if len(found) == 1 else None


def _is_named_as_period(name: str) -> bool:
    words = name_words(name)
    return bool(words & _YEAR_WORDS) and words <= _YEAR_WORDS | _PERIOD_WORDS


def _holds_periods(policies: Table, name: str) -> bool:
    numbers = pd.to_numeric(policies.cells[name].astype("str"), errors="coerce")
    years, n_rows = np.unique(numbers.to_numpy(float), return_counts=True)
    is_short_run = 1 < len(years) <= _MOST_YEARS_REVIEWED and (np.diff(years) == 1).all()
    is_even = n_rows.min() >= _LEAST_SHARE_OF_LARGEST_YEAR * n_rows.max()
    return bool(is_short_run and is_even and could_be_years(years))


def year_as_time(name: str) -> Finding:
    message = (
        f"{name!r} holds each row's year, so it is taken as the time: it is kept out of the "
        f"relativities, and its trend is carried on. {option('keep', name)} makes it a factor."
    )
    return Finding("year_as_time", message, columns=(name,))


def without_parts_of_price(problem: Problem, prices: Array, seed: int) -> Problem:
    """Leave out the inputs that add up to the current price, such as a premium for each cover."""
    name = str(problem.spec.current)
    task = Regression(Gaussian(), Column(name, "number"))
    found = formula(replace(problem, task=task, outcome=Outcome.of(prices), exposure=None), seed)
    if found is None:
        return problem
    # A price that is a product of rating factors is just what a tariff should give.
    parts = np.nansum(problem.frame[list(found.columns)], axis=1)
    if not np.isclose(np.median(parts / prices), 1, rtol=0.01):
        return problem
    names = [each for each in found.columns if each not in problem.spec.keep]
    if not names:
        return problem
    message = (
        f"{listing(found.columns)} add up to the current price {name!r}. A tariff that read them "
        f"would need the old one to quote, so they are left out; {option('keep', names[0])} "
        "restores one."
    )
    roles = problem.roles.leaving_out(names, "a part of the current price")
    return problem.with_roles(roles).noting(
        Finding("parts_of_price", message, "medium", found.columns)
    )
