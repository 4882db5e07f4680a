"""Every check of a table, with the harm that each defect does."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from rowkin.api.inputs import screened
from rowkin.checks.defect import Defect
from rowkin.checks.drift import drift
from rowkin.checks.exposures import zero_exposures
from rowkin.checks.extremes import outliers
from rowkin.checks.gaps import gaps
from rowkin.checks.proxies import group_rates, proxies
from rowkin.checks.redundancy import redundancy
from rowkin.data.files import read_table
from rowkin.data.schema import Column
from rowkin.explanation.words import spell_cell
from rowkin.findings import Finding, worst_first
from rowkin.options.reading import for_other_files
from rowkin.problem.problem import Problem
from rowkin.runtime.parallel import single_threaded
from rowkin.runtime.progress import announce

_MOST_MEASURED = 10


@dataclass(frozen=True, repr=False)
class Audit:
    """What is wrong with a table.

    Attributes
    ----------
    findings
        Worst first.
    harms
        By the place of a finding: a quick model's held-out score with that defect and without.
    profile
        A row for each input column.
    groups
        For each sensitive column, its groups' shares and rates.
    """

    findings: tuple[Finding, ...]
    harms: Mapping[int, Any]
    profile: pd.DataFrame
    groups: Mapping[str, pd.DataFrame]
    problem: Problem
    seed: int

    def __repr__(self) -> str:
        return (
            "\n".join(f"{each.severity}: {each.message}" for each in self.findings)
            or "No findings."
        )

    @property
    def synthetic(self) -> pd.DataFrame | None:
        """Each synthetic row's number, with its parents'."""
        views = (
            each.view
            for each in self.findings
            if isinstance(each, Defect) and each.kind == "synthetic_rows"
        )
        return next((view.reset_index() for view in views if view is not None), None)

    def files(self) -> dict[str, Any]:
        return {"synthetic_rows.csv": self.synthetic}

    def summary(self) -> dict[str, Any]:
        findings = [
            each.summary() | {"harm": self.harms.get(place)}
            for place, each in enumerate(self.findings)
        ]
        return {
            "target": self.problem.target.name,
            "rows": len(self.problem.table),
            "findings": findings,
            "profile": self.profile,
            "groups": self.groups,
            "seed": self.seed,
        }


def audit(table: Any, target: str, *, against: Any = None, **options: Any) -> Audit:
    """Find leaks, bad values, bias and drift in a table, before they fool a model.

    Parameters
    ----------
    table, target
        As for `fit`.
    against
        A later table, to compare with this one.
    **options
        Those of `fit` that read the table and give columns their parts, `seed` and `jobs`.

    Examples
    --------
    >>> from rowkin.data.examples import motor_portfolio
    >>> [each.kind for each in audit(motor_portfolio(3_000), "claims", exposure="years").findings]
    ['reveals_target', 'identifier']
    """
    problem, procedure = screened(table, target, options | {"bad_rows": "drop"})
    announce("Checking values")
    with single_threaded():
        findings = [
            each for each in problem.findings if each.kind not in ("zero_exposure", "few_profiles")
        ]
        explained = {
            each.columns[0] for each in findings if each.kind in ("sentinel", "mixed_units")
        }
        findings += [
            *zero_exposures(problem),
            *outliers(problem, explained),
            *gaps(problem),
            *redundancy(problem),
            *proxies(problem),
        ]
        if against is not None:
            later = read_table(against, **for_other_files(asdict(problem.table.reading)))
            findings += drift(problem, later.without_empty_rows())
    ordered = worst_first(findings)
    measurable = [
        (place, each)
        for place, each in enumerate(ordered)
        if isinstance(each, Defect) and (each.flawed or each.mended)
    ][:_MOST_MEASURED]
    measured = {}
    if measurable and problem.schema.columns:
        from rowkin.checks.impact import harms

        places, defects = zip(*measurable, strict=True)
        measured = dict(
            zip(places, harms(problem, defects, procedure.seed, procedure.jobs), strict=True)
        )
    profile = pd.DataFrame(
        [_profile(column, problem.frame[column.name]) for column in problem.schema.columns]
    )
    groups = {name: group_rates(problem, name) for name in problem.spec.sensitive}
    return Audit(ordered, measured, profile, groups, problem, procedure.seed)


def _profile(column: Column, cells: pd.Series) -> dict[str, Any]:
    known = cells.dropna()
    if column.is_numeric:
        low, middle, high = (spell_cell(column, each) for each in known.quantile([0, 0.5, 1]))
        values = f"{low} to {high}, median {middle}"
    else:
        shares = known.value_counts(normalize=True)
        values = (
            ""
            if column.kind == "text"
            else ", ".join(f"{level} {share:.0%}" for level, share in shares.head(4).items())
        )
    return {
        "column": column.name,
        "kind": column.kind,
        "distinct": known.nunique(),
        "empty": 1 - len(known) / len(cells),
        "values": values,
    }
