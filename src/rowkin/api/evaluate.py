"""Score a saved model on a labelled table, without the rows that it was trained on."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from rowkin.api.holdout import LabelledRows, labelled_rows
from rowkin.data.files import read_table
from rowkin.errors import DataError
from rowkin.findings import Finding, counted, worst_first
from rowkin.options.network import Edges, table_and_edges
from rowkin.options.public import public
from rowkin.options.reading import Reading
from rowkin.options.study import BASELINE, Threshold
from rowkin.options.task import BadRows
from rowkin.options.using import UseKeywords, UseOptions
from rowkin.outcome import OutOfFold
from rowkin.persistence.loading import as_saved
from rowkin.persistence.saved import SavedModel
from rowkin.problem.rows import FEWEST_ROWS
from rowkin.records import Array
from rowkin.runtime.parallel import clustered, single_threaded
from rowkin.scoring.drift import with_drift_granted
from rowkin.scoring.metrics import loss_saved, score
from rowkin.spelling import option
from rowkin.stats.intervals import Estimate, Scores

# Honest twins do not make up this share of a table, unless it has very few profiles.
_NEARLY_ALL = 0.9


@dataclass(frozen=True, repr=False, kw_only=True)
class Evaluation:
    """`scores` and the `baseline`'s have 95% intervals. `gain` is the share of its loss avoided."""

    model: SavedModel
    name: str
    scores: Scores
    baseline: Scores
    gain: Estimate
    predicted: OutOfFold
    findings: tuple[Finding, ...]

    def __repr__(self) -> str:
        return f"<Evaluation of {self.name}: see .scores>"

    def files(self) -> dict[str, Any]:
        return {}

    def summary(self) -> dict[str, Any]:
        return {
            "model": self.name,
            "rows": len(self.predicted.rows),
            "scores": self.scores,
            "baseline": self.baseline,
            "gain": self.gain,
            "findings": [each.summary() for each in self.findings],
        }


@public(Reading, Edges, UseOptions)
@clustered
def evaluate(
    model: Any,
    table: Any,
    *,
    all_rows: bool = False,
    bad_rows: BadRows = "stop",
    **options: Unpack[UseKeywords],
) -> Evaluation:
    """Score a model on the labelled rows of a later table.

    Rows whose id was in training are left out. With no id, rows that match a training row are
    counted but kept, since twins can be honest; if nearly all match, the table is refused. The
    gain is ``1 - loss / baseline's loss``. Each interval comes from the rows' influence on the
    score, summed within sets of identical rows.

    Parameters
    ----------
    model
        A model file, a loaded model or a study.
    table
        A path or a data frame.
    all_rows
        Score every row: for ids that start afresh, or a table of few distinct profiles.
    bad_rows
        Whether an impossible row stops the run or is left out.

    Returns
    -------
    Evaluation
        The `scores` of the model and of its `baseline`, the `gain` and the `findings`.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988). Comparing the areas under two or more correlated
    receiver operating characteristic curves. Biometrics 44.
    """
    reading, edges = table_and_edges(options)
    saved = as_saved(model).on_network(edges)
    name = saved.pick(options.get("use"))
    labelled = labelled_rows(saved, read_table(table, **reading).without_empty_rows(), bad_rows)
    is_scored, findings = _rows_to_score(labelled, saved.id, all_rows=all_rows)
    frame = labelled.frame[is_scored]

    def predicted_by(name: str) -> OutOfFold:
        return OutOfFold(
            rows=frame.index.to_numpy(),
            outcome=labelled.outcome.take(is_scored),
            linear_predictor=saved.linear_predictor(frame, name, options.get("jobs")),
            fold=np.zeros(len(frame), int),
            threshold=np.full(len(frame), saved.thresholds.get(name, Threshold().value)),
        )

    predicted = predicted_by(name)
    baseline = predicted_by(BASELINE)
    if saved.time:
        baseline = with_drift_granted(
            baseline, predicted, saved.task.family, frame[saved.time].to_numpy(float)
        )
    findings += labelled.findings
    with single_threaded():
        return Evaluation(
            model=saved,
            name=name,
            scores=score(saved.task, [predicted]),
            baseline=score(saved.task, [baseline]),
            gain=loss_saved(saved.task, [predicted], [baseline]),
            predicted=predicted,
            findings=worst_first(findings),
        )


def _rows_to_score(
    labelled: LabelledRows, id_column: str | None, *, all_rows: bool
) -> tuple[Array, list[Finding]]:
    row_numbers = labelled.frame.index
    n_rows = len(row_numbers)
    if n_rows < FEWEST_ROWS:
        raise DataError(
            f"Only {counted(n_rows, 'usable row')} have a target; at least {FEWEST_ROWS} are "
            "needed."
        )
    is_scored = np.ones(n_rows, bool)
    if labelled.has_trained_id is not None and not all_rows:
        is_scored = ~labelled.has_trained_id
    n_scored = int(is_scored.sum())
    override = option("all_rows", True)
    if n_scored < FEWEST_ROWS:
        raise DataError(
            f"The model was trained on {n_rows - n_scored:,} of these {n_rows:,} rows, by their "
            f"{id_column!r}, which leaves too few to score. Give later rows or, if the ids start "
            f"afresh, say {override}."
        )
    matching = tuple(row_numbers[labelled.has_trained_content & is_scored].tolist())
    if len(matching) >= _NEARLY_ALL * n_scored and not all_rows:
        raise DataError(
            f"{len(matching):,} of these {n_scored:,} rows match a training row, target "
            "included, so a score would be no test. Give later rows or, if they are honest twins, "
            f"say {override}."
        )

    findings = []
    if trained := tuple(row_numbers[~is_scored].tolist()):
        message = (
            f"Left out {counted(len(trained), 'row')} whose {id_column!r} the model was trained "
            f"on. {override} scores them too."
        )
        columns = (str(id_column),)
        findings.append(Finding("trained_rows", message, "medium", columns=columns, rows=trained))
    if matching:
        message = (
            f"{counted(len(matching), 'row')} ({len(matching) / n_scored:.1%}) match a training "
            "row, target included. They were scored, since twins can be honest; if they are "
            "copies, the score is too kind."
        )
        findings.append(Finding("matching_rows", message, "medium", rows=matching))
    return is_scored, findings
