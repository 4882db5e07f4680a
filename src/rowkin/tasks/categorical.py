"""What a target of classes needs, whether they are ordered or not."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.cells import as_text
from rowkin.data.files import Table
from rowkin.errors import DataError, listing, require
from rowkin.families import Classes, CumulativeLogit
from rowkin.findings import Finding
from rowkin.outcome import Outcome, OutOfFold
from rowkin.records import Array
from rowkin.spelling import option
from rowkin.tasks.base import PredictionRequest, Task
from rowkin.tasks.bins import BinSummary, share_interval
from rowkin.tasks.class_labels import class_values, read_classes
from rowkin.tasks.reports import ReportTable

# One row each to train, to choose and to test on.
_FEWEST_ROWS_OF_A_CLASS = 3
# A class of fewer rows than there are folds is absent from some of them.
_RARE_BELOW = 5
# A page is too narrow for a wider table.
MOST_CLASSES_TABULATED = 20


class Categorical(Task, frozen=True):
    """`y` indexes the `class_names`. A subclass says how one is predicted, in `class_choice`."""

    takes_exposure = False

    family: Classes | CumulativeLogit

    def __post_init__(self) -> None:
        if len(self.class_names) != self.family.n_classes:
            raise ValueError("the classes do not match their family")

    def read(self, table: Table) -> Outcome:
        return Outcome.of(read_classes(table, self.column, self.class_names))

    def read_values(self, y: Array) -> Outcome:
        # An estimator that was fitted on floats has the class "1.0", which a file spells "1".
        spellings = pd.Index([name.removesuffix(".0") for name in self.class_names])
        indices = spellings.get_indexer([as_text(value) for value in y])
        require(
            (indices >= 0).all(),
            f"{option('y')} must hold only the classes {listing(self.class_names)}.",
        )
        return Outcome.of(indices)

    def check_variety(self, outcome: Outcome, row_numbers: pd.Index) -> list[Finding]:
        counts = np.bincount(self.labels(outcome), minlength=len(self.class_names))
        if np.sort(counts)[-2] < _FEWEST_ROWS_OF_A_CLASS:
            first_few = zip(self.class_names[:8], counts, strict=False)
            sizes = ", ".join(f"{name!r} {count}" for name, count in first_few)
            raise DataError(
                f"{self.target!r} needs two classes with at least {_FEWEST_ROWS_OF_A_CLASS} rows "
                f"each, but has {sizes}. Add rows, or merge classes."
            )
        rare = np.flatnonzero(counts < _RARE_BELOW)
        if not len(rare):
            return []
        message = (
            f"{listing(self.class_names[index] for index in rare)} of {self.target!r} has under "
            f"{_RARE_BELOW} rows, too few to learn or to score. Check the spelling, or merge it "
            "with another class."
        )
        rows = tuple(row_numbers[np.isin(outcome.y, rare)].tolist())
        return [Finding("rare_class", message, "medium", columns=(self.target,), rows=rows)]

    def labels(self, outcome: Outcome) -> Array:
        return outcome.y.astype(np.intp)

    @property
    def label_meaning(self) -> str:
        return f"the class of {self.target!r}"

    def may_know_label(self, *, has_exposure: bool) -> bool:
        return False

    def events(self, outcome: Outcome) -> Array:
        labels = self.labels(outcome)
        return labels != np.bincount(labels).argmax()

    def strata(self, outcome: Outcome, group: Array, n_folds: int) -> Array:
        """The rarest class that each group holds."""
        labels = self.labels(outcome)
        rank_by_size = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
        stratum = np.full(group.max() + 1, labels.max())
        np.minimum.at(stratum, group, rank_by_size[labels])
        return stratum

    @property
    def loss_name(self) -> str:
        return "log_loss"

    @property
    def loss_units(self) -> int:
        return 1

    def mean_interval(self, bins: BinSummary) -> tuple[Array, Array]:
        return share_interval(bins)

    def prediction_columns(
        self,
        linear_predictor: Array,
        *,
        exposure: Array,
        threshold: float,
        request: PredictionRequest,
    ) -> dict[str, Array]:
        probabilities, decision = self.class_choice(linear_predictor, threshold)
        columns = {"prediction": class_values(self.class_names)[decision]}
        for name, probability in zip(self.class_names, probabilities.T, strict=True):
            columns[f"p_{name}"] = probability
        return columns

    def confusion(self, repeats: Sequence[OutOfFold]) -> pd.DataFrame:
        names = list(self.class_names)
        counts = np.zeros((len(names), len(names)))
        for predicted in repeats:
            _, decision = self.class_choice(predicted.linear_predictor, predicted.threshold)
            np.add.at(counts, (self.labels(predicted.outcome), decision), predicted.outcome.weight)
        return pd.DataFrame(counts / len(repeats), index=names, columns=names)

    def _confusion_table(self, repeats: Sequence[OutOfFold]) -> ReportTable:
        cells = self.confusion(repeats).map("{:,.0f}".format).add_prefix("called ")
        return ReportTable(
            title="Confusion counts",
            cells=cells.reset_index(names="actual class"),
            caption="Held-out rows, averaged over any repeats.",
        )

    def summary(self, repeats: Sequence[OutOfFold], threshold: float) -> dict[str, Any]:
        return {"classes": self.class_names, "confusion": self.confusion(repeats).to_numpy()}
