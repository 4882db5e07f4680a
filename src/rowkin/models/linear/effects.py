"""The effects of a linear model as they are published: unshrunk, with intervals and p-values."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from rowkin.errors import listing
from rowkin.findings import counted
from rowkin.models.linear.likelihood import UnpenalisedFit, fit_unpenalised
from rowkin.models.linear.sandwich import Errors, standard_errors
from rowkin.models.linear.solvers import MOST_COLUMNS_FOR_HESSIAN
from rowkin.models.linear.treatment import Contrast, TreatmentDesign
from rowkin.models.sample import Sample
from rowkin.predictors.linear import Linear
from rowkin.prepare.features import EMPTY
from rowkin.records import Array
from rowkin.tasks import Task

_ALPHA = 0.05
_COLUMNS = ["column", "level", "effect", "low", "high", "size", "p", "note"]
_BENDS = "The effect bends, so this is only its mean slope."


def effects_table(
    predictor: Linear, sample: Sample, task: Task, *, at_knots: Collection[int] = ()
) -> pd.DataFrame | None:
    """Each level against its column's first, and each number for a round step or a doubling.

    A feature in `at_knots` that has a spline is given at each knot, against the middle one.
    The shrunk `predictor` gives only the columns and a start. There is no table where the
    coefficients are too many for the rows, or for a Hessian. ``attrs["method"]`` says how it was
    made.
    """
    n_equations = max(task.family.n_outputs - 1, 1)
    if n_equations * predictor.design.width > MOST_COLUMNS_FOR_HESSIAN:
        return None
    splines = [spline for spline in predictor.splines if spline.feature in at_knots]
    design = TreatmentDesign.of(predictor.design, sample.features, splines)
    if len(design.kept) >= len(sample.outcome):
        return None

    outcome, shift, scale = task.family.standardise(sample.outcome)
    start = design.coefficients_of((predictor.output(sample.features.values) - shift) / scale).T
    classes: list[str] = []
    if n_equations > 1:
        order = _commonest_then_others(outcome.y, len(task.classes))
        classes = [task.classes[index] for index in order]
        outcome = replace(outcome, y=np.argsort(order)[outcome.y.astype(np.intp)].astype(float))
        start = start[order[1:]] - start[order[0]]
    fit = fit_unpenalised(design.matrix, outcome, task.family.for_mean(predictor.shape), start)
    errors = standard_errors(fit)

    estimates = _estimates(fit, errors, scale, sample.selected_share)
    equations = np.split(np.arange(len(estimates)), n_equations)
    tables = [_by_contrast(estimates.iloc[rows], design, fit.is_firth) for rows in equations]
    if classes:
        named = zip(tables, classes[1:], strict=True)
        tables = [table.assign(**{"class": name, "against": classes[0]}) for table, name in named]
    table = pd.concat(tables, ignore_index=True)
    straightened = {spline.feature for spline in predictor.splines if spline.is_clear} - set(
        at_knots
    )
    if curved := [sample.features.info[index].name for index in straightened]:
        is_slope = table["column"].isin(curved) & (table["level"] != EMPTY)
        table.loc[is_slope, "note"] = (table["note"] + f" {_BENDS}").str.strip()
    if sample.selected_share < 1:
        table["note"] = (table["note"] + " Widened, as the column was selected.").str.strip()
    table.attrs["method"] = _method(fit, errors, sample)
    return table


def _commonest_then_others(labels: Array, n_classes: int) -> Array:
    commonest = np.bincount(labels.astype(np.intp)).argmax()
    return np.append(commonest, np.delete(np.arange(n_classes), commonest))


def _estimates(
    fit: UnpenalisedFit, errors: Errors, scale: float, selected_share: float
) -> pd.DataFrame:
    """A row for each coefficient of the standardised design, in the target's units."""
    effect = scale * fit.coefficients
    standard_error = scale * errors.standard_error
    # Firth's half an event can put a tiny level without any above the rest, which nothing shows.
    is_contrary = fit.divergence * effect < 0
    standard_error[is_contrary] = np.maximum(standard_error, np.abs(effect))[is_contrary]
    # Benjamini and Yekutieli's (2005) level, at which selected intervals cover on average.
    quantile = stdtrit(errors.degrees_of_freedom, 1 - _ALPHA * selected_share / 2)
    statistic = np.abs(effect) / np.maximum(standard_error, np.finfo(float).tiny ** 0.5)
    p_value = 2 * stdtr(errors.degrees_of_freedom, -statistic)
    notes = np.select(
        [np.isnan(standard_error), fit.divergence != 0],
        ["No interval: it rests on one group.", "Separated: the rows bound it on one side only."],
        "",
    )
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


def _method(fit: UnpenalisedFit, errors: Errors, sample: Sample) -> str:
    sentences = ["The effects are unpenalised maximum likelihood estimates."]
    if fit.is_firth:
        reason = "the rows are separated" if fit.divergence.any() else "events are few"
        sentences = [f"The effects are Firth's estimates, since {reason}."]
    if sample.n_groups < len(sample.outcome):
        groups = counted(sample.n_groups, "group")
        sentences.append(f"Their errors are robust, and allow for {groups} (CR2, Student's t).")
    elif errors.is_robust:
        sentences.append("Their errors are robust (HC2, Student's t), for independent rows.")
    else:
        sentences.append("Their intervals are Wald's, for independent rows.")
    if np.ptp(sample.outcome.weight):
        sentences.append("Weights are relative: each row counts as one observation.")
    if sample.selected_share < 1:
        sentences.append(
            f"These columns were selected on the same rows, as the best {sample.selected_share:.0%}"
            ", so intervals and p-values are widened for that. The values still lean outwards."
        )
    return " ".join(sentences)
