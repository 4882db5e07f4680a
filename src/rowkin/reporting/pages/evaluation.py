"""The report of `evaluate`."""

from rowkin.api.evaluate import Evaluation
from rowkin.findings import counted
from rowkin.reporting.grids import metrics_grid
from rowkin.reporting.page import Page, Section
from rowkin.reporting.sections.performance import performance_blocks
from rowkin.reporting.wording import gain_sentence, score_clause


def page(evaluation: Evaluation) -> Page:
    task = evaluation.model.task
    predicted = evaluation.predicted
    rows = counted(len(predicted.rows), "row")
    score = score_clause(task, evaluation.scores, evaluation.baseline, evaluation.model.time)
    verdict = [
        f"The model is {evaluation.name}. On {rows} of this table, {score}",
        gain_sentence(task, evaluation.gain),
    ]
    scores = metrics_grid(
        task,
        {"the model": evaluation.scores, "baseline": evaluation.baseline},
        "With 95% intervals.",
    )
    performance = performance_blocks(
        task,
        [predicted],
        rivals={evaluation.name: [predicted]},
        threshold=float(predicted.threshold[0]),
    )
    return Page(
        title=f"A test of the model of {task.target}",
        verdict=verdict,
        findings=evaluation.findings,
        sections=[Section("How far to trust it", [scores, *performance])],
    )
