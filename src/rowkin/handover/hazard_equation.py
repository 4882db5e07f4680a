"""What a regression of a time to an event holds beside its main equation."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.handover.equation import equation
from rowkin.predictors.curves import HazardCurves, Timing
from rowkin.predictors.linear import Linear
from rowkin.predictors.stack import AnyPredictor
from rowkin.prepare.design import Design
from rowkin.prepare.features import Feature


def further_equations(curves: HazardCurves, features: Sequence[Feature]) -> dict[str, pd.DataFrame]:
    """By name: the LP of each competing cause, and each sum Z by which effects change over time."""
    parts = {f"LP{suffix}": _as_linear(level) for suffix, _, level in _causes(curves) if level}
    for suffix, timing, _ in _causes(curves):
        if timing.changing:
            for output in range(len(timing.changing.patterns)):
                parts[f"Z{output + 1}{suffix}"] = _one_output(timing.changing.sizes, output)
    return {name: equation(part, features) for name, part in parts.items()}


def baseline_table(curves: HazardCurves, piece_ends: Sequence[float]) -> pd.DataFrame:
    """For each piece of follow-up, a cause's weight `w`, and each Z's multiplier `m` and bounds."""
    columns = {"time": np.array(piece_ends)}
    for suffix, timing, _ in _causes(curves):
        weights = timing.baseline / timing.baseline[: timing.pieces_to_horizon].sum()
        if timing.changing is None:
            columns[f"H0{suffix}"] = np.cumsum(weights)
            continue
        columns[f"w{suffix}"] = weights
        changes = zip(timing.changing.patterns, *timing.changing.bounds, strict=True)
        for number, (pattern, least, most) in enumerate(changes, 1):
            columns[f"m{number}{suffix}"] = pattern
            columns[f"least Z{number}{suffix}"] = least
            columns[f"most Z{number}{suffix}"] = most
    return pd.DataFrame(columns)


def _causes(curves: HazardCurves) -> Iterator[tuple[str, Timing, AnyPredictor | None]]:
    """The end of the names of its parts, its timing, and its level unless it is the first cause."""
    yield "", curves.timing, None
    for number, cause in enumerate(curves.competing, 2):
        yield f", cause {number}", cause.timing, cause.level


def _as_linear(level: AnyPredictor) -> Linear:
    """A regression's competing cause is a regression too or, with nothing to learn, a constant."""
    if isinstance(level, Linear):
        return level
    return Linear(level.base, Design(()), np.zeros((0, 1)))


def _one_output(predictor: Linear, output: int) -> Linear:
    own = slice(output, output + 1)
    splines = (structs.replace(each, heights=each.heights[:, own]) for each in predictor.splines)
    return Linear(
        predictor.base[own], predictor.design, predictor.coefficients[:, own], tuple(splines)
    )
