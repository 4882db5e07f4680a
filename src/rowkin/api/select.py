"""Rank columns without a model, with how stable the ranking is and what chance would score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack, get_args

import numpy as np
import pandas as pd

from rowkin.api.inputs import STUDY_GROUPS, set_up
from rowkin.errors import listing, require
from rowkin.findings import Finding, worst_first
from rowkin.options.network import EdgeKeywords
from rowkin.options.public import public
from rowkin.options.reading import ReadingKeywords
from rowkin.options.study import FitOptions, RunKeywords, SelectionMethod
from rowkin.options.task import TaskKeywords
from rowkin.prepare.association import BinnedColumn, chi_squared, f_test, mutual_information
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.projection import Projection
from rowkin.prepare.relevance import coded_target, redundancies, relevance
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map, single_threaded
from rowkin.runtime.seeding import generator
from rowkin.spelling import option

# Enough for a p-value of 0.01.
_N_RESAMPLES = 100
# Every resample scores every column, so a large table is sampled, though never to very few rows.
_MOST_CELLS = 2_000_000
_FEWEST_ROWS_SAMPLED = 2_000
# Finding redundant columns costs the square of their number.
_MOST_COMPARED = 300
# As many as a reader can take in.
_USUAL_K = 10
_COMPONENTS_DESCRIBED = 5


@dataclass(frozen=True, repr=False, kw_only=True)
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
        findings = [each.summary() for each in self.findings]
        return {key: getattr(self, key) for key in kept} | {"findings": findings}


class SelectKeywords(ReadingKeywords, EdgeKeywords, TaskKeywords, RunKeywords):
    pass


@public(*STUDY_GROUPS)
def select(
    table: Any,
    target: str,
    *,
    k: int | None = None,
    method: SelectionMethod = "mi",
    **options: Unpack[SelectKeywords],
) -> Selection:
    """Rank the columns of a table by how strongly each goes with the target.

    The ranking is repeated on half-samples, for its stability, and on shuffles of the target. A
    column's p is ``(1 + shuffles whose best score is as high) / (1 + shuffles)``, which allows for
    the number of columns.

    Parameters
    ----------
    table
        A path or a data frame.
    target
        The column to compare the others with.
    k
        How many columns count as picked. By default 10, or half of fewer than 20.
    method
        Mutual information ("mi"), "chi2", "f" or recursive elimination ("rfe").

    Returns
    -------
    Selection
        The `ranking`, with a row for each column, and the `selected` names.

    References
    ----------
    Meinshausen and Bühlmann (2010). Stability selection. Journal of the Royal Statistical Society
    B 72.

    Westfall and Young (1993). Resampling-Based Multiple Testing. Wiley.
    """
    methods = get_args(SelectionMethod)
    require(
        method in methods, f"{option('method')} must be one of {listing(methods)}, not {method!r}."
    )
    setup = set_up(table, target, options)
    problem = setup.problem
    seed = setup.options.seed
    n_columns = len(problem.schema.columns)
    k = min(_USUAL_K, (n_columns + 1) // 2) if k is None else k
    require(
        1 <= k <= n_columns,
        f"{option('k')} must be from 1 to the {n_columns} input columns, not {k}.",
    )
    rows, coded = coded_target(problem.outcome, problem.task, seed)
    most_rows = max(_MOST_CELLS // n_columns, _FEWEST_ROWS_SAMPLED)
    sample = np.sort(generator(seed).permutation(len(rows))[:most_rows])
    frame = problem.frame.iloc[rows[sample]]
    ranking = _ranking(frame, coded.take(sample), k, method, setup.options)
    with single_threaded():
        features = Encoder.learn(problem.schema, frame).encode(frame)
        projection = Projection.learn(features, min(_COMPONENTS_DESCRIBED, len(features.info)))
    return Selection(
        ranking=ranking,
        k=k,
        method=method,
        rows=len(frame),
        components=projection.described(features.info),
        problem=problem,
        seed=seed,
    )


def _ranking(
    frame: pd.DataFrame, target: BinnedColumn, k: int, method: SelectionMethod, options: FitOptions
) -> pd.DataFrame:
    names = list(frame.columns)
    columns = [BinnedColumn.of(frame[name]) for name in names]
    on_halves, on_shuffles = _resampled_scores(columns, target, method, options)
    with single_threaded():
        scores = relevance(columns, target, method)
        best_first = np.argsort(-scores, kind="stable")
        redundant = redundancies([columns[index] for index in best_first[:_MOST_COMPARED]])
    repeats = {
        best_first[later]: names[best_first[earlier]] for later, (earlier, _) in redundant.items()
    }
    rank_in_halves = np.argsort(np.argsort(-on_halves, axis=1, kind="stable"), axis=1)
    n_as_high = (on_shuffles.max(axis=1)[:, None] >= scores).sum(axis=0)
    ranking = pd.DataFrame(
        {
            "column": names,
            "rank": np.argsort(best_first) + 1,
            "score": scores,
            "picked": (rank_in_halves < k).mean(axis=0),
            "shuffled": np.quantile(on_shuffles, 0.95, axis=0),
            # Some column always survives every round of elimination, whatever the target.
            "p": np.nan if method == "rfe" else (1 + n_as_high) / (1 + _N_RESAMPLES),
            "redundant_with": pd.array([repeats.get(index) for index in range(len(names))], "str"),
            "mutual_information": [mutual_information(column, target) for column in columns],
            "chi_squared_p": [chi_squared(column, target)[2] for column in columns],
            "f_test_p": [f_test(column, target)[2] for column in columns],
        }
    )
    return ranking.iloc[best_first].reset_index(drop=True)


def _resampled_scores(
    columns: Sequence[BinnedColumn],
    target: BinnedColumn,
    method: SelectionMethod,
    options: FitOptions,
) -> tuple[Array, Array]:
    """A row of scores for each half-sample, and one for each shuffle of the target."""

    def resample(number: int) -> tuple[Array, Array]:
        order = generator(options.seed, number).permutation(len(target.fine))
        half = np.sort(order[: (len(order) + 1) // 2])
        on_half = relevance([column.take(half) for column in columns], target.take(half), method)
        return on_half, relevance(columns, target.take(order), method)

    found = parallel_map(resample, range(_N_RESAMPLES), jobs=options.jobs, stage="Resampling")
    on_halves, on_shuffles = np.swapaxes(found, 0, 1)
    return on_halves, on_shuffles
