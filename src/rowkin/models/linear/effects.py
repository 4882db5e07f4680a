"""The effects of a linear model as they are published: unshrunk, with intervals and p-values."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from rowkin.errors import listing
from rowkin.findings import counted
from rowkin.models.linear.dependence import Sandwich, dependence_sentences, dependent_errors
from rowkin.models.linear.likelihood import UnpenalisedFit, fit_unpenalised
from rowkin.models.linear.products import quadratic_forms
from rowkin.models.linear.rubin import (
    Coefficients,
    Inference,
    imputation_sentences,
    over_imputations,
)
from rowkin.models.linear.sandwich import Errors, row_influences, standard_errors
from rowkin.models.linear.solvers import MOST_COLUMNS_FOR_HESSIAN
from rowkin.models.linear.treatment import Contrast, Curve, TreatmentDesign
from rowkin.models.sample import Sample
from rowkin.predictors.linear import Linear
from rowkin.prepare.features import EMPTY
from rowkin.records import Array
from rowkin.tasks import Task

_ALPHA = 0.05
_COLUMNS = ["column", "level", "effect", "low", "high", "size", "p", "note"]
_BENDS = "The effect bends, so this is only its mean slope."
_CONFINED = "It rests on one period or region, and includes whatever else was special there."


def linear_tables(
    predictor: Linear, sample: Sample, task: Task, at_knots: Collection[int] = ()
) -> dict[str, pd.DataFrame]:
    """The `effects`, and the `curves` of any features that are given `at_knots`.

    The shrunk `predictor` gives only the columns and a start. There is no table where the
    coefficients are too many for the rows, or for a Hessian. The effects' ``attrs["method"]`` says
    how they were made.
    """
    n_equations = max(task.family.n_outputs - 1, 1)
    if n_equations * predictor.design.width > MOST_COLUMNS_FOR_HESSIAN:
        return {}
    infer = partial(_infer, predictor, task, at_knots)
    inference = over_imputations(infer, predictor, sample, task)
    if inference is None:
        return {}
    by_class = {
        name: contrast_tables(inference.design, coefficients, sample.selected_share)
        for name, coefficients in inference.equations.items()
    }
    tables = next(iter(by_class.values()))
    if n_equations > 1:
        (against,) = (name for name in task.classes if name not in by_class)
        labelled = [
            each["effects"].assign(**{"class": name, "against": against})
            for name, each in by_class.items()
        ]
        tables = {"effects": pd.concat(labelled, ignore_index=True)}
    tables["effects"].attrs["method"] = _method(list(inference.equations.values()), sample)
    return tables


def _infer(
    predictor: Linear, task: Task, at_knots: Collection[int], sample: Sample
) -> Inference | None:
    design = TreatmentDesign.published(predictor, sample.features, at_knots)
    if len(design.kept) >= len(sample.outcome):
        return None
    outcome, shift, scale = task.family.standardise(sample.outcome)
    start = design.coefficients_of((predictor.output(sample.features.values) - shift) / scale).T
    names = [""]
    if task.family.n_outputs > 2:
        order = _commonest_then_others(outcome.y, len(task.classes))
        names = [task.classes[index] for index in order[1:]]
        outcome = replace(outcome, y=np.argsort(order)[outcome.y.astype(np.intp)].astype(float))
        start = start[order[1:]] - start[order[0]]
    fit = fit_unpenalised(design.matrix, outcome, task.family.for_mean(predictor.shape), start)
    sandwich = Sandwich(partial(standard_errors, fit), partial(row_influences, fit))
    errors = dependent_errors(sandwich, standard_errors(fit, outcome.group), sample)
    by_name = zip(names, np.split(np.arange(len(fit.coefficients)), len(names)), strict=True)
    return Inference(design, {name: _equation(fit, errors, scale, rows) for name, rows in by_name})


def _commonest_then_others(labels: Array, n_classes: int) -> Array:
    commonest = np.bincount(labels.astype(np.intp)).argmax()
    return np.append(commonest, np.delete(np.arange(n_classes), commonest))


def _equation(fit: UnpenalisedFit, errors: Errors, scale: float, rows: Array) -> Coefficients:
    return Coefficients(
        values=scale * fit.coefficients[rows],
        errors=errors.take(rows, scale),
        covariance=fit.covariance[np.ix_(rows, rows)],
        divergence=fit.divergence[rows],
        is_firth=fit.is_firth,
    )


def contrast_tables(
    design: TreatmentDesign, coefficients: Coefficients, selected_share: float = 1.0
) -> dict[str, pd.DataFrame]:
    """The `effects` and, if the design has splines, their `curves`.

    An effect is of a level against its column's first, of a number for a round step or a doubling,
    or of a spline at a knot against the middle one.
    """
    estimates = _estimates(coefficients, selected_share)
    effects = _by_contrast(estimates, design, coefficients.is_firth)
    is_slope = effects["column"].isin(design.straightened) & (effects["level"] != EMPTY)
    effects.loc[is_slope, "note"] = (effects["note"] + f" {_BENDS}").str.strip()
    if selected_share < 1:
        effects["note"] = (effects["note"] + " Widened, as the column was selected.").str.strip()
    curves = [
        _curve_table(curve, design, coefficients, estimates)
        for curve in design.curves
        if np.isin(curve.indices, design.kept).all()
    ]
    if not curves:
        return {"effects": effects}
    return {"effects": effects, "curves": pd.concat(curves, ignore_index=True)}


def _estimates(coefficients: Coefficients, selected_share: float) -> pd.DataFrame:
    """A row for each coefficient of the standardised design."""
    effect = coefficients.values
    errors = coefficients.errors
    # Firth's half an event can put a tiny level without any above the rest, which nothing shows.
    is_contrary = coefficients.divergence * effect < 0
    standard_error = np.maximum(errors.standard_error, is_contrary * np.abs(effect))
    # Benjamini and Yekutieli's (2005) level, at which selected intervals cover on average.
    quantile = stdtrit(errors.degrees_of_freedom, 1 - _ALPHA * selected_share / 2)
    statistic = np.abs(effect) / np.maximum(standard_error, np.finfo(float).tiny ** 0.5)
    p_value = 2 * stdtr(errors.degrees_of_freedom, -statistic)
    remarks = {
        "No interval: it rests on one group.": np.isnan(standard_error),
        "Separated: the rows bound it on one side only.": coefficients.divergence != 0,
        _CONFINED: errors.is_confined,
    }
    notes = np.select(list(remarks.values()), list(remarks), "")
    return pd.DataFrame(
        {
            "effect": effect,
            "low": effect - quantile * standard_error,
            "high": effect + quantile * standard_error,
            "size": np.abs(effect),
            "p": np.minimum(p_value / selected_share, 1),
            "note": notes,
        }
    )


def _curve_table(
    curve: Curve, design: TreatmentDesign, coefficients: Coefficients, estimates: pd.DataFrame
) -> pd.DataFrame:
    """A spline between its outer knots, in a pointwise band that meets the knots' intervals."""
    own = np.searchsorted(design.kept, curve.indices)
    covariance = coefficients.covariance[np.ix_(own, own)]
    half_width = (estimates["high"] - estimates["effect"]).to_numpy()[own]
    loadings = curve.basis * half_width / np.sqrt(np.diag(covariance))
    margin = np.sqrt(np.maximum(quadratic_forms(loadings, covariance), 0))
    effect = curve.basis @ coefficients.values[own]
    columns = {"effect": effect, "low": effect - margin, "high": effect + margin}
    return pd.DataFrame({"column": curve.column, "at": curve.values, **columns})


def _by_contrast(estimates: pd.DataFrame, design: TreatmentDesign, is_firth: bool) -> pd.DataFrame:
    """One equation's estimates, with rows too for reference levels and aliased columns."""
    contrasts = design.contrasts
    indices = np.array([-1 if each.index is None else each.index for each in contrasts])
    table = estimates.set_axis(design.kept).reindex(indices).reset_index(drop=True)
    if is_firth:
        contrasts = list(map(Contrast.readable, contrasts, table["effect"], strict=True))
    steps = np.array([each.step for each in contrasts])
    for name in ("effect", "low", "high"):
        table[name] = np.where(indices < 0, 0, table[name] * steps)
    table["size"] = table["size"].fillna(0)
    of_aliases = _alias_notes(design)
    notes = [of_aliases.get(index, "") for index in indices]
    table["note"] = (table["note"].fillna("") + " " + notes).str.strip()
    table.loc[indices < 0, "note"] = "The reference."
    table["column"] = [each.column for each in contrasts]
    table["level"] = [each.level for each in contrasts]
    return table[_COLUMNS]


def _alias_notes(design: TreatmentDesign) -> dict[int, str]:
    """For each aliased column of the design, and for each that takes up its effect."""
    names = {each.index: each.column for each in design.contrasts}
    notes = {}
    taken_up: dict[int, set[str]] = {}
    for index, sources in design.aliases.items():
        if index not in names:
            continue
        named = [source for source in sources.tolist() if source in names]
        for source in named:
            taken_up.setdefault(source, set()).add(names[index])
        source_names = sorted({names[source] for source in named})
        reason = f"it follows from {listing(source_names)}" if named else "it never varies"
        notes[index] = f"No estimate: {reason}."
    for index, others in taken_up.items():
        notes[index] = f"It cannot be told apart from {listing(sorted(others))}."
    return notes


def _method(equations: Sequence[Coefficients], sample: Sample) -> str:
    sentences = ["The effects are unpenalised maximum likelihood estimates."]
    if equations[0].is_firth:
        is_separated = any(each.divergence.any() for each in equations)
        reason = "the rows are separated" if is_separated else "events are few"
        sentences = [f"The effects are Firth's estimates, since {reason}."]
    if sample.n_groups < len(sample.outcome):
        groups = counted(sample.n_groups, "group")
        sentences.append(f"Their errors are robust, and allow for {groups} (CR2, Student's t).")
    elif equations[0].errors.is_robust:
        sentences.append("Their errors are robust (HC2, Student's t), for independent rows.")
    else:
        sentences.append("Their intervals are Wald's, for independent rows.")
    sentences += [*dependence_sentences(sample), *imputation_sentences(sample)]
    if np.ptp(sample.outcome.weight):
        sentences.append("Weights are relative: each row counts as one observation.")
    if sample.selected_share < 1:
        sentences.append(
            f"These columns were selected on the same rows, as the best {sample.selected_share:.0%}"
            ", so intervals and p-values are widened for that. The values still lean outwards."
        )
    return " ".join(sentences)
