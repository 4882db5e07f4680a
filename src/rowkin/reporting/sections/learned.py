"""What the models of a study have learned: dependence, densities and effects."""

from rowkin.api.study import Study
from rowkin.predictors.fitted import FittedModel
from rowkin.reporting.charts.densities import density_charts
from rowkin.reporting.page import Section
from rowkin.reporting.plots import chart, charts
from rowkin.reporting.sections.overview import whole_model_charts

# Two rows of charts.
_MOST_CURVES = 4


def learned_section(study: Study) -> Section:
    title = f"What {study.chosen} has learned"
    overview = study.overview
    names = overview.leading(_MOST_CURVES)
    if not names:
        return Section(title, [])
    curves = charts(overview.partial_dependence(name) for name in names)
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
            return [Section(f"The densities of {name}", [*densities, *criteria])]
    return []


def effects_sections(study: Study) -> list[Section]:
    """Those of the best model that has effects, if any does and they are not all nil."""
    effects = study.effects
    if effects is None or not effects["size"].any():
        return []
    return [Section(f"The coefficients of {study.effects_model}", [chart(effects)])]
