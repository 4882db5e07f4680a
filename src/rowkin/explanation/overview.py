"""A model as a whole, from its contributions on some rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rowkin.data.cells import fold
from rowkin.data.schema import Column, Schema
from rowkin.errors import OptionError, suggestion
from rowkin.explanation.dependence import Sample, mean_curve
from rowkin.explanation.importance import by_contribution, by_first_layer
from rowkin.explanation.shapley import Contributions
from rowkin.explanation.subject import Subject
from rowkin.plot_spec import with_plot_spec
from rowkin.records import Array
from rowkin.runtime.seeding import generator

_SAMPLE_ROWS = 2_000
_COLUMNS_PAIRED = 8
_COLUMNS_PERMUTED = 60


def _place(name: object, names: Sequence[str], what: str) -> int:
    folded = list(map(fold, names))
    if fold(str(name)) not in folded:
        raise OptionError(f"The model has no {what} {name!r}. {suggestion(str(name), names)}")
    return names.index(name) if name in names else folded.index(fold(str(name)))


@dataclass(frozen=True, repr=False)
class Overview:
    """`frame` holds the typed columns, and `inputs` the same rows as the subject takes them.

    Where a method has `of`, it names one of several classes; by default the rarest.
    """

    subject: Subject
    schema: Schema
    frame: pd.DataFrame
    inputs: pd.DataFrame
    found: Contributions
    volume: Array
    seed: int
    jobs: int | None

    @cached_property
    def _rows(self) -> Array:
        return generator(self.seed).permutation(len(self.frame))[:_SAMPLE_ROWS]

    @cached_property
    def _sample(self) -> Sample:
        return Sample(
            self.subject,
            self.frame.iloc[self._rows],
            self.subject.encode(self.inputs.iloc[self._rows]),
        )

    def _column(self, name: str) -> Column:
        return self.schema[self.subject.columns[_place(name, self.subject.columns, "column")]]

    def _output(self, of: object) -> tuple[int, str]:
        """An output, and the name of its mean."""
        classes, is_several = self.subject.classes, self.subject.family.n_outputs > 1
        output = (
            0
            if not is_several
            else int(self.found.base.argmin())
            if of is None
            else _place(of, classes, "class")
        )
        return (
            output,
            f"chance of {classes[output if is_several else 1]}" if classes else "prediction",
        )

    @cached_property
    def importance(self) -> pd.DataFrame:
        """Each column's mean absolute contribution, weighted by exposure, with its interval."""
        return by_contribution(self.subject, self.found.shares, self.volume)

    @cached_property
    def first_layer(self) -> pd.DataFrame | None:
        """A rough guide from a network's first weights. None for a model with no network."""
        return by_first_layer(self.subject)

    @property
    def worth_permuting(self) -> set[str]:
        """Permuting every column of a wide table would cost the square of its width."""
        return set(self.importance.index[:_COLUMNS_PERMUTED])

    def leading(self, most: int) -> list[str]:
        return list(self.importance.index[self.importance["value"] > 1e-12][:most])

    @cached_property
    def interactions(self) -> pd.DataFrame:
        """Friedman's H for the pairs of the eight most important columns."""
        return self._sample.interactions(self.leading(_COLUMNS_PAIRED), self.jobs)

    def individual_curves(self, column: str, *, of: object = None) -> pd.DataFrame:
        """For up to 200 rows, the prediction at each value of a column, the rest held fixed."""
        (output, unit), own = self._output(of), self._column(column)
        return with_plot_spec(
            self._sample.individual_curves(own, output),
            "curves",
            unit=unit,
            is_ordered=own.is_ordered,
        )

    def partial_dependence(self, column: str, *, of: object = None) -> pd.DataFrame:
        """The mean of those curves, with its interval."""
        curves = self.individual_curves(column, of=of)
        return with_plot_spec(mean_curve(curves), **curves.attrs)

    def _points(self, name: str, output: int) -> pd.DataFrame:
        share = self.found.shares[self._rows, self.subject.columns.index(name), output]
        return pd.DataFrame({"value": self._sample.frame[name], "contribution": share})

    def beeswarm(self, *, most: int = 12, of: object = None) -> pd.DataFrame:
        """For some rows, the leading columns' contributions and the ranks of their values."""
        parts = {}
        for name in self.leading(most) or self.subject.columns[:1]:
            points = self._points(name, self._output(of)[0])
            value = points.pop("value")
            parts[name] = points.assign(
                rank=value.rank(pct=True) if self.schema[name].is_numeric else np.nan
            )
        return with_plot_spec(
            pd.concat(parts, names=["column", "row"]),
            "beeswarm",
            unit=self.subject.family.scale.name,
        )

    def dependence(self, column: str, *, of: object = None) -> pd.DataFrame:
        """A column's value and contribution in a sample of rows, with its strongest partner."""
        own, pairs = self._column(column), self.interactions
        points = self._points(own.name, self._output(of)[0])
        with_it = pairs[
            pairs[["first", "second"]].eq(own.name).any(axis=1) & (pairs["strength"] > 0)
        ]
        partner = next(
            (
                self.schema[name]
                for name in with_it.iloc[:1, :2].to_numpy().ravel()
                if name != own.name
            ),
            None,
        )
        if partner:
            points["partner"] = self._sample.frame[partner.name]
        return with_plot_spec(
            points, "dependence", column=own, partner=partner, unit=self.subject.family.scale.name
        )
