"""Score a saved model on a labelled table, without any copies of its training rows."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.api.claims import labelled_with_claims
from rowkin.api.evaluation import Evaluation
from rowkin.api.holdout import LabelledRows, read_like
from rowkin.api.model import LoadedModel
from rowkin.data.claims.netting import Claims
from rowkin.data.files import Table, read_table
from rowkin.data.schema import Column, Schema
from rowkin.diagnostics.censoring import dependent_censoring
from rowkin.diagnostics.drift import input_drift
from rowkin.diagnostics.paper.paper import Cohort
from rowkin.diagnostics.perils import by_peril, peril_rates
from rowkin.diagnostics.prediction_intervals import (
    later_coverage,
    shortfall_findings,
    with_intervals,
)
from rowkin.errors import DataError, require
from rowkin.findings import Finding, Severity, counted, worst_first
from rowkin.options.network import Edges, table_and_edges
from rowkin.options.public import options_of, public
from rowkin.options.reading import Reading
from rowkin.options.study import BASELINE
from rowkin.options.using import (
    EvaluateKeywords,
    EvaluateOptions,
)
from rowkin.outcome import OutOfFold
from rowkin.persistence.loading import as_saved
from rowkin.persistence.recalibration import recalibrated
from rowkin.persistence.saved import SavedModel
from rowkin.problem.rows import FEWEST_USABLE_ROWS
from rowkin.records import Array
from rowkin.runtime.parallel import clustered, single_threaded
from rowkin.scoring.drift import with_drift_granted
from rowkin.scoring.level import Level, levels
from rowkin.scoring.metrics import loss_saved, score
from rowkin.spelling import option
from rowkin.tasks import Task


@public(Reading, Edges, EvaluateOptions)
@clustered
def evaluate(model: Any, table: Any, **options: Unpack[EvaluateKeywords]) -> Evaluation:
    """Score a model on the labelled rows of a later table.

    Copies of training rows are left out. Renewals, another cohort that is numbered alike, and
    honest twins are scored: what tells them from copies is that their targets repeat those of
    training only by chance. The gain is ``1 - loss / baseline's loss``. Each interval comes from
    the rows' influence on the score, summed within the model's groups.

    Parameters
    ----------
    model
        A model file, a loaded model or a study.
    table
        A path or a data frame.

    Returns
    -------
    Evaluation
        `observed_over_expected`, the `scores` of the model and of its `baseline`, the `gain`, the
        `drift` of the inputs, the `findings`, the `paper` and any `recalibrated` model.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988). Comparing the areas under two or more correlated
    receiver operating characteristic curves. Biometrics 44.
    """
    asked = EvaluateOptions(**options_of(EvaluateOptions, options))
    reading, edges = table_and_edges(options)
    saved = as_saved(model).on_network(edges)
    name = saved.pick(asked.use)
    level = saved.interval_level(name, asked.interval)
    scored = saved.at_horizons(asked.horizon)
    later = read_table(table, **reading).without_empty_rows()
    groupings = tuple(later.column(each, option("by")) for each in asked.by)
    periods = _periods(saved, later, asked.time)
    later, labelled, paid = labelled_with_claims(
        saved, later, asked.claims, reading, asked.bad_rows
    )
    is_scored = _rows_to_score(labelled, all_rows=asked.all_rows)
    require(
        not groupings or saved.task.risk_questions(labelled.outcome),
        f"{option('by')} needs a model of a risk: of a few classes, or of a time to an event.",
    )
    scored.task.require_scorable(labelled.outcome.take(is_scored))
    predicted, baseline = _predicted(saved, name, labelled, is_scored, asked.jobs)
    encoder, rows = saved.baseline.encoder, np.flatnonzero(is_scored)
    if censoring := dependent_censoring(scored.task, predicted, encoder, labelled.frame, rows):
        predicted, baseline = map(censoring.applied, (predicted, baseline))
        labelled = replace(labelled, findings=[*labelled.findings, *censoring.findings])
    with single_threaded():
        evaluation = _evaluation(
            scored, name, later, labelled, is_scored, (predicted, baseline), level
        )
        how = asked.recalibrate
        moved = recalibrated(scored, name, predicted, baseline, how) if how else None
    if moved:
        predicted, baseline = _predicted(moved, name, labelled, is_scored, asked.jobs)
        moved, _ = with_intervals(moved, evaluation.frame, {name: predicted, BASELINE: baseline})
    return replace(
        evaluation,
        periods=(periods[0], periods[1].loc[evaluation.frame.index]) if periods else None,
        by=groupings,
        by_peril=_by_peril(saved, later, evaluation, paid) if paid else None,
        recalibrated=_as_loaded(moved, saved.task) if moved else None,
    )


def _by_peril(
    saved: SavedModel, table: Table, evaluation: Evaluation, claims: Claims
) -> pd.DataFrame | None:
    rates = peril_rates(saved.models[evaluation.name].members[0], evaluation.frame)
    if len(rates) < 2:
        return None
    scored = claims.of_policies(table.cells.index.get_indexer(evaluation.frame.index))
    return by_peril(scored, evaluation.predicted, rates)


def _as_loaded(model: SavedModel, task: Task) -> LoadedModel:
    """With the `task` of the fit, whatever horizons it was scored at."""
    return LoadedModel(**structs.asdict(structs.replace(model, task=task)))


def _evaluation(
    saved: SavedModel,
    name: str,
    table: Table,
    labelled: LabelledRows,
    is_scored: Array,
    predictions: tuple[OutOfFold, OutOfFold],
    level: float | None,
) -> Evaluation:
    predicted, baseline = predictions
    frame = labelled.frame[is_scored]
    if saved.time:
        time = frame[saved.time].to_numpy(float)
        baseline = with_drift_granted(baseline, predicted, saved.task.family, time)
    population = saved.population
    drift = []
    if population:
        drift = input_drift(population, saved.schema, frame, labelled.subject[is_scored])
    found_levels = levels(saved.task, predicted, population.exposure if population else None)
    coverage = later_coverage(saved, name, frame, predicted, level) if level else None
    findings = worst_first(
        [
            *(_off_finding(level) for level in found_levels if level.is_off),
            *shortfall_findings(coverage),
            *_overlap_findings(saved, labelled, is_scored),
            *_recalibration_findings(saved),
            *_revision_findings(saved),
            *(each.finding for each in drift if each.has_drifted),
            *labelled.findings,
        ]
    )
    cohort = Cohort(
        table=table,
        columns=saved.schema.columns,
        frame=frame,
        outcome=predicted.outcome,
        n_unlabelled=int(np.isnan(saved.outcome_of(table).y).sum()),
        findings=findings,
    )
    return Evaluation(
        model=saved,
        name=name,
        scores=score(saved.task, [predicted]),
        baseline=score(saved.task, [baseline]),
        gain=loss_saved(saved.task, [predicted], [baseline]),
        levels=found_levels,
        coverage=coverage,
        drift=drift,
        predicted=predicted,
        cohort=cohort,
        periods=None,
        findings=findings,
    )


def _predicted(
    saved: SavedModel, name: str, labelled: LabelledRows, is_scored: Array, jobs: int | None
) -> tuple[OutOfFold, OutOfFold]:
    """By the model, and by its baseline."""
    frame = labelled.frame[is_scored]

    def predicted_by(name: str) -> OutOfFold:
        return OutOfFold(
            rows=frame.index.to_numpy(),
            outcome=labelled.outcome.take(is_scored),
            linear_predictor=saved.linear_predictor(frame, name, jobs),
            fold=np.zeros(len(frame), int),
            threshold=np.full(len(frame), saved.threshold_of(name)),
        )

    return predicted_by(name), predicted_by(BASELINE)


def _periods(saved: SavedModel, table: Table, time: str | None) -> tuple[Column, pd.Series] | None:
    if time is not None:
        name = table.column(time, option("time"))
        schema, typed = Schema.learn(table, [name])
        return schema[name], typed[name]
    column = saved.time_column
    cells = read_like(table, column)
    return (column, cells) if column and cells is not None else None


def _rows_to_score(labelled: LabelledRows, *, all_rows: bool) -> Array:
    n_rows = len(labelled.frame)
    if n_rows < FEWEST_USABLE_ROWS:
        raise DataError(
            f"Only {counted(n_rows, 'usable row has', 'usable rows have')} a target; at least "
            f"{FEWEST_USABLE_ROWS} are needed."
        )
    if all_rows:
        return np.ones(n_rows, bool)
    n_copies = int(labelled.overlap.is_copy.sum())
    if n_rows - n_copies < FEWEST_USABLE_ROWS:
        raise DataError(
            f"{n_copies:,} of these {n_rows:,} rows repeat rows that the model was trained on, or "
            "cannot be told from such copies, which leaves too few to score. Give later rows or, "
            f"if these are new after all, say {option('all_rows', True)}."
        )
    return ~labelled.overlap.is_copy


def _off_finding(level: Level) -> Finding:
    direction = "low" if level.observed > level.expected else "high"
    message = (
        f"The model predicts too {direction} for {level.name}: it expects {level.expected:.4g}, "
        f"and {level.observed:.4g} was observed. Refit it on recent rows, or use the copy that "
        f"{option('recalibrate', 'intercept')} writes."
    )
    return Finding("miscalibrated", message, "high")


def _recalibration_findings(saved: SavedModel) -> list[Finding]:
    if saved.recalibration is None:
        return []
    message = (
        f"The model was recalibrated on {counted(saved.recalibration.n_rows, 'row')}. If any of "
        "those are in this table, its calibration here is too kind."
    )
    return [Finding("recalibrated", message, "medium")]


def _revision_findings(saved: SavedModel) -> list[Finding]:
    if saved.revisions is None:
        return []
    message = (
        f"The rating tables have had {counted(len(saved.revisions.log), 'revision')} by judgement. "
        "If that drew on the outcomes of these rows, the score is too kind."
    )
    return [Finding("revised", message)]


def _overlap_findings(saved: SavedModel, labelled: LabelledRows, is_scored: Array) -> list[Finding]:
    """What the rows have in common with those of training, and what was done about it."""
    is_copy, is_match = labelled.overlap
    is_new = ~is_copy
    findings = []

    def note(kind: str, mask: Array, text: str, severity: Severity, column: str | None) -> None:
        if rows := tuple(labelled.frame.index[mask].tolist()):
            message = f"{counted(len(rows), 'row')} ({mask.mean():.1%}) {text}"
            columns = (column,) if column else ()
            findings.append(Finding(kind, message, severity, columns=columns, rows=rows))

    copies = "are copies of training rows, or cannot be told from them."
    left_out = f"{copies} They were left out; {option('all_rows', True)} scores them too."
    note("trained_rows", ~is_scored, left_out, "medium", saved.id)
    kept = f"{copies} They were scored on request, so the score is too kind."
    note("matching_rows", is_copy & is_scored, kept, "medium", None)
    twins = "equal a training row, but no more than new rows would by chance. They were scored."
    note("matching_rows", is_new & is_match, twins, "low", None)
    known = f"have a {saved.id!r} that training had, but are no copies. They were scored as new."
    note("known_ids", is_new & labelled.has_trained_id, known, "low", saved.id)
    shared = (
        f"belong to a {saved.group!r} that training had. The study's score was for new ones, so "
        "this one may be kinder. Leave those rows out to test that promise."
    )
    note("shared_groups", is_scored & labelled.has_trained_group, shared, "medium", saved.group)
    return findings
