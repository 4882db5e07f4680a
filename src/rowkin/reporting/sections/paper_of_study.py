"""The paper of a study that develops a model."""

from rowkin.api.study import Study
from rowkin.diagnostics.paper.paper import Paper
from rowkin.findings import counted
from rowkin.options.study import BASELINE, BLEND
from rowkin.reporting.page import Section
from rowkin.reporting.sections.paper import paper_sections
from rowkin.reporting.sections.paper_models import printed_section
from rowkin.reporting.sections.tripod import named, tripod_section
from rowkin.reporting.wording import joined


def development_sections(study: Study) -> list[Section]:
    paper = study.paper
    if paper is None:
        return []
    models = (
        "These are held-out predictions of the whole procedure, which chose its model without "
        f"them. On all rows it chose {study.chosen}. {study.plan.description}"
    )
    of_models = {name: result.scores for name, result in study.models.items()}
    return [
        *paper_sections(paper, {"the procedure": study.scores} | of_models, models),
        printed_section(paper.printed),
        tripod_section(paper, _facts(study, paper)),
    ]


def _facts(study: Study, paper: Paper) -> dict[str, str]:
    problem = study.problem
    options = study.options
    # Models that were tried and then dropped are candidates too.
    tried = dict.fromkeys([*study.models, *study.dropped])
    compared = [name for name in tried if name not in (BASELINE, BLEND)]
    blend = ", and a blend of them" if BLEND in study.models else ""
    unused = [
        f"{name} ({reason})"
        for name, reason in problem.left_out.items()
        if name != problem.task.target
    ]
    selection = "No selection came before the models."
    if options.select:
        selection = f"Each training set kept its own best {counted(options.select, 'column')}."
    imbalance = "Nothing was done about it, so the risks need no correction."
    if options.oversample:
        imbalance = "Training sets were oversampled by SMOTE, and weighted back to the real shares."
    return {
        "4": "A model is developed, and validated internally.",
        "7": "The report lists how each column was read, and what the checks found."
        + (f" These columns were no predictors: {named(unused)}." if unused else ""),
        "9a": selection,
        "12a": f"{study.plan.description} The saved model was then refitted on all labelled rows.",
        "12b": _form_sentence(study, paper),
        "12c": f"The candidates were {joined(compared)}{blend}. Each was tuned within its training "
        f"rows. That of least validation loss, {study.chosen}, was chosen. The seed was "
        f"{options.seed}.",
        "13": imbalance,
        "16": "The rows that test the model come from the same table as those that train it.",
        "22": _model_sentence(paper),
    }


def _form_sentence(study: Study, paper: Paper) -> str:
    gaps = "A missing value was kept as such, and the models learned an effect for it."
    if study.options.impute:
        gaps = "A missing value was filled from the nearest training row."
    if not study.problem.frame.isna().any(axis=None):
        gaps = "Each model codes the predictors within its training rows."
    if paper.printed.equation_model is None:
        return gaps
    return (
        f"{gaps} In {paper.printed.equation_model}, a category has an indicator for each level. A "
        "number may enter by its logarithm or by a restricted cubic spline, as the equation shows; "
        "that choice was repeated in each training set."
    )


def _model_sentence(paper: Paper) -> str:
    printed = paper.printed
    sentences = ["model.rowkin holds every model, for rowkin predict."]
    if printed.equation_model:
        sentences.append(f"paper_equation.csv has the terms of {printed.equation_model}.")
    if printed.baseline is not None:
        sentences.append("paper_baseline.csv has its baseline hazard.")
    if printed.points_model:
        sentences.append(f"paper_points.csv has {printed.points_model} as a points score.")
    return " ".join(sentences)
