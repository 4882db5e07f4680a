"""All that a paper reports of one cohort, whether the model was developed or validated on it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.data.schema import Column
from rowkin.diagnostics.paper.characteristics import characteristics
from rowkin.diagnostics.paper.flow import flow
from rowkin.diagnostics.paper.printing import PrintedModels
from rowkin.diagnostics.paper.risks import Risks
from rowkin.diagnostics.paper.sample_size import (
    SampleSize,
    count_parameters,
    for_development,
    for_validation,
)
from rowkin.diagnostics.paper.subgroups import Grouping, scores_by_group, usual_groupings
from rowkin.diagnostics.views import Views
from rowkin.findings import Finding
from rowkin.options.study import BASELINE
from rowkin.outcome import Outcome, OutOfFold
from rowkin.persistence.saved import SavedModel
from rowkin.prepare.encoding import Encoder
from rowkin.spelling import option
from rowkin.tasks.risk import RiskQuestion

# Four printed pages. A longer table of characteristics would not be read.
MOST_CHARACTERISTICS = 60
# Each has two figures.
_MOST_RISKS = 4


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """The rows of a table that were analysed. `frame` has their inputs."""

    table: Table
    columns: Sequence[Column]
    frame: pd.DataFrame
    outcome: Outcome
    n_unlabelled: int
    findings: Sequence[Finding]


@dataclass(frozen=True, repr=False, kw_only=True)
class Paper:
    """The tables and curves of a paper on a model of risk. `rowkin.plot` draws the curves.

    Attributes
    ----------
    risks
        One for each horizon, or for each class but the commonest. The first is the `main` one.
    printed
        The models that can be printed: an equation, and a points score.
    scored_rows
        The numbers of the rows that have held-out predictions.
    asked_groupings
        The columns by which results were asked for, beyond those that every paper has.
    """

    cohort: Cohort
    risks: Sequence[Risks]
    printed: PrintedModels
    scored_rows: pd.Index
    asked_groupings: Sequence[str]
    check_sample_size: Callable[[], SampleSize]

    def __repr__(self) -> str:
        return f"<A paper on the risk of {self.main.event}>"

    @property
    def main(self) -> Risks:
        return self.risks[0]

    @cached_property
    def flow(self) -> pd.DataFrame:
        """How many rows there were, were left out, were analysed, and ended in each way."""
        cohort = self.cohort
        fate, labels = self.main.question.fates(cohort.outcome)
        counts = np.bincount(fate, minlength=len(labels)).tolist()
        return flow(
            cohort.table.cells.index,
            cohort.frame.index,
            n_unlabelled=cohort.n_unlabelled,
            findings=cohort.findings,
            fates=dict(zip(labels, counts, strict=True)),
        )

    @cached_property
    def characteristics(self) -> pd.DataFrame:
        """Each input and subgroup, in all rows and by how they ended, as text."""
        cohort = self.cohort
        groupings = {
            name: self._grouping(name, cohort.frame.index) for name in self._grouping_names
        }
        frame = cohort.frame.assign(**{name: each.cells for name, each in groupings.items()})
        columns = {each.name: each for each in cohort.columns[:MOST_CHARACTERISTICS]}
        columns |= {name: each.column for name, each in groupings.items()}
        return characteristics(
            [*columns.values()], frame, *self.main.question.fates(cohort.outcome)
        )

    @cached_property
    def median_follow_up(self) -> float | None:
        return self.main.question.median_follow_up(self.cohort.outcome)

    @cached_property
    def sample_size(self) -> SampleSize:
        return self.check_sample_size()

    def by(self, column: str) -> pd.DataFrame:
        """The main risk's scores in each group of any column of the table."""
        name = self.cohort.table.column(column, option("by"))
        return scores_by_group(self.main, self._grouping(name, self.scored_rows))

    @cached_property
    def subgroups(self) -> dict[str, pd.DataFrame]:
        """`by`, for centres, sex, ethnicity and the columns asked for. One may have no groups."""
        return {name: self.by(name) for name in self._grouping_names}

    @property
    def _grouping_names(self) -> list[str]:
        target = self.printed.model.task.target
        usual = usual_groupings(name for name in self.cohort.table.cells if name != target)
        return list(dict.fromkeys([*self.asked_groupings, *usual]))

    def _grouping(self, name: str, rows: pd.Index) -> Grouping:
        cohort = self.cohort
        column = next((each for each in cohort.columns if each.name == name), None)
        typed = None if column is None else Grouping(column, cohort.frame[name].loc[rows])
        return Grouping.of(cohort.table, name, rows, typed)

    def summary(self) -> dict[str, Any]:
        risks = [
            {
                "event": each.event,
                "rows": len(each.outcome),
                "events": each.n_events,
                "expected": each.expected,
                "scores": each.scores,
                "other_models": each.rival_scores,
                "thresholds": each.thresholds,
            }
            for each in self.risks
        ]
        return {
            "flow": self.flow,
            "median_follow_up": self.median_follow_up,
            "sample_size": self.sample_size,
            "risks": risks,
            "subgroups": {name: each.rename_axis("group") for name, each in self.subgroups.items()},
        }


def _reportable_risks(
    questions: Sequence[RiskQuestion],
    repeats: Sequence[OutOfFold],
    rivals: Mapping[str, Sequence[OutOfFold]],
    threshold: float | None,
) -> list[Risks]:
    """Those with enough rows of each fate for no figure to be about one of them."""
    risks = (Risks(question, repeats, rivals, threshold) for question in questions[:_MOST_RISKS])
    return [each for each in risks if min(each.n_events, each.n_non_events) >= FEWEST_ROWS]


def development_paper(views: Views, model: SavedModel, by: Sequence[str]) -> Paper | None:
    """The paper of a study. None if its target is no risk, or its rows are a network's nodes."""
    problem = views.problem
    questions = [] if problem.side else problem.task.risk_questions(problem.outcome)
    if not questions:
        return None
    printed = PrintedModels(model, questions)
    # The choice may differ between folds, so even the chosen model has predictions of its own.
    rivals = {
        name: views.models[name]
        for name in printed.names
        if not _are_same(views.models[name], views.procedure)
    }
    threshold = model.thresholds[model.chosen] if "threshold" in problem.task.options else None
    risks = _reportable_risks(questions, views.procedure, rivals, threshold)
    if not risks:
        return None
    cohort = Cohort(
        table=problem.table,
        columns=problem.schema.columns,
        frame=problem.frame,
        outcome=problem.outcome,
        n_unlabelled=len(problem.unlabelled),
        findings=problem.findings,
    )
    return Paper(
        cohort=cohort,
        risks=risks,
        printed=printed,
        scored_rows=problem.frame.index[views.procedure[0].rows],
        asked_groupings=[*by, *problem.spec.sensitive],
        check_sample_size=partial(_development_size, views, printed, risks[0].question),
    )


def validation_paper(
    cohort: Cohort,
    model: SavedModel,
    predicted: OutOfFold,
    by: Sequence[str],
    recalibrated: SavedModel | None,
) -> Paper | None:
    """The paper of a later cohort. The models that it can print are any `recalibrated` ones."""
    task = model.task
    printed = recalibrated or model
    questions = [] if model.network else task.risk_questions(cohort.outcome)
    threshold = float(predicted.threshold[0]) if "threshold" in task.options else None
    risks = _reportable_risks(questions, [predicted], {}, threshold)
    if not risks:
        return None
    return Paper(
        cohort=cohort,
        risks=risks,
        printed=PrintedModels(printed, printed.task.risk_questions(cohort.outcome)),
        scored_rows=cohort.frame.index,
        asked_groupings=by,
        check_sample_size=partial(for_validation, risks[0]),
    )


def _are_same(ours: Sequence[OutOfFold], theirs: Sequence[OutOfFold]) -> bool:
    pairs = zip(ours, theirs, strict=True)
    return all(np.array_equal(one.linear_predictor, other.linear_predictor) for one, other in pairs)


def _development_size(views: Views, printed: PrintedModels, question: RiskQuestion) -> SampleSize:
    """Every candidate counts, even one that a selection then left out."""
    problem = views.problem
    encoder = printed.model.baseline.encoder.unprojected
    left_out = problem.schema.without([coder.column for coder in encoder.coders])
    features = [*encoder.info, *Encoder.learn(left_out, problem.frame).info]
    regression = printed.equation_model
    return for_development(
        question,
        problem.outcome,
        max(count_parameters(features) + printed.n_spline_parameters, 1),
        model=views.models[regression] if regression else views.procedure,
        baseline=views.models[BASELINE],
    )
