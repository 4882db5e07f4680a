"""What the models of a study have learned: dependence, densities and effects."""

from dataclasses import replace

import pandas as pd

from rowkin.api.study import Study
from rowkin.handover.effects import EFFECTS_FILE, largest_effects, on_readers_scale
from rowkin.plot_spec import with_plot_spec
from rowkin.predictors.fitted import FittedModel
from rowkin.reporting.charts.densities import density_charts
from rowkin.reporting.page import Section, TextTable
from rowkin.reporting.plots import chart, charts
from rowkin.reporting.sections.overview import whole_model_charts
from rowkin.reporting.wording import format_number

# Two rows of charts.
_MOST_CURVES = 4
# Two printed pages. The file has them all.
_MOST_EFFECTS_PRINTED = 60
# As journals print it.
_LEAST_P_PRINTED = 0.001


def learned_section(study: Study) -> Section:
    title = f"What {study.chosen} has learned"
    overview = study.overview
    names = overview.leading(_MOST_CURVES)
    if not names:
        return Section(title, [])
    curves = charts(
        overview.partial_dependence(name, of=overview.most_moved(name)) for name in names
    )
    return Section(title, [*whole_model_charts(overview, study.permutation), *curves])


def density_sections(study: Study) -> list[Section]:
    """Those of the best model that has densities, if any does."""
    classes = study.problem.task.classes
    for name in study.leaderboard.index:
        fitted = study.model.models.get(name)
        if not isinstance(fitted, FittedModel):
            continue
        if evidence := fitted.predictor.bayes_evidence:
            densities = density_charts(evidence, fitted.encoder.info, classes)
            # The model knows its classes only by number.
            tables = study.models[name].tables.values()
            criteria = [chart(table.set_axis(classes, axis=1)) for table in tables]
            return [Section(f"The densities of {name}", [*densities, *criteria], folded=True)]
    return []


def effects_sections(study: Study) -> list[Section]:
    """Those of the best model that has effects, if any does and they are not all nil."""
    effects = study.effects
    if effects is None or not effects["size"].any():
        return []
    figures = {"effects_plot": chart(effects)}
    for number, curve in enumerate(_spline_curves(study)[:_MOST_CURVES], 1):
        figures[f"spline_{number}"] = replace(chart(curve), data=curve)
    table = _printed_effects(effects)
    if study.paper:
        figures = {name: replace(figure, file=name) for name, figure in figures.items()}
        table = replace(table, file="effects")
    blocks = [effects.attrs["method"], *figures.values(), table]
    return [Section(f"The coefficients of {study.effects_model}", blocks)]


def _spline_curves(study: Study) -> list[pd.DataFrame]:
    curves = study.models[study.effects_model or ""].tables.get("curves")
    if curves is None:
        return []
    scale = study.problem.family.scale
    shown = on_readers_scale(curves, scale).drop(columns="value")
    return [
        with_plot_spec(curve, "spline", is_ratio=scale.is_multiplicative)
        for _, curve in shown.groupby("column", sort=False)
    ]


def _printed_effects(effects: pd.DataFrame) -> TextTable:
    effect_name = effects.columns[2]
    shown = effects
    caption = f"The model's own predictions are shrunk, and these are not. See {EFFECTS_FILE}."
    if len(effects) > _MOST_EFFECTS_PRINTED:
        shown = largest_effects(effects, _MOST_EFFECTS_PRINTED)
        caption = f"The {len(shown)} largest. {caption}"
    numbers = shown[[effect_name, "low", "high"]].map(format_number, na_action="ignore")
    cells = shown.filter(["column", "level", "class", "cause"]).join(numbers)
    cells["p"] = shown["p"].map(_format_p, na_action="ignore")
    cells["note"] = shown["note"]
    return TextTable("Effects, with 95% intervals", cells.astype(object).fillna(""), caption)


def _format_p(p_value: float) -> str:
    return f"< {_LEAST_P_PRINTED}" if p_value < _LEAST_P_PRINTED else f"{p_value:.3f}"
