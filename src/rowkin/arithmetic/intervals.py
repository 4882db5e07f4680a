"""The interval or the set around a prediction, as `rowkin.conformal` makes it."""

from dataclasses import replace

import numpy as np

from rowkin.arithmetic.algebra import (
    clip,
    equal,
    exp,
    floor,
    join,
    largest,
    less,
    log,
    lookup,
    maximum,
    minimum,
    total,
    where,
)
from rowkin.arithmetic.nodes import Band, Node
from rowkin.arithmetic.outputs import Output
from rowkin.arithmetic.predictors import Context, linear_predictor
from rowkin.arithmetic.program import CannotExpress, Program
from rowkin.conformal.amounts import AmountIntervals
from rowkin.conformal.classes import ClassSets, spelled_sets
from rowkin.conformal.noise import NoiseScale
from rowkin.conformal.quantiles import at_level
from rowkin.persistence.saved import SavedModel
from rowkin.spelling import option

# A set is looked up among all that there could be, whose number doubles with each class.
_MOST_CLASSES = 10


def with_interval(program: Program, saved: SavedModel, level: float) -> Program:
    """The program with `predict`'s further columns: `low` and `high`, or `set`."""
    intervals = saved.intervals_at(program.name, level)
    if isinstance(intervals, ClassSets):
        added = [_set(program, saved.task.class_names, intervals, level)]
    else:
        added = _ends(program, saved, intervals, level)
    return replace(program, outputs=(*program.outputs, *added))


def _ends(
    program: Program, saved: SavedModel, intervals: AmountIntervals, level: float
) -> list[Output]:
    prediction = program.outputs[0].value
    size = _size(program, saved, intervals.noise)
    band = Band(prediction, None, intervals.cuts)
    # The last entry is for the band of gaps, which a prediction never is.
    below = np.append(at_level(intervals.below, level), 0)
    above = np.append(at_level(intervals.above, level), 0)
    reaches_zero = np.isinf(below)
    low = prediction - size * lookup(band, np.where(reaches_zero, 0, below))
    if reaches_zero.any():
        low = low * lookup(band, ~reaches_zero)
    high = prediction + size * lookup(band, above)
    if intervals.is_non_negative:
        low = minimum(maximum(low, 0), prediction)
        high = maximum(high, 0)
    if intervals.is_whole:
        nearest = floor(prediction + 0.5)
        low = minimum(-floor(-low), nearest)
        high = maximum(floor(high), nearest)
    is_void = program.question.is_void
    return [Output("low", low, is_void=is_void), Output("high", high, is_void=is_void)]


def _size(program: Program, saved: SavedModel, noise: NoiseScale) -> Node:
    prediction = program.outputs[0].value
    held = maximum(prediction, noise.least)
    if noise.most is not None:
        held = clip(prediction, noise.least, noise.most)
    encoder = saved.baseline.encoder
    context = Context(program.features.of(encoder), encoder.info, False, peril="noise")
    terms = [noise.slope * (log(held) if noise.is_logged else held)]
    terms.append(linear_predictor(noise.tables, context))
    if not program.question.exposure:
        return exp(total(terms))
    exposure = program.question.amount_exposed
    is_exposed = less(0, exposure)
    terms.append(noise.exposure_power * log(where(is_exposed, exposure, 1)))
    return where(is_exposed, exp(total(terms)), 0)


def _set(program: Program, names: tuple[str, ...], sets: ClassSets, level: float) -> Output:
    if len(names) > _MOST_CLASSES:
        raise CannotExpress(
            f"its {len(names)} classes make too many sets to list",
            f"Leave out {option('interval')}.",
        )
    bits = 2 ** np.arange(len(names))
    every_set = np.arange(2 ** len(names))[:, None] & bits > 0
    number = join(set_members(program, sets, level)) @ bits
    return Output("set", number, spelled_sets(every_set, names))


def set_members(program: Program, sets: ClassSets, level: float) -> list[Node]:
    """For each class, 1 if it is in the set and else 0."""
    predicted, *chances = (output.value for output in program.outputs)
    band = Band(largest(join(chances)), None, sets.cuts)
    limit = lookup(band, np.append(at_level(sets.limits, level), 1))
    members = [
        where(less(limit, minimum(_likelier(chances, index), 1)), 0, 1)
        for index in range(len(chances))
    ]
    if sets.is_ordered:
        members = [
            minimum(largest(join(members[: index + 1])), largest(join(members[index:])))
            for index in range(len(members))
        ]
    return [where(equal(predicted, index), 1, each) for index, each in enumerate(members)]


def _likelier(chances: list[Node], index: int) -> Node:
    """The chance of all the classes that are likelier than one. Of two that tie, the first is."""
    own = chances[index]
    earlier = [where(less(other, own), 0, other) for other in chances[:index]]
    later = [where(less(own, other), other, 0) for other in chances[index + 1 :]]
    return total([*earlier, *later])
