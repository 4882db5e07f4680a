"""What became of the table's rows, on their way to being analysed."""

from collections.abc import Iterable

import pandas as pd

from rowkin.findings import IN_PARTS, Finding
from rowkin.plot_spec import with_plot_spec

# The kinds of finding that leave rows out, with the reason as a diagram gives it.
_REASONS = {
    "impossible_rows": "impossible values",
    "zero_weight": "a weight of zero",
    "synthetic_rows": "made by oversampling",
    "trained_rows": "copies of training rows",
}


def flow(
    all_rows: pd.Index,
    analysed: pd.Index,
    *,
    n_unlabelled: int,
    findings: Iterable[Finding],
    fates: dict[str, int],
) -> pd.DataFrame:
    """The `rows` at each `stage`: in the table, left out and why, analysed, and how they ended."""
    findings = list(findings)
    is_sample = any(finding.kind == IN_PARTS for finding in findings)
    unused = all_rows.difference(analysed)
    left_out = {"no outcome recorded": n_unlabelled}
    for finding in findings:
        if reason := _REASONS.get(finding.kind):
            left_out[reason] = left_out.get(reason, 0) + int(unused.isin(finding.rows).sum())
    left_out["other reasons"] = len(unused) - sum(left_out.values())
    rows = [
        ("table", "in a random sample" if is_sample else "in the table", len(all_rows)),
        *(("left out", reason, count) for reason, count in left_out.items() if count),
        ("analysed", "analysed", len(analysed)),
        *(("outcome", fate, count) for fate, count in fates.items() if count),
    ]
    return with_plot_spec(pd.DataFrame(rows, columns=["stage", "label", "rows"]), "flow")
