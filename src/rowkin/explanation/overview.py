"""A model as a whole, from its contributions on some rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
import pandas as pd

from rowkin.data.names import match_name
from rowkin.data.schema import Column, Schema
from rowkin.errors import OptionError, suggestion
from rowkin.explanation.dependence import Sample, mean_curve
from rowkin.explanation.importance import by_contribution, by_first_layer
from rowkin.explanation.shapley import Contributions
from rowkin.explanation.subject import Subject
from rowkin.plot_spec import with_plot_spec
from rowkin.records import Array
from rowkin.runtime.seeding import generator

# More dots than this would only blot a chart.
_SAMPLE_ROWS = 2_000
# The cost of each of these grows with the square of the number of columns.
_COLUMNS_PAIRED = 8
_COLUMNS_PERMUTED = 60
# A smaller importance is rounding error.
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True, repr=False, kw_only=True)
class Overview:
    """A model as a whole. `rowkin.plot` draws each of its frames.

    Attributes
    ----------
    frame, inputs
        The rows as typed columns, and as the `subject` takes them.
    found
        Their contributions, as arrays.
    volume
        Each row's weight in a mean.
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
    def importance(self) -> pd.DataFrame:
        """Each column's mean absolute contribution, weighted by exposure, with its interval."""
        return by_contribution(self.subject, self.found.shares, self.volume)

    @cached_property
    def first_layer(self) -> pd.DataFrame | None:
        """A rough guide from a neural network's first weights. None for a model without one."""
        return by_first_layer(self.subject)

    @cached_property
    def interactions(self) -> pd.DataFrame:
        """Friedman's H for the pairs of the eight most important columns, strongest first.

        H² is the share of the variance of a pair's partial dependence, on the link scale, that the
        two columns do not explain apart. `strength` is the standard deviation of that part.

        References
        ----------
        Friedman and Popescu (2008). Predictive learning via rule ensembles. Annals of Applied
        Statistics 2.
        """
        return self._sample.interactions(self.leading(_COLUMNS_PAIRED), self.jobs)

    @property
    def worth_permuting(self) -> set[str]:
        """The columns whose permutation importance a report gives."""
        return set(self.importance.index[:_COLUMNS_PERMUTED])

    def leading(self, most: int) -> list[str]:
        """The most important columns, without any that the model ignores."""
        is_used = self.importance["value"] > _NEGLIGIBLE
        return list(self.importance.index[is_used][:most])

    def joint_importance(self, columns: Sequence[str]) -> float:
        """The importance of some columns as one: that of the sum of their contributions."""
        players = pd.Index(self.subject.columns).get_indexer(columns)
        sizes = np.abs(self.found.shares[:, players].sum(axis=1)).mean(axis=1)
        return float(np.average(sizes, weights=self.volume))

    def most_moved(self, column: str) -> str | None:
        """Of several classes, the one to which a column contributes most."""
        shares = self.found.shares[:, self.subject.columns.index(self._column(column).name)]
        labels = self._output_labels
        return labels[(self.volume @ np.abs(shares)).argmax()] if labels else None

    def individual_curves(self, column: str, *, of: object = None) -> pd.DataFrame:
        """For up to 200 rows, the prediction at each value of a column, the rest held fixed.

        Parameters
        ----------
        column
            The name of an input.
        of
            One of several classes; by default the rarest.

        Returns
        -------
        DataFrame
            A row for each value, and a column for each row of the table, by its number.

        References
        ----------
        Goldstein, Kapelner, Bleich and Pitkin (2015). Peeking inside the black box. Journal of
        Computational and Graphical Statistics 24.
        """
        output = self._output(of)
        varied = self._column(column)
        return with_plot_spec(
            self._sample.individual_curves(varied, output),
            "curves",
            unit=self.subject.task.prediction_name(output),
            is_ordered=varied.is_ordered,
        )

    def partial_dependence(self, column: str, *, of: object = None) -> pd.DataFrame:
        """The mean of the `individual_curves`, which describes the parameters.

        Returns
        -------
        DataFrame
            For each value of the column, the mean prediction and its 95% interval.
        """
        curves = self.individual_curves(column, of=of)
        return with_plot_spec(mean_curve(curves), **curves.attrs)

    def beeswarm(self, *, most: int = 12, of: object = None) -> pd.DataFrame:
        """The leading columns' contributions in a sample of rows.

        Parameters
        ----------
        most
            How many columns to give.
        of
            One of several classes; by default the rarest.

        Returns
        -------
        DataFrame
            For each column and row, the `contribution` and, of a number, its `rank` from 0 to 1.
        """
        output = self._output(of)
        by_column = {}
        for name in self.leading(most) or self.subject.columns[:1]:
            points = self._points(name, output)
            values = points.pop("value")
            points["rank"] = values.rank(pct=True) if self.schema[name].is_numeric else np.nan
            by_column[name] = points
        table = pd.concat(by_column, names=["column", "row"])
        return with_plot_spec(table, "beeswarm", **self._scale_of(output))

    def dependence(self, column: str, *, of: object = None) -> pd.DataFrame:
        """One column's contribution against its value, in a sample of rows.

        Parameters
        ----------
        column
            The name of an input.
        of
            One of several classes; by default the rarest.

        Returns
        -------
        DataFrame
            Each row's `value` and `contribution`, and its value of the `partner`: the column that
            interacts most with this one, if any does.
        """
        varied = self._column(column)
        output = self._output(of)
        points = self._points(varied.name, output)
        partner = self._strongest_partner(varied.name)
        if partner:
            points["partner"] = self._sample.frame[partner.name]
        return with_plot_spec(
            points,
            "dependence",
            # pandas writes a frame's `attrs` into Parquet as JSON.
            column=msgspec.to_builtins(varied),
            partner=msgspec.to_builtins(partner),
            **self._scale_of(output),
        )

    @cached_property
    def _rows(self) -> Array:
        return generator(self.seed).permutation(len(self.frame))[:_SAMPLE_ROWS]

    @cached_property
    def _sample(self) -> Sample:
        values = self.subject.encode(self.inputs.iloc[self._rows])
        return Sample(self.subject, self.frame.iloc[self._rows], values)

    def _column(self, name: str) -> Column:
        return self.schema[_known(name, self.subject.columns, "column")]

    @property
    def _output_labels(self) -> list[str]:
        """The names of several outputs. One output needs none."""
        n_outputs = self.subject.family.n_outputs
        if n_outputs == 1:
            return []
        return [str(self.subject.task.output_label(output)) for output in range(n_outputs)]

    def _output(self, of: object) -> int:
        labels = self._output_labels
        if of is None or not labels:
            return int(self.found.base.argmin())
        return labels.index(_known(of, labels, "class"))

    def _scale_of(self, output: int) -> dict[str, str | None]:
        """What a chart of contributions must say: their `unit`, and which class they are `of`."""
        labels = self._output_labels
        return {"unit": self.subject.family.scale.name, "of": labels[output] if labels else None}

    def _points(self, name: str, output: int) -> pd.DataFrame:
        shares = self.found.shares[self._rows, self.subject.columns.index(name), output]
        return pd.DataFrame({"value": self._sample.frame[name], "contribution": shares})

    def _strongest_partner(self, name: str) -> Column | None:
        for pair in self.interactions.itertuples():
            if name in (pair.first, pair.second) and pair.strength > 0:
                return self.schema[pair.second if pair.first == name else pair.first]
        return None


def _known(name: object, names: Sequence[str], what: str) -> str:
    matched = match_name(name, names)
    if matched is None:
        raise OptionError(f"The model has no {what} {name!r}. {suggestion(str(name), names)}")
    return matched
