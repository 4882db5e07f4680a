"""Codes that stand for a gap, and values far from all others."""

import re
from collections.abc import Iterator

import numpy as np

from rowkin.checks.defect import Defect, WithCells
from rowkin.checks.inputs import numbers, sampled
from rowkin.findings import counted
from rowkin.prepare.features import spell
from rowkin.problem.problem import Problem
from rowkin.records import Array

_CODE = re.compile(r"-?9+[789](\.9+)?|-?9\.9+|-[1789]|-?(777+|888+)|-1000+")


def sentinels(problem: Problem) -> Iterator[Defect]:
    for name, values in numbers(problem).items():
        for code in {np.fmin.reduce(values), np.fmax.reduce(values)}:
            if not (code == 0 or _CODE.fullmatch(spell(code))):
                continue
            is_code = values == code
            if _stands_apart(code, values[~is_code & ~np.isnan(values)], int(is_code.sum())):
                remedy = "empty those cells" if code == 0 else f"say --missing={spell(code)}"
                message = (
                    f"{name!r} holds {spell(code)} in {counted(is_code.sum(), 'row')}, apart from "
                    f"all its other values. If that means unknown, {remedy}."
                )
                mended = WithCells(name, problem.frame[name].mask(is_code))
                yield Defect(
                    "sentinel",
                    message,
                    "medium" if code else "low",
                    (name,),
                    problem.row_numbers(is_code),
                    mended=mended,
                )


def _stands_apart(code: float, rest: Array, count: int) -> bool:
    distinct = np.unique(rest[sampled(len(rest), 20_000)])
    if len(distinct) < 2:
        return False
    gap, spread = np.abs(rest - code).min(), np.ptp(distinct)
    if code == 0:
        return bool(
            count >= 3 and count < len(rest) and len(distinct) >= 20 and gap > 0.25 * spread
        )
    if -10 < code < 0:
        return bool(
            count >= 3
            and len(distinct) >= 10
            and rest.min() >= 0
            and (rest.min() > 0 or (rest % 1).any() or count > 2 * np.sum(rest == 0))
        )
    return bool(gap > (0.5 if count > 1 else 2) * spread or (code < 0 <= rest.min() and count > 1))


def outliers(problem: Problem, explained: set[str]) -> Iterator[Defect]:
    """A skewed column is judged on the log scale too, so that its long tail is no defect."""
    for name, values in numbers(problem).items():
        known = values[~np.isnan(values)]
        if name in explained or len(known) < 30:
            continue
        low, middle, high = np.quantile(known[sampled(len(known), 50_000)], [0.05, 0.5, 0.95])
        far = (values > high + 8 * (high - low)) | (values < low - 8 * (high - low))
        if low >= 0 and high > middle > 0:
            far &= (values < 0) | (values > high * (high / middle) ** 2.5)
        if high > middle > low and 0 < far.sum() <= 0.01 * len(known) + 1:
            rows = problem.row_numbers(far)
            worst = np.argmax(np.abs(values[far] - middle))
            message = (
                f"{name!r} is far out in {counted(len(rows), 'row')}: {spell(values[far][worst])} "
                f"in row {rows[worst]}, where nine in ten lie from {low:.4g} to {high:.4g}. Check "
                "for slips; --bands tames real ones."
            )
            yield Defect(
                "outliers",
                message,
                "low",
                (name,),
                rows,
                mended=WithCells(name, problem.frame[name].mask(far)),
            )
