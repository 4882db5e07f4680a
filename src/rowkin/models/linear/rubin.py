"""Coefficients with their errors, and Rubin's (1987) rules for pooling them over imputations."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from rowkin.models.linear.imputations import imputations, n_imputations
from rowkin.models.linear.sandwich import Errors
from rowkin.models.linear.treatment import TreatmentDesign
from rowkin.models.sample import Sample
from rowkin.predictors.linear import Linear
from rowkin.records import Array
from rowkin.tasks import Task

_TINY = 1e-300


@dataclass(frozen=True, kw_only=True)
class Coefficients:
    """One equation's, for the columns of a treatment design, in the target's units.

    Attributes
    ----------
    covariance
        Only its correlations are used. The `errors` give their sizes.
    divergence
        1 or -1 for each that maximum likelihood would send up or down without bound.
    """

    values: Array
    errors: Errors
    covariance: Array
    divergence: Array
    is_firth: bool = False


@dataclass(frozen=True)
class Inference:
    """Of each equation, by its class or cause: the coefficients, and any table of tests."""

    design: TreatmentDesign
    equations: dict[str, Coefficients]
    tests: dict[str, pd.DataFrame] = field(default_factory=dict)


def over_imputations(
    infer: Callable[[Sample], Inference | None], predictor: Linear, sample: Sample, task: Task
) -> Inference | None:
    """What `infer` gives of a sample without gaps, or else pooled over their fillings."""
    terms = predictor.design.terms
    logged = [index for index, term in enumerate(terms) if term.floor is not None]
    found = []
    for filled in imputations(sample, task, logged):
        if (inference := infer(filled)) is None:
            return None
        found.append(replace(inference, design=replace(inference.design, matrix=None)))
    if len(found) == 1:
        return found[0]
    # Now and then a filling makes one rare level follow from others.
    shapes = [(each.design.kept.tobytes(), *each.equations) for each in found]
    ((usual, _),) = Counter(shapes).most_common(1)
    found = [each for each, shape in zip(found, shapes, strict=True) if shape == usual]
    if len(found) == 1:
        return None
    first = found[0]
    return Inference(
        first.design,
        {name: pooled([each.equations[name] for each in found]) for name in first.equations},
        {name: _median_tests([each.tests[name] for each in found]) for name in first.tests},
    )


def pooled(fits: Sequence[Coefficients]) -> Coefficients:
    """The variance is the mean of those within the fits, and that between them."""
    count = len(fits)
    values = np.array([each.values for each in fits])
    variances = np.array([each.errors.standard_error**2 for each in fits])
    within = variances.mean(axis=0)
    between = (1 + 1 / count) * np.atleast_2d(np.cov(values, rowvar=False))
    variance = within + np.diag(between)
    missing_share = np.diag(between) / (variance + _TINY)
    inverse_freedom = np.mean([1 / each.errors.degrees_of_freedom for each in fits], axis=0)
    # Satterthwaite's, which are Rubin's where the fits' own are infinite.
    spread = missing_share**2 / (count - 1) + (1 - missing_share) ** 2 * inverse_freedom

    covariance = np.mean([each.covariance for each in fits], axis=0)
    size = np.sqrt(np.nan_to_num(within) / (np.diag(covariance) + _TINY))
    errors = Errors(
        np.sqrt(variance),
        1 / (spread + _TINY),
        is_robust=fits[0].errors.is_robust,
        is_confined=np.any([each.errors.is_confined for each in fits], axis=0),
    )
    return Coefficients(
        values=values.mean(axis=0),
        errors=errors,
        covariance=covariance * np.outer(size, size) + between,
        divergence=np.round(np.mean([each.divergence for each in fits], axis=0)),
        is_firth=2 * sum(each.is_firth for each in fits) > count,
    )


def _median_tests(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The median p-value, after Eekhout, van de Wiel and Heymans (2017)."""
    by_column = pd.concat(tables).groupby("column", sort=False, as_index=False)
    return by_column.median().astype(tables[0].dtypes)


def imputation_sentences(sample: Sample) -> list[str]:
    if sample.gaps is None:
        return []
    return [
        f"The gaps were filled {n_imputations(sample.gaps)} times by chained equations, from the "
        "other columns and the outcome, and the results were pooled by Rubin's rules."
    ]
