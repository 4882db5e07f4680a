"""The parts of the report of `fit` that look at one column at a time, and at prices."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rowkin.api.study import Study
from rowkin.options.study import BASELINE
from rowkin.reporting.charts.tariff import tariff_sections
from rowkin.reporting.page import Chart, Section
from rowkin.reporting.plots import chart
from rowkin.reporting.wording import figure, metric_name
from rowkin.spelling import model_option


def _most_charts(study: Study) -> int:
    """A tariff is checked column by column; other models by their strongest few."""
    return 40 if "pricing" in study.problem.task.views else 8


def ranking_charts(study: Study, leaders: Sequence[str]) -> list[str | Chart]:
    """Lift, Lorenz curves, double lift, counts and the movement between seeds."""
    views, frames = study.views, []
    if "pricing" in study.problem.task.views:
        rivals = [
            name
            for name in (study.effects_model, *leaders)
            if name in study.models and name != study.chosen
        ]
        others = filter(None, [study.problem.spec.current, *rivals[:1]])
        frames += [views.lift(), views.lorenz(*leaders), *map(views.double_lift, others)]
    if views.count_check:
        frames.append(views.counts())
    if study.seed_movement is not None:
        frames.append(study.seed_movement)
    return [*map(chart, frames), *_count_sentences(study), *_seed_sentences(study)]


def _count_sentences(study: Study) -> list[str]:
    if not (check := study.views.count_check):
        return []
    names = {"negative_binomial": "Overdispersion", "zero_inflated": "Zero inflation"}
    return [
        f"{names[family]} {'earns' if gain.low > 0 else 'does not earn'} its keep: --family "
        f"{family} changes the held-out log likelihood by "
        f"{figure(gain.map(1_000))} for each 1,000 rows, against a Poisson of the same means."
        for family, gain in check.gains.items()
    ]


def _seed_sentences(study: Study) -> list[str]:
    if study.seed_movement is None:
        return []
    moved = study.seed_movement.loc[0.1]
    name = study.chosen if study.chosen in moved else moved.idxmax()
    rest = " --seeds 2 tries every model." * (name != study.chosen)
    return [
        f"Another seed moves {moved[name]:.1%} of the predictions of {name} by over a tenth.{rest}"
    ]


def table_sections(study: Study) -> list[Section]:
    loss, notes = metric_name(study.problem.task.loss_name), {}
    tariff_model = str(study.model.tariff_model)
    for name, zigzag in study.zigzags.items():
        notes[name] = f"The table of {name} zigzags: it turns {zigzag.turns} times."
        if zigzag.cost:
            gain = study.models[BASELINE].excess.value - study.models[tariff_model].excess.value
            share = (
                f", which is {zigzag.cost.value / gain:.0%} of the tables' gain over the baseline"
                if min(gain, zigzag.cost.low) > 0
                else ""
            )
            monotone = model_option(tariff_model, "monotone", name, value=zigzag.direction)
            notes[name] += (
                f" With {monotone}, the test {loss} changes by {figure(zigzag.cost)}{share}."
            )
    sections = tariff_sections(study.tariff, _most_charts(study), notes) if study.tariff else []
    effects = study.effects
    if effects is not None and effects["size"].any():
        sections.append(Section("The GLM", [chart(effects)]))
    return sections


def column_sections(study: Study) -> list[Section]:
    """Columns come in the order of how far the prediction varies along them."""
    views, most = study.views, _most_charts(study)
    fits = {name: views.actual_vs_expected(name) for name in study.problem.schema.names}
    names = sorted(
        (name for name in fits if len(fits[name]) > 1), key=lambda name: -_spread(fits[name])
    )
    rest = [
        f"These are the {most} columns along which predictions vary most. study.views has the "
        "others."
    ] * (len(names) > most)
    is_pricing = "pricing" in study.problem.task.views
    by = study.options.by or (names[:2] if is_pricing and names[1:] else ())
    ways = [views.multi_way(*by, rebased=rebased) for rebased in (False, True)] if by else []
    return [
        Section("Actual against expected", [*rest, *(chart(fits[name]) for name in names[:most])]),
        Section("Predictions by several columns", [chart(each) for each in ways if len(each)]),
        Section(
            "One-way rates",
            [chart(views.one_way(name)) for name in names[:most] if is_pricing],
            folded=True,
        ),
    ]


def _spread(table: pd.DataFrame) -> float:
    return float(np.cov(table["expected"], aweights=table["exposure"], bias=True))
