"""Rank columns without a model, with how stable the ranking is and what chance would score."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd

from rowkin.api.inputs import set_up
from rowkin.errors import listing, require
from rowkin.findings import Finding, worst_first
from rowkin.options.study import SelectionMethod
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.projection import Projection
from rowkin.prepare.relevance import (
    Coded,
    chi_squared,
    coded_target,
    f_test,
    mutual,
    redundancies,
    relevance,
)
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map, single_threaded
from rowkin.runtime.seeding import generator

_ROUNDS = 100
_MOST_CELLS = 2_000_000
_MOST_COMPARED = 300


@dataclass(frozen=True, repr=False)
class Selection:
    """`ranking` has a row for each column, best first.

    `picked` is the share of half-samples in which the column is among the best `k`. `shuffled` is
    the score that it reaches in 5% of shuffles of the target, and `p` the share of shuffles in
    which any column scores as well. `components` describes the first principal components.
    """

    ranking: pd.DataFrame
    k: int
    method: str
    rows: int
    components: pd.DataFrame
    problem: Problem
    seed: int

    @property
    def findings(self) -> tuple[Finding, ...]:
        return worst_first(self.problem.findings)

    @property
    def selected(self) -> list[str]:
        return self.ranking["column"][: self.k].tolist()

    def __repr__(self) -> str:
        return f"<Selection of {self.k} among {len(self.ranking):,} columns: see .ranking>"

    def files(self) -> dict[str, Any]:
        return {"ranking.csv": self.ranking}

    def summary(self) -> dict[str, Any]:
        kept = ("method", "k", "rows", "selected", "ranking", "components", "seed")
        return {key: getattr(self, key) for key in kept} | {
            "findings": [each.summary() for each in self.findings]
        }


def select(
    table: Any, target: str, *, k: int | None = None, method: SelectionMethod = "mi", **options: Any
) -> Selection:
    """Rank the columns of a table by how strongly each goes with the target.

    Parameters
    ----------
    k
        How many columns count as picked. By default 10, or half of fewer than 20.
    method
        Mutual information ("mi"), "chi2", "f" or recursive elimination ("rfe").
    **options
        Those of `fit` that read the table and give columns their parts, `seed` and `jobs`.
    """
    require(
        method in get_args(SelectionMethod),
        f"method must be one of {listing(get_args(SelectionMethod))}, not {method!r}.",
    )
    problem, procedure = set_up(table, target, options)
    names, seed = np.array(problem.schema.names, object), procedure.seed
    k = min(10, (len(names) + 1) // 2) if k is None else k
    require(1 <= k <= len(names), f"k must be from 1 to the {len(names)} input columns, not {k}.")
    rows, coded = coded_target(problem.outcome, problem.family, seed)
    kept = np.sort(generator(seed).permutation(len(rows))[: max(_MOST_CELLS // len(names), 2_000)])
    frame, coded = problem.frame.iloc[rows[kept]], coded.take(kept)
    columns = [Coded.of(cells) for _, cells in frame.items()]

    def trial(number: int) -> tuple[Array, Array]:
        order = generator(seed, number).permutation(len(frame))
        half = np.sort(order[: (len(order) + 1) // 2])
        return relevance(
            [each.take(half) for each in columns], coded.take(half), method
        ), relevance(columns, coded.take(order), method)

    halves, shuffles = np.swapaxes(
        parallel_map(trial, range(_ROUNDS), jobs=procedure.jobs, stage="Resampling"), 0, 1
    )
    with single_threaded():
        scores = relevance(columns, coded, method)
        order = np.argsort(-scores, kind="stable")
        repeats = {
            order[later]: names[order[earlier]]
            for later, (earlier, _) in redundancies(
                [columns[place] for place in order[:_MOST_COMPARED]]
            ).items()
        }
        features = Encoder.learn(problem.schema, frame).encode(frame)
        components = Projection.learn(features, min(5, len(features.info))).described(features.info)
    ranking = pd.DataFrame(
        {
            "column": names,
            "rank": np.argsort(order) + 1,
            "score": scores,
            "picked": (np.argsort(np.argsort(-halves, 1, kind="stable"), 1) < k).mean(0),
            "shuffled": np.quantile(shuffles, 0.95, 0),
            # Some column always survives every round of elimination, whatever the target.
            "p": np.nan
            if method == "rfe"
            else (1 + (shuffles.max(1)[:, None] >= scores).sum(0)) / (1 + _ROUNDS),
            "redundant_with": pd.array([repeats.get(place) for place in range(len(names))], "str"),
            "mutual_information": [mutual(each, coded) for each in columns],
            "chi_squared_p": [chi_squared(each, coded)[2] for each in columns],
            "f_test_p": [f_test(each, coded)[2] for each in columns],
        }
    )
    return Selection(
        ranking.iloc[order].reset_index(drop=True), k, method, len(frame), components, problem, seed
    )
