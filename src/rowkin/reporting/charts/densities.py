"""The densities that a generative classifier has learned for each class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.predictors.bayes import Evidence
from rowkin.prepare.features import Feature, spell
from rowkin.prepare.normal_scores import NumberScore
from rowkin.records import Array
from rowkin.reporting.charts.drawing import line_chart
from rowkin.reporting.charts.style import styled
from rowkin.reporting.page import COLOURS, Chart

# Normal scores that span 99.5% of the rows. Ticks stay within 95% of them, clear of the ends.
_SCORES_DRAWN = np.linspace(-2.8, 2.8, 60)
_LAST_TICK = 2
_LEAST_TICK_GAP = 0.6
# Dates make longer labels than numbers.
_N_TICKS = 5
_N_DATE_TICKS = 3
# Two rows of charts.
_MOST_COLUMNS_DRAWN = 4
# A smooth curve says little about a column of fewer values.
_FEWEST_VALUES = 5


class _Marginals(NamedTuple):
    """Along one number column, a column of `densities` for each class."""

    feature: Feature
    scorer: NumberScore
    densities: pd.DataFrame

    def rank(self) -> tuple[bool, float]:
        """Least for a column of many values along which the classes differ most."""
        has_few_values = len(self.scorer.knots) < _FEWEST_VALUES
        separation = np.ptp(self.densities.to_numpy(), axis=1).sum()
        return has_few_values, -separation


@styled
def criteria_chart(table: pd.DataFrame) -> Chart:
    """An information criterion, by the number of components (down) and the class (across)."""
    criterion = table.attrs["criterion"]
    figure = line_chart(table - table.min(), "components", f"{criterion} above its least")
    figure.axes[0].set_xticks(table.index)
    caption = f"Each class gets the number of components at which its {criterion} is least."
    return Chart("The size of each class's mixture", figure, caption)


def density_charts(
    evidence: Evidence, features: Sequence[Feature], classes: Sequence[str]
) -> list[Chart]:
    """The number columns along which the classes differ most, those of many values first."""
    scores = evidence.scores
    columns = []
    for feature, scorer, dimension in zip(features, scores.parts, scores.starts, strict=False):
        if isinstance(scorer, NumberScore) and len(scorer.knots) > 1:
            # Each class that is drawn has a colour of its own.
            by_class = {
                name: _mixture_density(*evidence.density.marginal(label, dimension))
                for label, name in enumerate(classes[: len(COLOURS)])
            }
            columns.append(_Marginals(feature, scorer, pd.DataFrame(by_class, _SCORES_DRAWN)))
    columns.sort(key=_Marginals.rank)
    return [_density_chart(*column) for column in columns[:_MOST_COLUMNS_DRAWN]]


def _mixture_density(weights: Array, means: Array, variances: Array) -> Array:
    """That of a mixture of normal distributions, at each of the scores that are drawn."""
    squared_distances = (_SCORES_DRAWN[:, None] - means) ** 2 / variances
    by_component = np.exp(-squared_distances / 2) / np.sqrt(2 * np.pi * variances)
    return by_component @ weights / weights.sum()


@styled
def _density_chart(feature: Feature, scorer: NumberScore, densities: pd.DataFrame) -> Chart:
    figure = line_chart(densities, feature.name, "density")
    n_ticks = _N_DATE_TICKS if feature.is_date else _N_TICKS
    tick_scores = np.linspace(-_LAST_TICK, _LAST_TICK, n_ticks)
    values = np.unique(scorer.invert(tick_scores[:, None]))
    # Where many rows share a value, two ticks may all but coincide.
    values = values[np.diff(scorer.of(values)[:, 0], prepend=-np.inf) >= _LEAST_TICK_GAP]
    rounded = values if feature.is_date else [float(f"{value:.3g}") for value in values]
    labels = [spell(value, is_date=feature.is_date) for value in rounded]
    figure.axes[0].set_xticks(scorer.of(values)[:, 0], labels)
    caption = (
        "Each class along this column alone, spaced as the model sees it. Where one line is "
        "higher, that value is evidence for its class."
    )
    return Chart(f"Densities: {feature.name}", figure, caption)
