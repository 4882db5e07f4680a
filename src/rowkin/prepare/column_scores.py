"""Each column's association with a target, for a frame as it is, an array or a sparse matrix."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from rowkin.options.public import public
from rowkin.prepare import association
from rowkin.prepare.association import BinnedColumn, Significance
from rowkin.prepare.relevance import relevance
from rowkin.prepare.step import Step, target_series
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map

# A target with more different whole numbers than this is a count or an amount, not class labels.
_MOST_CLASSES = 20


def binned_inputs(
    step: Step, X: Any, y: Any, jobs: int | None
) -> tuple[list[BinnedColumn], BinnedColumn]:
    """The columns and the target. The step learns their names."""
    table, frame = step._learn_schema(X)
    target = target_series(table, y)
    if not _is_amount(target):
        target = target.astype("category")
    columns = parallel_map(BinnedColumn.of, [cells for _, cells in frame.items()], jobs=jobs)
    return columns, BinnedColumn.of(target)


def _is_amount(target: pd.Series) -> bool:
    if target.dtype.kind not in "iuf":
        return False
    return bool(target.nunique() > _MOST_CLASSES or (target % 1).any())


@public()
def mutual_information(X: Any, y: ArrayLike, *, n_jobs: int | None = None) -> Array:
    """Each column's mutual information with `y`, in nats, less what chance would give.

    It is ``H * (I - E) / (H - E)``, where `I` is the plain mutual information, `E` its mean over
    shuffles, and `H` the lesser of the two entropies. Numbers are banded by rank and gaps form a
    band, so no seed or unit changes the answer. It can be the `score_func` of a `SelectKBest`.

    Parameters
    ----------
    X
        A frame as it is, an array or a sparse matrix.
    y
        An amount if it holds fractions or over 20 different numbers, and otherwise classes.
    n_jobs
        How many cores to use: all by default or with -1, all but one with -2.

    Returns
    -------
    ndarray
        One score for each column.

    References
    ----------
    Vinh, Epps and Bailey (2010). Information theoretic measures for clusterings comparison.
    Journal of Machine Learning Research 11.

    Examples
    --------
    >>> mutual_information([[0, 5], [1, 5]] * 20, ["a", "b"] * 20).round(3)
    array([0.693, 0.   ])
    """
    columns, target = binned_inputs(Step(), X, y, n_jobs)
    return relevance(columns, target, "mi")


@public()
def chi_squared(X: Any, y: ArrayLike, *, n_jobs: int | None = None) -> pd.DataFrame:
    """Pearson's test of each column, with numbers banded by rank, against `y`.

    The statistic is ``sum((observed - expected) ** 2 / expected)`` over the table of counts. To
    select by it in a pipeline, use ``ColumnSelector(method="chi2")``.

    Parameters
    ----------
    X, y, n_jobs
        As in `mutual_information`.

    Returns
    -------
    DataFrame
        For each column, the `statistic`, its degrees of `freedom` and `p`.

    Examples
    --------
    >>> chi_squared([[0], [1]] * 20, ["a", "b"] * 20)["statistic"].tolist()
    [40.0]
    """
    return _test_each_column(association.chi_squared, X, y, n_jobs)


@public()
def f_test(X: Any, y: ArrayLike, *, n_jobs: int | None = None) -> pd.DataFrame:
    """The F test of each column against `y`: of a line, or of an analysis of variance.

    The statistic is the explained over the residual mean square, on the rows without a gap. For
    two categories it is Pearson's, over its degrees of freedom. To select by it in a pipeline, use
    ``ColumnSelector(method="f")``.

    Parameters
    ----------
    X, y, n_jobs
        As in `mutual_information`.

    Returns
    -------
    DataFrame
        For each column, the `statistic`, the degrees of `freedom` of its numerator and `p`.

    Examples
    --------
    >>> f_test([[1], [3], [5], [7]], ["a", "a", "b", "b"])["statistic"].tolist()
    [8.0]
    """
    return _test_each_column(association.f_test, X, y, n_jobs)


def _test_each_column(
    test: Callable[[BinnedColumn, BinnedColumn], Significance], X: Any, y: Any, jobs: int | None
) -> pd.DataFrame:
    step = Step()
    columns, target = binned_inputs(step, X, y, jobs)
    results = [test(column, target) for column in columns]
    return pd.DataFrame(results, index=step.schema_.names, columns=list(Significance._fields))
