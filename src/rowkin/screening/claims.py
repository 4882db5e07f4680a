"""Columns of a table of policies that restate its claims, or its current price."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rowkin.checks.formulas import formula
from rowkin.data.files import Table
from rowkin.data.schema import Column
from rowkin.errors import listing
from rowkin.families import Gaussian
from rowkin.findings import Finding, counted
from rowkin.outcome import Outcome
from rowkin.problem.problem import Problem
from rowkin.problem.rows import read_amounts
from rowkin.records import Array
from rowkin.spelling import option
from rowkin.tasks import Regression


def compare_counts(policies: Table, names: Sequence[str], counts: Array) -> list[Finding]:
    """Whether the policies' own columns of counts agree with the claims that were matched."""
    stated = np.nansum([read_amounts(policies, name)[1] for name in names], axis=0)
    rows = tuple(policies.cells.index[stated != counts].tolist()) if names else ()
    if not rows:
        return []
    message = (
        f"{listing(names)} {'count' if names[1:] else 'counts'} {stated.sum():,.0f} claims, but "
        f"{counts.sum():,} have an amount; {counted(len(rows), 'policy', 'policies')} differ. The "
        "premium covers those with an amount."
    )
    return [Finding("counts_differ", message, "medium", columns=tuple(names), rows=rows)]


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
