"""A column that mixes two units: two like clusters, a known factor apart."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowkin.checks.defect import Defect, numbers, sampled, with_cells
from rowkin.findings import counted
from rowkin.plot_spec import with_plot_spec
from rowkin.problem.problem import Problem
from rowkin.records import Array

# Powers of ten; months, minutes and days; feet and inches; bilirubin, glucose and creatinine.
_FACTORS = np.array([10, 100, 1e3, 1e4, 1e5, 1e6, 1e9, 12, 60, 365, 30.48, 39.37, 17.1, 18, 88.4])


def mixed_units(problem: Problem) -> Iterator[Defect]:
    rows = sampled(len(problem.frame), 20_000)
    for name, values in numbers(problem).items():
        sample = values[rows]
        logs = np.sort(np.log10(sample[sample > 0]))
        if len(logs) < 20 or (sample < 0).any() or not (found := _split(logs)):
            continue
        cut, factor = found
        large, small = values > cut, (values > 0) & (values <= cut)
        if factor < 100 and _is_natural(
            problem.frame.iloc[rows].drop(columns=name)[sample > 0], sample[sample > 0] > cut
        ):
            continue
        odd = min(large, small, key=np.count_nonzero)
        message = (
            f"{name!r} mixes two units, about {factor:,.10g} times apart: "
            f"{counted(small.sum(), 'value')} lie near {np.median(values[small]):,.4g} and "
            f"{large.sum():,} near {np.median(values[large]):,.6g}. Convert one kind, or leave the "
            f"column out with --drop {name!r}."
        )
        counts, edges = np.histogram(logs, 40)
        view = with_plot_spec(
            pd.DataFrame(
                {"rows": counts}, pd.Index(10 ** ((edges[1:] + edges[:-1]) / 2), name=name)
            ),
            "spread",
            cut=cut,
        )
        mended = with_cells(name, problem.frame[name].mask(large, values / factor))
        yield Defect(
            "mixed_units", message, "high", (name,), problem.row_numbers(odd), view, mended=mended
        )


def _is_natural(others: pd.DataFrame, is_large: Array) -> bool:
    """Whether another measurement splits the same way, as it would between two kinds of thing."""
    ranks = others.select_dtypes(float).loc[:, lambda frame: frame.nunique() > 8].rank(pct=True)
    return bool(((ranks[is_large].mean() - ranks[~is_large].mean()).abs() > 0.45).any())


def _split(logs: Array) -> tuple[float, float] | None:
    """The value between the clusters and their factor, from sorted logarithms."""
    below, sums = np.arange(1, len(logs)), np.cumsum(logs - logs.mean())[:-1]
    at = int(np.argmax(sums**2 / below / (len(logs) - below))) + 1
    parts = sorted(np.split(logs, [at]), key=len)
    if (
        len(parts[0]) < max(4, 0.005 * len(logs))
        or len(np.unique(parts[0])) < 4
        or len(np.unique(parts[1])) < 8
    ):
        return None
    centres = [np.median(part) for part in parts]
    spreads = [np.subtract(*np.quantile(part, [0.9, 0.1])) / 2.56 for part in parts]
    apart, middle = abs(centres[1] - centres[0]), np.mean(centres)
    # A few values cannot tell one odd factor from another.
    known = _FACTORS if len(parts[0]) >= 15 else _FACTORS[np.log10(_FACTORS) % 1 == 0]
    factor = known[np.argmin(np.abs(np.log10(known) - apart))]
    in_valley = np.count_nonzero(np.abs(logs - middle) < apart / 8)
    doubt = len(parts[0]) ** -0.5
    is_apart = apart > 5.5 * spreads[1] and in_valley <= 0.04 * len(parts[0])
    is_alike = abs(np.log(max(spreads[0], 1e-9) / max(spreads[1], 1e-9))) < 0.35 + 2 * doubt
    fits = abs(np.log10(factor) - apart) < spreads[1] * (0.5 + 3 * doubt)
    return (float(10**middle), float(factor)) if is_apart and is_alike and fits else None
