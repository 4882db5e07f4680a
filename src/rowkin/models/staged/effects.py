"""Hazard ratios and cumulative odds ratios as they are published: unshrunk, with intervals."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rowkin.families import CumulativeLogit, Hazards
from rowkin.findings import counted
from rowkin.models.linear.effects import Coefficients, contrast_tables
from rowkin.models.linear.products import dense
from rowkin.models.linear.sandwich import Errors
from rowkin.models.linear.solvers import MOST_COLUMNS_FOR_HESSIAN
from rowkin.models.linear.treatment import TreatmentDesign
from rowkin.models.sample import Sample
from rowkin.models.staged.cox import PartialLikelihood, proportionality
from rowkin.models.staged.maximum import Likelihood, Maximum, errors_of, maximise, needs_sandwich
from rowkin.models.staged.thresholds import CumulativeLikelihood
from rowkin.outcome import Outcome
from rowkin.predictors.linear import Linear
from rowkin.tasks import Task

PROPORTIONALITY = "proportional_hazards"

# These likelihoods take a dense design, and a few more arrays of its size: 2 GB in all.
_MOST_CELLS = 60_000_000

# With fewer, a competing cause would only lengthen the table by ratios that say nothing.
_EVENTS_A_COMPETING_COEFFICIENT = 2

type Tables = dict[str, pd.DataFrame]


def staged_tables(
    predictor: Linear, sample: Sample, task: Task, at_knots: Collection[int] = ()
) -> Tables:
    """As `linear_tables`. There are none where the coefficients are too many."""
    width = predictor.design.width
    if width > MOST_COLUMNS_FOR_HESSIAN or width * len(sample.outcome) > _MOST_CELLS:
        return {}
    design = TreatmentDesign.published(predictor, sample.features, at_knots)
    if not 1 < len(design.kept) < len(sample.outcome):
        return {}
    return _PUBLISHERS[task.family.name](design, sample, task)


def _hazard_ratios(design: TreatmentDesign, sample: Sample, task: Any) -> Tables:
    """For each cause that has events enough. The other causes censor it."""
    outcome: Any = sample.outcome
    matrix = dense(design.matrix)[:, 1:]
    by_cause = {}
    has_runaway = False
    for number, cause in enumerate(task.causes, 1):
        events_a_coefficient = 1 if number == 1 else _EVENTS_A_COMPETING_COEFFICIENT
        if np.sum(outcome.y == number) > events_a_coefficient * matrix.shape[1]:
            likelihood = PartialLikelihood(matrix, outcome, number)
            maximum = maximise(likelihood, np.zeros(matrix.shape[1]))
            check = proportionality(likelihood, maximum, _coefficients_by_column(design))
            by_cause[cause] = _tables(design, likelihood, maximum, sample) | {
                PROPORTIONALITY: check
            }
            has_runaway |= bool(maximum.divergence.any())
    if task.causes[0] not in by_cause:
        return {}
    tables = by_cause[task.causes[0]]
    opening = "The effects are Cox's unpenalised hazard ratios, with Efron's rule for ties."
    if len(task.causes) > 1:
        tables |= {name: _of_all_causes(by_cause, name) for name in ("effects", PROPORTIONALITY)}
        opening += " Each is on the rate of one cause among those still free of any."
    tables["effects"].attrs["method"] = _method(opening, sample, has_runaway=has_runaway)
    return tables


def _of_all_causes(by_cause: Mapping[str, Tables], name: str) -> pd.DataFrame:
    labelled = [tables[name].assign(cause=cause) for cause, tables in by_cause.items()]
    return pd.concat(labelled, ignore_index=True)


def _coefficients_by_column(design: TreatmentDesign) -> dict[str, list[int]]:
    """Their positions once the intercept and any aliases are gone."""
    positions = {int(index): position for position, index in enumerate(design.kept[1:])}
    found = defaultdict(list)
    for contrast in design.contrasts:
        if contrast.index in positions:
            found[contrast.column].append(positions[contrast.index])
    return found


def _odds_ratios(design: TreatmentDesign, sample: Sample, task: Task) -> Tables:
    outcome = sample.outcome
    # A class that no row holds has no threshold to estimate.
    ranks = np.unique(outcome.y, return_inverse=True)[1]
    rows = Outcome.of(ranks, weight=outcome.weight, group=outcome.group)
    likelihood = CumulativeLikelihood(dense(design.matrix)[:, 1:], rows)
    maximum = maximise(likelihood, likelihood.start())
    tables = _tables(design, likelihood, maximum, sample)
    opening = (
        "The effects are unpenalised proportional odds ratios: each multiplies the odds of any "
        "class or a higher one, against the lower ones."
    )
    has_runaway = bool(maximum.divergence.any())
    tables["effects"].attrs["method"] = _method(opening, sample, has_runaway=has_runaway)
    return tables


def _tables(
    design: TreatmentDesign, likelihood: Likelihood, maximum: Maximum, sample: Sample
) -> Tables:
    errors, covariance = errors_of(likelihood, maximum, sample.outcome)
    # The slopes come last. The shape stands in for the intercept, which is no effect.
    slopes = np.arange(1 - len(design.kept), 0)
    kept = np.append(0, slopes)
    coefficients = Coefficients(
        values=np.append(0, maximum.parameters[slopes]),
        errors=Errors(
            errors.standard_error[kept], errors.degrees_of_freedom[kept], errors.is_robust
        ),
        covariance=covariance[np.ix_(kept, kept)],
        divergence=np.append(0, maximum.divergence[slopes]),
    )
    return contrast_tables(design, coefficients, sample.selected_share)


def _method(opening: str, sample: Sample, *, has_runaway: bool) -> str:
    sentences = [opening]
    if has_runaway:
        sentences.append("A weak prior keeps those that the rows bound on one side only finite.")
    if sample.n_groups < len(sample.outcome):
        sentences.append(
            f"Their errors are robust, and allow for {counted(sample.n_groups, 'group')}."
        )
    elif needs_sandwich(sample.outcome):
        sentences.append("Their errors are robust, and each weighted row is one observation.")
    else:
        sentences.append("Their intervals are Wald's, for independent rows.")
    if sample.selected_share < 1:
        sentences.append(
            "The columns were selected on the same rows, so the intervals are widened."
        )
    return " ".join(sentences)


_PUBLISHERS = {Hazards.name: _hazard_ratios, CumulativeLogit.name: _odds_ratios}
