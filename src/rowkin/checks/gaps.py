"""Patterns in the empty cells."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowkin.checks.defect import Defect, sampled
from rowkin.data.schema import Column
from rowkin.errors import listing
from rowkin.prepare.relevance import Coded, chi_squared, coded_target
from rowkin.problem.problem import Problem
from rowkin.problem.rates import rates_by_band


def gaps(problem: Problem) -> Iterator[Defect]:
    empty = problem.frame.isna()
    empty = empty.loc[:, (empty.sum() >= 5) & ~empty.all()]
    if not empty.shape[1]:
        return
    if mostly := tuple(empty.columns[empty.mean() > 0.4]):
        message = (
            f"{listing(mostly)}: empty in over 40% of the rows. The models take gaps as they are; "
            "--impute fills them."
        )
        yield Defect("many_gaps", message, "low", mostly)
    sample = empty.iloc[sampled(len(empty), 5_000)].loc[:, lambda frame: frame.any() & ~frame.all()]
    together = (
        pd.DataFrame(np.atleast_2d(np.corrcoef(sample.T)) > 0.9, columns=sample.columns)
        if sample.shape[1]
        else pd.DataFrame()
    )
    for block in dict.fromkeys(
        tuple(sample.columns[row]) for row in together.to_numpy() if row.sum() > 1
    ):
        message = (
            f"{listing(block)} are empty in the same rows, as when a form or a test is skipped. "
            "Find out who skips it."
        )
        yield Defect(
            "gaps_together",
            message,
            "low",
            block,
            problem.row_numbers(empty[list(block)].all(axis=1).to_numpy()),
        )
    rows, target = coded_target(problem.outcome, problem.task, 0)
    for name, is_empty in empty.items():
        if (
            chi_squared(Coded(is_empty.to_numpy(np.int32)[rows], None), target)[2]
            < 1e-4 / empty.shape[1]
        ):
            cells = is_empty.map({True: "empty", False: "filled"}).astype("category")
            view = rates_by_band(problem, Column(name, "category"), cells, least=1)
            message = (
                f"Whether {name!r} is empty goes with the target: the {problem.unit} is "
                f"{view['actual'].iloc[0]:.3g} against {view['actual'].iloc[1]:.3g}. "
                f"If it is filled in only after the outcome is known, say --drop {name!r}."
            )
            yield Defect("telling_gaps", message, "medium", (name,), view=view)
