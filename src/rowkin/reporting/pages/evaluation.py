"""The report of `evaluate`."""

from dataclasses import replace

import pandas as pd

from rowkin.api.evaluation import Evaluation
from rowkin.errors import listing
from rowkin.findings import counted
from rowkin.persistence.recalibration import RECALIBRATED_FILE
from rowkin.reporting.grids import metrics_grid, text_table
from rowkin.reporting.page import Block, Page, Section
from rowkin.reporting.plots import charts
from rowkin.reporting.sections.coverage import coverage_blocks, coverage_sentences
from rowkin.reporting.sections.paper import paper_sections, with_files
from rowkin.reporting.sections.paper_models import printed_section
from rowkin.reporting.sections.performance import performance_blocks
from rowkin.reporting.sections.perils import peril_grids, peril_sentences
from rowkin.reporting.sections.tripod import tripod_section
from rowkin.reporting.wording import (
    format_estimate,
    format_number,
    gain_sentence,
    joined,
    score_clause,
)
from rowkin.scoring.level import Level
from rowkin.spelling import option

# Six rows of charts.
_MOST_DRAWN = 12


def page(evaluation: Evaluation) -> Page:
    task = evaluation.model.task
    predicted = evaluation.predicted
    rows = counted(len(predicted.rows), "row")
    score = score_clause(task, evaluation.scores, evaluation.baseline, evaluation.model.time)
    verdict = [
        *_level_sentences(evaluation.levels),
        *peril_sentences(evaluation.by_peril),
        f"The model is {evaluation.name}. On {rows} of this table, {score}",
        gain_sentence(task, evaluation.gain),
        *coverage_sentences(evaluation.coverage),
        *_population_sentences(evaluation),
        *_recalibration_sentences(evaluation),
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
    if evaluation.paper:
        performance = with_files(performance)
    # The search for a cause is folded away unless there is something to explain.
    has_drifted = any(each.has_drifted for each in evaluation.drift)
    is_off = any(each.is_off for each in evaluation.levels)
    return Page(
        title=f"A test of the model of {task.target}",
        verdict=verdict,
        findings=evaluation.findings,
        sections=[
            Section("How far to trust it", [scores, *_level_grids(evaluation), *performance]),
            Section("By peril", peril_grids(evaluation.by_peril)),
            Section("By period", _period_blocks(evaluation), folded=evaluation.by_period is None),
            Section("Drift of the inputs", _drift_blocks(evaluation), folded=not has_drifted),
            Section("Actual against expected", _column_blocks(evaluation), folded=not is_off),
            Section("Single predictions", coverage_blocks(evaluation.coverage), folded=True),
            *_paper_sections(evaluation),
        ],
    )


def _level_sentences(levels: list[Level]) -> list[str]:
    """Of several classes, the first that is off or else the rarest."""
    level = next((each for each in levels if each.is_off), levels[0])
    if level.is_signed:
        lead = f"Observed minus expected is {format_estimate(level.difference)}"
    elif level.observed == 0:
        lead = "Observed over expected is 0"
    else:
        lead = f"Observed over expected is {format_estimate(level.ratio)}"
    observed = format_number(level.observed, 4)
    expected = format_number(level.expected, 4)
    figures = f"{lead}: {level.name} averages {observed}, where the model expects {expected}."
    if level.is_off:
        direction = "low" if level.observed > level.expected else "high"
        return [figures, f"The model is off: it predicts too {direction} for these rows."]
    if level.ratio.low > 1 or level.ratio.high < 1:
        return [figures, "Chance could explain that, counting the luck of the training rows too."]
    return [figures]


def _population_sentences(evaluation: Evaluation) -> list[str]:
    sentences = []
    if drifted := [each.column for each in evaluation.drift if each.has_drifted]:
        sentences.append(f"The rows differ from those of training in {listing(drifted)}.")
    sentences += [each.message for each in evaluation.findings if each.kind == "shared_groups"]
    return sentences


def _recalibration_sentences(evaluation: Evaluation) -> list[str]:
    update = evaluation.recalibrated.recalibration if evaluation.recalibrated else None
    if update is None:
        return []
    intercept = joined([f"{each:.4g}" for each in update.intercept])
    scale = evaluation.model.task.family.scale.name
    change = f"predicts {intercept} plus {update.slope:.4g} times what it did"
    if update.slope == 1:
        change = f"adds {intercept} to what it predicted"
    baseline = ""
    if evaluation.paper and evaluation.paper.main.question.piece_ends:
        baseline = ", with its baseline moved to suit any other horizon"
    return [
        f"{RECALIBRATED_FILE} is the model moved to fit these rows: on the {scale} scale it "
        f"{change}{baseline}. The figures here are from before that, and it needs further rows "
        "for a test of its own."
    ]


def _paper_sections(evaluation: Evaluation) -> list[Section]:
    paper = evaluation.paper
    if paper is None:
        return []
    models = f"These are the predictions of {evaluation.name}, as it was saved."
    update = " ".join(_recalibration_sentences(evaluation))
    method = "The model was not updated."
    if update:
        method = "The intercept was set so that the mean predicted risk is the observed one."
        method += " Any slope is that of greatest likelihood."
    facts = {
        "4": "An existing model is validated on other rows.",
        "12a": "No row was used to fit the model that is tested.",
        "12f": method,
        "12g": f"They come from the model file, by rowkin evaluate. {models}",
        "16": " ".join(_population_sentences(evaluation)),
        "20c": "paper_drift.csv shows how far each predictor has moved since development."
        if evaluation.drift
        else "",
        "24": update,
    }
    return [
        *paper_sections(paper, {evaluation.name: evaluation.scores}, models),
        *([printed_section(paper.printed)] if update else []),
        tripod_section(paper, facts),
    ]


def _level_grids(evaluation: Evaluation) -> list[Block]:
    if len(evaluation.levels) == 1:
        return []
    rows = [(each.name, each.observed, each.expected, each.ratio) for each in evaluation.levels]
    table = pd.DataFrame(rows, columns=["class", "observed", "expected", "observed over expected"])
    return [text_table("Each class", table, "Shares of the rows, with 95% intervals.")]


def _period_blocks(evaluation: Evaluation) -> list[Block]:
    if evaluation.by_period is None:
        return [f"Name a column of dates or periods with {option('time')} to see a trend."]
    return [*charts([evaluation.by_period])]


def _column_blocks(evaluation: Evaluation) -> list[Block]:
    time = evaluation.periods[0].name if evaluation.periods else None
    names = [name for name in evaluation.model.schema.names if name != time]
    tables = [table for table in map(evaluation.actual_vs_expected, names) if len(table) > 1]
    tables.sort(key=_misfit, reverse=True)
    blocks: list[Block] = [*charts(tables[:_MOST_DRAWN])]
    if len(tables) > _MOST_DRAWN:
        blocks.insert(0, f"These are the {_MOST_DRAWN} columns along which it strays furthest.")
    return blocks


def _misfit(bands: pd.DataFrame) -> float:
    """The mean square of each band's miss, in widths of its interval."""
    width = (bands["high"] - bands["low"]).clip(lower=1e-100)
    return float((((bands["actual"] - bands["expected"]) / width) ** 2).mean())


def _drift_blocks(evaluation: Evaluation) -> list[Block]:
    if not evaluation.drift:
        return []
    drift = sorted(evaluation.drift, key=lambda each: not each.has_drifted)[:_MOST_DRAWN]
    rows = [
        (each.column, f"{each.moved:.1%}", "yes" if each.has_drifted else "no") for each in drift
    ]
    table = pd.DataFrame(rows, columns=["column", "rows moved", "drifted"])
    caption = (
        "The share of the rows that would have to change band to match training. A column has "
        "drifted if that share is large enough to matter, and more than chance would give."
    )
    drawn = charts(each.shares for each in drift if each.has_drifted)
    grid = text_table("The inputs that moved most", table, caption)
    return [replace(grid, file="drift") if evaluation.paper else grid, *drawn]
