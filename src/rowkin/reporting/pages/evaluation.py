"""The report of `evaluate`."""

from rowkin.api.evaluate import Evaluation
from rowkin.findings import counted
from rowkin.reporting.charts.scores import performance_blocks
from rowkin.reporting.page import Page, Section
from rowkin.reporting.wording import score_grid, score_sentences


def page(evaluation: Evaluation) -> Page:
    task, name, held = evaluation.model.task, evaluation.name, [evaluation.predicted]
    first, second = score_sentences(task, evaluation.scores, evaluation.baseline, evaluation.gain)
    scores = score_grid(
        task,
        {"the model": evaluation.scores, "baseline": evaluation.baseline},
        "With 95% intervals.",
    )
    charts = performance_blocks(task, held, {name: held}, float(held[0].threshold[0]))
    verdict = [
        f"The model is {name}. On {counted(len(held[0].rows), 'row')} of this table, {first}",
        second,
    ]
    return Page(
        f"A test of the model of {task.target}",
        verdict,
        evaluation.findings,
        [Section("How far to trust it", [scores, *charts])],
    )
