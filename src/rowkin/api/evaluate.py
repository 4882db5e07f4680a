"""Score a saved model on a labelled table, without the rows that it was trained on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rowkin.api.holdout import Labelled, labelled
from rowkin.data.files import read_table
from rowkin.errors import DataError
from rowkin.findings import Finding, counted, worst_first
from rowkin.options.study import BadRows
from rowkin.persistence.saved import SavedModel, as_saved
from rowkin.problem.problem import FEWEST_ROWS
from rowkin.records import Array
from rowkin.runtime.parallel import clustered, single_threaded
from rowkin.scoring.metrics import OutOfFold, Scores, loss_saved, score
from rowkin.stats.intervals import Estimate

_NEARLY_ALL = 0.9


@dataclass(frozen=True, repr=False)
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
        figures = {
            "model": self.name,
            "rows": len(self.predicted.rows),
            "scores": self.scores,
            "baseline": self.baseline,
            "gain": self.gain,
        }
        return figures | {"findings": [each.summary() for each in self.findings]}


@clustered
def evaluate(
    model: Any,
    table: Any,
    *,
    use: str | None = None,
    all_rows: bool = False,
    bad_rows: BadRows = "stop",
    jobs: int | None = None,
    cluster: Any = None,
    **reading: Any,
) -> Evaluation:
    """Score a model on the labelled rows of a later table.

    Rows whose id was in training are left out. With no id, rows that match a training row are
    counted but kept, since twins can be honest; if nearly all match, the table is refused.

    Parameters
    ----------
    model, table, use, jobs, cluster, **reading
        As for `predict`.
    all_rows
        Score every row: for ids that start afresh, or a table of few distinct profiles.
    bad_rows
        Whether an impossible row stops the run or is left out.
    """
    saved = as_saved(model)
    name = saved.pick(use)
    known = labelled(saved, read_table(table, **reading).without_empty_rows(), bad_rows)
    kept, findings = _unseen(known, saved.id, all_rows)
    frame, outcome, family = known.frame[kept], known.outcome.take(kept), saved.target.family
    ours, baseline = (
        OutOfFold(
            frame.index.to_numpy(),
            outcome,
            saved.linear_predictor(frame, each, jobs),
            np.zeros(len(frame), int),
            np.full(len(frame), saved.thresholds.get(each, 0.5)),
        )
        for each in (name, "baseline")
    )
    with single_threaded():
        scores = (
            score(family, [ours]),
            score(family, [baseline]),
            loss_saved(family, [ours], [baseline]),
        )
    return Evaluation(
        saved,
        name,
        *scores,
        ours,
        worst_first([*findings, *known.findings, *saved.encoder.fallbacks(frame)]),
    )


def _unseen(known: Labelled, id: str | None, all_rows: bool) -> tuple[Array, list[Finding]]:
    numbers, findings = known.frame.index, []
    kept = np.ones(len(numbers), bool) if all_rows or known.same_id is None else ~known.same_id
    if len(numbers) < FEWEST_ROWS:
        raise DataError(
            f"Only {counted(len(numbers), 'usable row')} have a target; at least {FEWEST_ROWS} are "
            "needed."
        )
    if kept.sum() < FEWEST_ROWS:
        raise DataError(
            f"The model was trained on {(~kept).sum():,} of these {len(kept):,} rows, by their "
            f"{id!r}, which leaves too few to score. Give later rows or, if the ids start afresh, "
            "say --all-rows."
        )
    matching = known.same_content & kept
    if matching.sum() >= _NEARLY_ALL * kept.sum() and not all_rows:
        raise DataError(
            f"{matching.sum():,} of these {kept.sum():,} rows match a training row, target "
            "included, so a score would be no test. Give later rows or, if they are honest twins, "
            "say --all-rows."
        )
    if rows := tuple(numbers[~kept].tolist()):
        findings.append(
            Finding(
                "trained_rows",
                f"Left out {counted(len(rows), 'row')} whose {id!r} the model was trained on. "
                "--all-rows scores them too.",
                "medium",
                (str(id),),
                rows,
            )
        )
    if rows := tuple(numbers[matching].tolist()):
        message = (
            f"{counted(len(rows), 'row')} ({len(rows) / kept.sum():.1%}) match a training row, "
            "target included. They were scored, since twins can be honest; if they are copies, the "
            "score is too kind."
        )
        findings.append(Finding("matching_rows", message, "medium", rows=rows))
    return kept, findings
