"""The densities of a Bayes classifier."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rowkin.predictors.bayes import Evidence
from rowkin.prepare.features import Feature, spell
from rowkin.prepare.normal_scores import NumberScore
from rowkin.reporting.charts.drawing import line_chart, styled
from rowkin.reporting.page import COLOURS, Chart

_GRID = np.linspace(-2.8, 2.8, 60)
_COLUMNS_DRAWN = 4


def criteria(table: pd.DataFrame) -> Chart:
    name = table.attrs["criterion"]
    figure = line_chart(table - table.min(), "components", f"{name} above its least")
    figure.axes[0].set_xticks(table.index)
    return Chart(
        "The size of each class's mixture",
        figure,
        f"Each class gets the number of components at which its {name} is least.",
    )


def density_charts(
    evidence: Evidence, info: Sequence[Feature], classes: Sequence[str]
) -> list[Chart]:
    """The number columns along which the classes differ most, those of many values first."""
    found = []
    for feature, part, place in zip(
        info, evidence.scores.parts, evidence.scores.starts, strict=False
    ):
        if isinstance(part, NumberScore) and len(part.knots) > 1:
            lines = {}
            for label, name in enumerate(classes[: len(COLOURS)]):
                weights, means, variances = evidence.density.marginal(label, place)
                lines[name] = (
                    np.exp(-((_GRID[:, None] - means) ** 2) / variances / 2)
                    / np.sqrt(2 * np.pi * variances)
                    @ weights
                    / weights.sum()
                )
            found.append((feature, part, pd.DataFrame(lines, _GRID)))
    found.sort(key=lambda each: (len(each[1].knots) < 5, -np.ptp(each[2].to_numpy(), axis=1).sum()))
    return [_density(*each) for each in found[:_COLUMNS_DRAWN]]


@styled
def _density(feature: Feature, part: NumberScore, lines: pd.DataFrame) -> Chart:
    figure = line_chart(lines, feature.name, "density")
    values = np.unique(part.invert(np.linspace(-2, 2, 3 if feature.is_date else 5)[:, None]))
    labels = [
        spell(value if feature.is_date else float(f"{value:.3g}"), is_date=feature.is_date)
        for value in values
    ]
    figure.axes[0].set_xticks(part.of(values)[:, 0], labels)
    return Chart(
        f"Densities: {feature.name}",
        figure,
        "Each class along this column alone, spaced as the model sees it. Where one line is "
        "higher, that value is evidence for its class.",
    )
