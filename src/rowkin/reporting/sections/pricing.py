"""What an actuary looks for in a study: ranking, counts, steadiness and the tariff."""

from collections.abc import Sequence

import pandas as pd

from rowkin.api.study import Study
from rowkin.diagnostics.zigzags import Zigzag
from rowkin.options.study import BASELINE
from rowkin.reporting.charts.views import QUOTED_MOVE
from rowkin.reporting.page import Block, Section
from rowkin.reporting.plots import chart
from rowkin.reporting.sections.filing import experience_section
from rowkin.reporting.sections.tariff import MOST_TABLES_DRAWN, tariff_sections
from rowkin.reporting.wording import format_estimate, metric_name
from rowkin.spelling import model_option, option

# Four rows of charts.
_STRONGEST_FEW = 8
# What each count family adds to a Poisson.
_COUNT_FAMILY_TRAITS = {"negative_binomial": "Overdispersion", "zero_inflated": "Zero inflation"}
# One row's gain in log likelihood is too small a number to read.
_ROWS_PER_GAIN = 1_000


def is_pricing(study: Study) -> bool:
    return "pricing" in study.problem.task.views


def most_columns_drawn(study: Study) -> int:
    """A tariff is checked column by column; other models by their strongest few."""
    return MOST_TABLES_DRAWN if is_pricing(study) else _STRONGEST_FEW


def ranking_blocks(study: Study, leaders: Sequence[str]) -> list[Block]:
    """Lift, Lorenz curves and double lift."""
    return [*map(chart, _lift_tables(study, leaders))] if is_pricing(study) else []


def check_blocks(study: Study) -> list[Block]:
    """The spread of counts, and the movement between seeds."""
    frames = [study.views.counts()] if study.views.count_check else []
    if study.seed_movement is not None and study.seed_movement.any(axis=None):
        frames.append(study.seed_movement)
    return [*map(chart, frames), *_count_sentences(study), *_seed_sentences(study)]


def _lift_tables(study: Study, leaders: Sequence[str]) -> list[pd.DataFrame]:
    views = study.views
    tables = [views.lift(), views.lorenz(*leaders)]
    if current_prices := study.problem.spec.current:
        tables.append(views.double_lift(current_prices))
    # A linear model is what the chosen one would most likely replace.
    rivals = [name for name in (study.effects_model, *leaders) if name and name != study.chosen]
    if rivals:
        tables.append(views.double_lift(rivals[0]))
    return tables


def _count_sentences(study: Study) -> list[str]:
    check = study.views.count_check
    if check is None:
        return []
    sentences = []
    for family, gain in check.gains.items():
        earns = "earns" if gain.low > 0 else "does not earn"
        change = format_estimate(gain.map(_ROWS_PER_GAIN))
        sentences.append(
            f"{_COUNT_FAMILY_TRAITS[family]} {earns} its keep: {option('family', family)} changes "
            f"the held-out log likelihood by {change} for each {_ROWS_PER_GAIN:,} rows, against a "
            "Poisson of the same means."
        )
    return sentences


def _seed_sentences(study: Study) -> list[str]:
    if study.seed_movement is None:
        return []
    moved = study.seed_movement.loc[QUOTED_MOVE]
    # A slow model is not refitted unasked. The least steady of the others then stands in for it.
    name = study.chosen if study.chosen in moved else moved.idxmax()
    sentence = f"Another seed moves {moved[name]:.1%} of the predictions of {name} by over a tenth."
    if not study.seed_movement[name].any():
        sentence = f"The predictions of {name} do not move with the seed."
    if name != study.chosen:
        sentence += f" {option('seeds', 2)} tries every model."
    return [sentence]


def rating_sections(study: Study) -> list[Section]:
    tariff = study.tariff
    if tariff is None:
        return []
    notes = {name: _zigzag_note(study, name, zigzag) for name, zigzag in study.zigzags.items()}
    sections = tariff_sections(tariff, most_drawn=most_columns_drawn(study), zigzag_notes=notes)
    return [*sections, experience_section(study.relativities)]


def _zigzag_note(study: Study, column: str, zigzag: Zigzag) -> str:
    note = f"The table of {column} zigzags: it turns {zigzag.turns} times."
    cost = zigzag.cost
    if cost is None:
        return note
    model = str(study.model.tariff_model)
    monotone = model_option(model, "monotone", column, value=zigzag.direction)
    loss = metric_name(study.problem.task.loss_name)
    note += f" With {monotone}, the test {loss} changes by {format_estimate(cost)}"
    gain = study.models[BASELINE].excess.value - study.models[model].excess.value
    if gain > 0 and cost.low > 0:
        note += f", which is {cost.value / gain:.0%} of the tables' gain over the baseline"
    return f"{note}."
