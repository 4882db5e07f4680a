"""Hazard ratios and cumulative odds ratios as they are published: unshrunk, with intervals."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rowkin.families import CumulativeLogit, Hazards
from rowkin.findings import counted
from rowkin.models.linear.dependence import Sandwich, dependence_sentences, dependent_errors
from rowkin.models.linear.effects import contrast_tables
from rowkin.models.linear.products import dense
from rowkin.models.linear.rubin import (
    Coefficients,
    Inference,
    imputation_sentences,
    over_imputations,
)
from rowkin.models.linear.sandwich import Errors
from rowkin.models.linear.solvers import MOST_COLUMNS_FOR_HESSIAN
from rowkin.models.linear.treatment import TreatmentDesign
from rowkin.models.sample import Sample
from rowkin.models.staged.cox import PartialLikelihood, proportionality
from rowkin.models.staged.maximum import Likelihood, Maximum, errors_of, maximise, needs_sandwich
from rowkin.models.staged.thresholds import CumulativeLikelihood
from rowkin.outcome import Outcome
from rowkin.predictors.linear import Linear
from rowkin.records import Array
from rowkin.stats.proportionality import drifting_columns
from rowkin.tasks import Task

PROPORTIONALITY = "proportional_hazards"
_NOT_PROPORTIONAL = "The odds ratio differs from one cut to the next, so this is only its mean."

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
    estimate, tabulate = _PUBLISHERS[task.family.name]

    def infer(filled: Sample) -> Inference | None:
        design = TreatmentDesign.published(predictor, filled.features, at_knots)
        has_room = 1 < len(design.kept) < len(filled.outcome)
        return estimate(design, filled, task) if has_room else None

    inference = over_imputations(infer, predictor, sample, task)
    return {} if inference is None else tabulate(inference, sample, task)


def _cox(design: TreatmentDesign, sample: Sample, task: Any) -> Inference | None:
    """For each cause that has events enough. The other causes censor it."""
    outcome: Any = sample.outcome
    matrix = dense(design.matrix)[:, 1:]
    equations = {}
    tests = {}
    for number, cause in enumerate(task.causes, 1):
        events_a_coefficient = 1 if number == 1 else _EVENTS_A_COMPETING_COEFFICIENT
        if np.sum(outcome.y == number) > events_a_coefficient * matrix.shape[1]:
            likelihood = PartialLikelihood(matrix, outcome, number)
            maximum = maximise(likelihood, np.zeros(matrix.shape[1]))
            equations[cause] = _slopes(design, likelihood, maximum, sample)
            tests[cause] = proportionality(likelihood, maximum, _coefficients_by_column(design))
    return Inference(design, equations, tests) if task.causes[0] in equations else None


def _hazard_ratios(inference: Inference, sample: Sample, task: Any) -> Tables:
    by_cause = {}
    for cause, coefficients in inference.equations.items():
        design = inference.design
        if cause != task.causes[0]:
            # Bends were looked for in the cause of interest alone.
            design = replace(design, straightened=())
        by_cause[cause] = contrast_tables(design, coefficients, sample.selected_share)
        by_cause[cause][PROPORTIONALITY] = inference.tests[cause]
    tables = by_cause[task.causes[0]]
    opening = "The effects are Cox's unpenalised hazard ratios, with Efron's rule for ties."
    if len(task.causes) > 1:
        tables |= {name: _of_all_causes(by_cause, name) for name in ("effects", PROPORTIONALITY)}
        opening += " Each is on the rate of one cause among those still free of any."
    tables["effects"].attrs["method"] = _method(opening, inference, sample)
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


def _cumulative_logits(design: TreatmentDesign, sample: Sample, task: Task) -> Inference:
    outcome = sample.outcome
    # A class that no row holds has no threshold to estimate.
    ranks = np.unique(outcome.y, return_inverse=True)[1]
    rows = Outcome.of(ranks, weight=outcome.weight, group=outcome.group)
    likelihood = CumulativeLikelihood(dense(design.matrix)[:, 1:], rows)
    maximum = maximise(likelihood, likelihood.start())
    tests = likelihood.odds_tests(maximum, _coefficients_by_column(design))
    return Inference(design, {"": _slopes(design, likelihood, maximum, sample)}, {"": tests})


def _odds_ratios(inference: Inference, sample: Sample, task: Task) -> Tables:
    (coefficients,) = inference.equations.values()
    tables = contrast_tables(inference.design, coefficients, sample.selected_share)
    effects = tables["effects"]
    (tests,) = inference.tests.values()
    differs = effects["column"].isin(drifting_columns(tests)) & (effects["size"] > 0)
    effects.loc[differs, "note"] = (effects["note"] + f" {_NOT_PROPORTIONAL}").str.strip()
    opening = (
        "The effects are unpenalised proportional odds ratios: each multiplies the odds of any "
        "class or a higher one, against the lower ones."
    )
    tables["effects"].attrs["method"] = _method(opening, inference, sample)
    return tables


def _slopes(
    design: TreatmentDesign, likelihood: Likelihood, maximum: Maximum, sample: Sample
) -> Coefficients:
    own, covariance = errors_of(likelihood, maximum, sample.outcome)

    def clustered(group: Array) -> Errors:
        errors, _ = errors_of(likelihood, maximum, replace(sample.outcome, group=group))
        # A fit follows each of a few blocks closely. This is about what a jackknife would add.
        inflation = np.sqrt(1 + 1 / max(group.max(), 1))
        return errors._replace(standard_error=inflation * errors.standard_error)

    sandwich = Sandwich(
        clustered=clustered,
        influences=lambda: [likelihood.row_scores(maximum.parameters) @ maximum.covariance],
    )
    # The slopes come last. The shape stands in for the intercept, which is no effect.
    slopes = np.arange(1 - len(design.kept), 0)
    kept = np.append(0, slopes)
    return Coefficients(
        values=np.append(0, maximum.parameters[slopes]),
        errors=dependent_errors(sandwich, own, sample).take(kept),
        covariance=covariance[np.ix_(kept, kept)],
        divergence=np.append(0, maximum.divergence[slopes]),
    )


def _method(opening: str, inference: Inference, sample: Sample) -> str:
    sentences = [opening]
    if any(each.divergence.any() for each in inference.equations.values()):
        sentences.append("A weak prior keeps those that the rows bound on one side only finite.")
    if sample.n_groups < len(sample.outcome):
        sentences.append(
            f"Their errors are robust, and allow for {counted(sample.n_groups, 'group')}."
        )
    elif needs_sandwich(sample.outcome):
        sentences.append("Their errors are robust, and each weighted row is one observation.")
    else:
        sentences.append("Their intervals are Wald's, for independent rows.")
    sentences += [*dependence_sentences(sample), *imputation_sentences(sample)]
    if sample.selected_share < 1:
        sentences.append(
            "The columns were selected on the same rows, so the intervals are widened."
        )
    return " ".join(sentences)


# What estimates the coefficients, and what makes tables of them.
_PUBLISHERS = {
    Hazards.name: (_cox, _hazard_ratios),
    CumulativeLogit.name: (_cumulative_logits, _odds_ratios),
}
