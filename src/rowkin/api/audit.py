"""Every check of a table, with the harm that each defect does."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from rowkin.api.inputs import STUDY_GROUPS
from rowkin.api.large import screened_at_any_size, table_or_sample
from rowkin.checks.defect import Defect
from rowkin.checks.drift import drift
from rowkin.checks.exposures import zero_exposures
from rowkin.checks.extremes import outliers
from rowkin.checks.missingness import missingness
from rowkin.checks.proxies import group_rates, proxies
from rowkin.checks.redundancy import redundancy
from rowkin.data.schema import Column
from rowkin.explanation.reasons import spell_cell
from rowkin.findings import IN_PARTS, Finding, worst_first
from rowkin.options.network import EdgeKeywords
from rowkin.options.public import public
from rowkin.options.reading import ReadingKeywords, for_other_files
from rowkin.options.study import FitOptions, RunKeywords
from rowkin.options.task import AuditSpec, TaskKeywords
from rowkin.problem.problem import Problem
from rowkin.runtime.parallel import single_threaded
from rowkin.runtime.progress import announce

if TYPE_CHECKING:
    from rowkin.diagnostics.impact import Impact

# Each takes a fit or two.
_MOST_MEASURED = 10
_LEVELS_PROFILED = 4
# `fit` says how it dealt with these. An audit has its own account of the first, and no split.
_FINDINGS_OF_FIT_ALONE = ("zero_exposure", "few_profiles")


@dataclass(frozen=True, repr=False, kw_only=True)
class Audit:
    """What is wrong with a table.

    Attributes
    ----------
    findings
        Worst first.
    harms
        By the index of a finding: a quick model's held-out score with that defect and without.
    profile
        A row for each input column.
    groups
        For each sensitive column, its groups' shares and rates.
    """

    findings: tuple[Finding, ...]
    harms: Mapping[int, Impact]
    profile: pd.DataFrame
    groups: Mapping[str, pd.DataFrame]
    problem: Problem
    n_rows: int
    seed: int

    def __repr__(self) -> str:
        lines = [f"{each.severity}: {each.message}" for each in self.findings]
        return "\n".join(lines) or "No findings."

    @property
    def synthetic(self) -> pd.DataFrame | None:
        """Each synthetic row's number, with its parents'."""
        for finding in self.findings:
            is_synthetic = finding.kind == "synthetic_rows"
            if is_synthetic and isinstance(finding, Defect) and finding.view is not None:
                return finding.view.reset_index()
        return None

    def files(self) -> dict[str, Any]:
        return {"synthetic_rows.csv": self.synthetic}

    def summary(self) -> dict[str, Any]:
        findings = [
            each.summary() | {"harm": self.harms.get(index)}
            for index, each in enumerate(self.findings)
        ]
        return {
            "target": self.problem.task.target,
            "rows": self.n_rows,
            "findings": findings,
            "profile": self.profile,
            "groups": self.groups,
            "seed": self.seed,
        }


class AuditKeywords(ReadingKeywords, EdgeKeywords, TaskKeywords, RunKeywords):
    pass


@public(*STUDY_GROUPS, AuditSpec)
def audit(
    table: Any, target: str, *, against: Any = None, **options: Unpack[AuditKeywords]
) -> Audit:
    """Find leaks, bad values, bias and drift in a table, before they fool a model.

    Where a defect can change a score, a quick boosted model is cross-validated with it and
    without it. The table is never changed.

    Parameters
    ----------
    table
        A path or a data frame.
    target
        The column that a model would predict.
    against
        A later table, to compare with this one.

    Returns
    -------
    Audit
        The `findings`, worst first, the `harms` of the worst, and a `profile` of each column.

    References
    ----------
    Kaufman, Rosset, Perlich and Stitelman (2012). Leakage in data mining: formulation, detection,
    and avoidance. ACM Transactions on Knowledge Discovery from Data 6.

    Examples
    --------
    >>> from rowkin.data.examples import motor_portfolio
    >>> [each.kind for each in audit(motor_portfolio(3_000), "claims", exposure="years").findings]
    ['reveals_target', 'identifier']
    """
    setup, n_rows = screened_at_any_size(table, target, {"bad_rows": AuditSpec.bad_rows, **options})
    problem = setup.problem
    announce("Checking values")
    with single_threaded():
        findings = worst_first(all_findings(problem, against))
    profile = [_profile(column, problem.frame[column.name]) for column in problem.schema.columns]
    return Audit(
        findings=findings,
        harms=_harms(problem, findings, setup.options),
        profile=pd.DataFrame(profile),
        groups={name: group_rates(problem, name) for name in problem.spec.sensitive},
        problem=problem,
        n_rows=n_rows,
        seed=setup.options.seed,
    )


def all_findings(problem: Problem, against: Any) -> list[Finding]:
    # A sample has no row of zero exposure, so those of a large table keep the finding of `fit`.
    is_sample = any(each.kind == IN_PARTS for each in problem.findings)
    left_out = set(_FINDINGS_OF_FIT_ALONE) - ({"zero_exposure"} if is_sample else set())
    findings = [each for each in problem.findings if each.kind not in left_out]
    explained = {each.columns[0] for each in findings if each.kind in ("sentinel", "mixed_units")}
    findings += zero_exposures(problem)
    findings += outliers(problem, explained)
    findings += missingness(problem)
    findings += redundancy(problem)
    findings += proxies(problem)
    if against is not None:
        reading = for_other_files(asdict(problem.table.reading))
        later, of_sampling = table_or_sample(against, reading)
        findings += [*drift(problem, later), *of_sampling]
    return findings


def _harms(
    problem: Problem, findings: tuple[Finding, ...], options: FitOptions
) -> dict[int, Impact]:
    measurable = {
        index: finding
        for index, finding in enumerate(findings)
        if isinstance(finding, Defect) and (finding.flawed or finding.mended)
    }
    if not (measurable and problem.schema.columns):
        return {}
    # It loads LightGBM, which a clean table does not need.
    from rowkin.diagnostics.impact import impacts

    worst = list(measurable)[:_MOST_MEASURED]
    measured = impacts(problem, [measurable[index] for index in worst], options.seed, options.jobs)
    return dict(zip(worst, measured, strict=True))


def _profile(column: Column, cells: pd.Series) -> dict[str, Any]:
    known = cells.dropna()
    if column.is_numeric:
        low, median, high = (spell_cell(column, each) for each in known.quantile([0, 0.5, 1]))
        values = f"{low} to {high}, median {median}"
    elif column.kind == "text":
        values = ""
    else:
        shares = known.value_counts(normalize=True).head(_LEVELS_PROFILED)
        values = ", ".join(f"{level} {share:.0%}" for level, share in shares.items())
    return {
        "column": column.name,
        "kind": column.kind,
        "distinct": known.nunique(),
        "empty": 1 - len(known) / len(cells),
        "values": values,
    }
