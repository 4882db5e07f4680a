"""The report of `fit`."""

import pandas as pd

from rowkin.api.study import Study
from rowkin.findings import counted
from rowkin.options.study import BASELINE, BLEND, Threshold
from rowkin.predictors.fitted import FittedModel
from rowkin.reporting.charts.bayes import density_charts
from rowkin.reporting.charts.drawing import dot_rows, line_chart
from rowkin.reporting.charts.network import network_section, network_sentence
from rowkin.reporting.charts.scores import performance_blocks
from rowkin.reporting.page import Chart, Page, Section, TextTable
from rowkin.reporting.pages.explanation import leading_sentence, whole_model_charts
from rowkin.reporting.pages.pricing_sections import column_sections, ranking_charts, table_sections
from rowkin.reporting.plots import chart
from rowkin.reporting.wording import (
    column_grid,
    component_grid,
    defect_sentences,
    figure,
    joined,
    metric_name,
    reading_sentence,
    score_grid,
    score_sentences,
    text_table,
)


def page(study: Study) -> Page:
    problem, board = study.problem, _leaderboard(study)
    best = [name for name in study.leaderboard.index if name != BASELINE][:3]
    others = {name: study.views.models[name] for name in dict.fromkeys([study.chosen, *best])}
    scores = score_grid(
        problem.task,
        {"the procedure": study.scores, "baseline": study.models[BASELINE].scores},
        "The whole procedure, choosing included, on rows that played no part in it, with 95% "
        "intervals.",
    )
    charts = performance_blocks(
        problem.task, study.views.procedure, others, study.model.thresholds[study.chosen]
    )
    sections = [
        Section("The models compared", [board, _excess_chart(study)]),
        network_section(study),
        Section("How far to trust it", [scores, *charts, *ranking_charts(study, list(others))]),
        Section(f"What {study.chosen} has learned", _learned(study)),
        Section("Where it does worst", _segments(study)),
        Section("The densities of bayes", _densities(study)),
        *table_sections(study),
        *column_sections(study),
        Section("Training", _training_charts(study)),
        Section("What was done", [*_method(study), *_preparation(study), column_grid(problem)]),
    ]
    return Page(
        f"A model of {problem.task.target}",
        _verdict(study),
        study.findings,
        sections,
        board,
        study.options.seed,
    )


def _verdict(study: Study) -> list[str]:
    task = study.problem.task
    judged = score_sentences(task, study.scores, study.models[BASELINE].scores, study.gain)
    sentences = [
        f"The chosen model is {study.chosen}. On rows that played no part in fitting or choosing, "
        f"{judged[0]}",
        judged[1],
    ]
    if study.p_value is not None:
        sentences.append(
            f"Against {counted(len(study.shuffled_gains), 'run')} of the whole procedure on "
            f"shuffled labels, p = {study.p_value:.3g}."
        )
    sentences += [*network_sentence(study), *defect_sentences(study.findings)]
    if study.simplest not in (study.chosen, BASELINE):
        sentences.append(f"The simplest model within its error is {study.simplest}.")
    elif study.simplest != BASELINE and len(study.models) > 2:
        sentences.append("No simpler model is within its error.")
    if neural := study.neural_gain:
        share = sum(
            weight
            for name, weight in study.blend_weights.items()
            if study.models[name].capabilities.is_neural
        ) / max(sum(study.blend_weights.values()), 1e-9)
        helps = study.chosen == BLEND and share >= 0.2
        sentences.append(
            "The neural network was worth it: it clearly beats the best other single model."
            if neural.low > 0
            else "The neural network alone was not worth it: it is "
            + ("clearly worse" if neural.high < 0 else "not clearly better")
            + " than the best other single model"
            + (f", though it makes up {share:.0%} of the blend." if helps else ".")
        )
    threshold = study.model.thresholds[study.chosen]
    sentences += task.verdict(study.scores, threshold, Threshold.parse(study.options.threshold))
    return [*sentences, leading_sentence(study.overview), reading_sentence(study.problem)]


def _leaderboard(study: Study) -> TextTable:
    metrics = study.problem.task.main_metrics
    rows = []
    for name in study.leaderboard.index:
        entry = study.models[name]
        rest = [f"{entry.scores[metric].value:,.4g}" for metric in metrics[1:]]
        rows.append(
            [
                name,
                f"{entry.validation_loss:.5g}",
                figure(entry.scores[metrics[0]]),
                *rest,
                f"{entry.fit_seconds:.2f}",
            ]
        )
    loss = metric_name(study.problem.task.loss_name)
    cells = pd.DataFrame(
        rows, columns=["model", f"validation {loss}", *map(metric_name, metrics), "seconds"]
    )
    caption = (
        f"Ordered by validation {loss}, which made the choice. The other scores are of test rows."
    )
    return TextTable("Leaderboard", cells, caption, marked=study.chosen)


def _excess_chart(study: Study) -> Chart:
    loss = metric_name(study.problem.task.loss_name)
    table = study.leaderboard[["excess", "excess_low", "excess_high"]].set_axis(
        ["value", "low", "high"], axis=1
    )
    table = table.drop(index=BASELINE) if len(table) > 3 and study.simplest != BASELINE else table
    return Chart(
        f"Differences from {study.chosen}",
        dot_rows(table, f"extra {loss} on the same test rows"),
        "Each model against the chosen one, row by row, with 95% intervals. A line that crosses "
        "zero is a difference that chance could explain; right of zero is worse.",
    )


def _learned(study: Study) -> list[Chart]:
    if not (names := study.overview.leading(4)):
        return []
    curves = [chart(frame) for frame in map(study.overview.partial_dependence, names) if len(frame)]
    return [*whole_model_charts(study.overview, study.permutation), *curves]


def _segments(study: Study) -> list[TextTable]:
    task, worst = study.problem.task, study.worst_segments
    loss = task.loss_name
    caption = (
        f"Held-out rows, with 95% intervals. Over all of them the {metric_name(loss)} is "
        f"{study.scores[loss].value:.4g}. Actual and expected are the {study.problem.unit}. "
        "These are the worst of many segments, so a z under 3 may be luck."
    )
    grids = [text_table("Segments", worst, caption)] if len(worst) else []
    metrics = task.group_metrics
    for name, table in study.groups.items():
        shown = table.filter(["rows", "actual", "expected", *metrics]).reset_index()
        grids.append(
            text_table(
                f"By {name}",
                shown,
                "Held-out rows, with 95% intervals. A group is treated differently where its "
                "intervals do not overlap another's, or its expected rate lies outside the actual "
                "one's.",
            )
        )
    return grids


def _densities(study: Study) -> list[Chart]:
    """Those of the best model that has any."""
    classes = study.problem.task.classes
    for name in study.leaderboard.index:
        fitted = study.model.models.get(name)
        if isinstance(fitted, FittedModel) and (evidence := fitted.predictor.bayes_evidence):
            tables = study.models[name].tables.values()
            sizes = [chart(table.set_axis(classes, axis=1)) for table in tables]
            return [*density_charts(evidence, fitted.encoder.info, classes), *sizes]
    return []


def _preparation(study: Study) -> list[str | TextTable]:
    procedure, encoder = study.options, study.model.baseline.encoder
    steps: list[str | TextTable] = []
    if procedure.impute:
        steps.append("Each gap was filled from the nearest training row that had a value.")
    if procedure.select:
        steps.append(
            f"Each training set chose its own {counted(procedure.select, 'column')}. The saved "
            f"model uses {joined([coder.column for coder in encoder.coders])}."
        )
    if procedure.oversample:
        steps.append(
            "Training sets were oversampled by SMOTE, and weighted back to each class's real "
            "share. No synthetic row was scored."
        )
    if encoder.projection:
        steps.append(component_grid(encoder.projection.described(encoder.unprojected.info)))
    return steps


def _training_charts(study: Study) -> list[Chart]:
    return [
        Chart(
            f"Training of {name}",
            line_chart(curve.dropna(axis=1), curve.index.name, "change in loss"),
            "Training stops, and goes back, to where the validation loss was least. A widening "
            "gap between the lines is the model learning noise.",
        )
        for name, entry in study.models.items()
        if (curve := entry.curve) is not None and len(curve) > 1
    ]


def _method(study: Study) -> list[str]:
    problem, spec = study.problem, study.problem.spec
    kind = problem.task.description
    together = [f"rows of one {problem.roles.group!r}"] * bool(problem.roles.group)
    together += (
        ["rows with identical inputs"]
        * (not problem.side)
        * all(each.kind != "few_profiles" for each in study.findings)
    )
    steps = [
        f"The table has {counted(len(problem.table), 'row')}: {len(problem.frame):,} to learn "
        "from and "
        f"{len(problem.unlabelled):,} to predict. {spec.target!r} was modelled as {kind}.",
        study.plan.description
        + (f" Every split kept together {joined(together)}." if together else ""),
        "Everything that learns from data did so inside each training set. The saved models were "
        "then refitted on all labelled rows.",
    ]
    if study.blend_weights:
        parts = [f"{weight:.2f} × {name}" for name, weight in study.blend_weights.items()]
        steps.append(f"The blend adds {joined(parts)} on the {problem.family.scale.name} scale.")
    return steps
