"""From features to the linear predictor: what each record of `rowkin.predictors` computes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from msgspec import structs

from rowkin.arithmetic import smooth
from rowkin.arithmetic.algebra import (
    as_factors,
    clip,
    exp,
    join,
    less,
    log,
    lookup,
    maximum,
    minimum,
    product,
    row_sum,
    running_sum,
    take,
    total,
    where,
)
from rowkin.arithmetic.features import Continuous, Discrete, Feature, centred, per_unit
from rowkin.arithmetic.nodes import Constant, Inexpressible, Lookup, Named, Node, TreeSum, as_node
from rowkin.handover.tariff import BASE
from rowkin.handover.trend import trend_unit
from rowkin.predictors.base import Predictor, Trend
from rowkin.predictors.bayes import BayesRule, LinearBayes
from rowkin.predictors.curves import HazardCurves, Timing
from rowkin.predictors.kernel import KernelMachine
from rowkin.predictors.linear import Linear, Spline
from rowkin.predictors.neural import NeuralNetwork
from rowkin.predictors.perils import PerilSum
from rowkin.predictors.stack import SHAPE_WEIGHT_FLOOR, Stack
from rowkin.predictors.tables import LEAST_FACTOR, Axis, Offset, RatingTable, Tables
from rowkin.predictors.trees import Trees
from rowkin.prepare.design import DesignTerm
from rowkin.prepare.features import Feature as FeatureInfo, spell
from rowkin.prepare.splines import cube_coefficients
from rowkin.records import Array


@dataclass(frozen=True)
class Context:
    """The features, what they are, and what a reader would call the parts of the prediction.

    Rating tables hold factors where the scale `is_multiplicative`. The name of a `peril` goes
    before those of its tables.
    """

    features: list[Feature]
    info: tuple[FeatureInfo, ...]
    is_multiplicative: bool
    peril: str = ""

    def named(
        self,
        node: Node | Array,
        indices: tuple[int, ...] = (),
        *,
        name: str = "",
        is_factor: bool = False,
        table: RatingTable | None = None,
    ) -> Node:
        """A part of the prediction that depends on the features with these indices."""
        name = name or " × ".join(self.info[index].own_name for index in indices) or BASE
        read = table.input_indices if table else indices
        return Named(
            as_node(node),
            name=f"{self.peril}: {name}" if self.peril else name,
            role="factor" if is_factor else "term",
            sources=tuple(dict.fromkeys(self.info[index].source for index in read)),
            table=table,
        )

    def number(self, index: int) -> Continuous:
        """A feature as a number, even if it is the rank of an ordered category."""
        feature = self.features[index]
        if isinstance(feature, Continuous):
            return feature
        is_gap = less(0, feature.tabulated(np.isnan))
        return Continuous(feature.tabulated(np.nan_to_num), is_gap)


def linear_predictor(predictor: Predictor, context: Context) -> Node:
    """As `Predictor.linear_predictor`."""
    describe = _OUTPUTS.get(type(predictor))
    if describe is None:
        cause = f"its {type(predictor).__name__} has no description as arithmetic"
        return Inexpressible(cause, "Fit again with other models.")
    output = describe(predictor, context)
    if predictor.trend:
        drift = _trend(predictor.trend, context)
        output = output + join([drift, np.zeros(output.width - drift.width)])
    if isinstance(predictor.varying_shape, HazardCurves):
        return join([output, _hazard_curves(predictor.varying_shape, context)])
    return output if predictor.shape is None else join([output, predictor.shape])


def _trend(trend: Trend, context: Context) -> Node:
    time = context.number(trend.index)
    elapsed = where(time.is_gap, 0, time.number - trend.start)
    info = context.info[trend.index]
    unit, length = trend_unit(info)
    start = spell(trend.start, is_date=info.is_date, is_time=info.is_time)
    step = Constant(trend.step, f"once, after {start}")
    slope = Constant(trend.slope * length, f"for each {unit} after {start}")
    drift = where(less(0, elapsed), step + slope * (elapsed / length), 0)
    return context.named(drift + trend.base, (trend.index,), name="trend")


def _stack(stack: Stack, context: Context) -> Node:
    parts = [linear_predictor(part, context) for part in stack.parts]
    n_outputs = len(stack.base)
    width = parts[0].width

    def weighted(weights: Array, columns: range) -> list[Node]:
        pairs = zip(weights, parts, strict=True)
        return [weight * take(part, columns) for weight, part in pairs if weight]

    mean = total([stack.base, *weighted(stack.weights, range(n_outputs))])
    if width == n_outputs:
        return mean
    shares = stack.weights + SHAPE_WEIGHT_FLOOR
    return join([mean, total(weighted(shares / shares.sum(), range(n_outputs, width)))])


def _tables(tables: Tables, context: Context) -> Node:
    is_factor = context.is_multiplicative
    shown = np.exp if is_factor else np.asarray
    parts = [context.named(shown(tables.base), is_factor=is_factor)]
    for table in tables.tables:
        cell = _cell(table, shown(table.values), context)
        parts.append(context.named(cell, table.feature_indices, is_factor=is_factor, table=table))
    terms = []
    if offset := tables.offset:
        imposed = _offset(offset, context)
        if offset.is_factor == is_factor:
            parts.append(imposed)
        else:
            terms.append(log(imposed) if offset.is_factor else imposed)
    return total([log(product(parts)) if is_factor else total(parts), *terms])


def _offset(offset: Offset, context: Context) -> Node:
    number = context.number(offset.index).number
    imposed = maximum(number, LEAST_FACTOR) if offset.is_factor else number
    return context.named(imposed, (offset.index,), is_factor=offset.is_factor)


def _cell(table: RatingTable, values: Array, context: Context) -> Node:
    if not table.axes:
        return as_node(values)
    if table.stand_in is None:
        return _looked_up(table.axes, values, context)
    (axis,) = table.axes
    # The last bin has no row of its own.
    rows = np.append(np.arange(axis.size), -1)
    listed = structs.replace(axis, groups=np.append(axis.groups[:-1], axis.size))
    own_row = _looked_up([listed], rows[:, None], context)
    by_stand_in = _looked_up(table.stand_in.axes, table.stand_in.rows[..., None], context)
    return lookup(where(less(own_row, 0), by_stand_in, own_row), values)


def _looked_up(axes: Sequence[Axis], values: Array, context: Context) -> Node:
    indices, groups = zip(*(_axis(axis, context) for axis in axes), strict=True)
    return Lookup(indices, groups, values.astype(float))


def _axis(axis: Axis, context: Context) -> tuple[Node, Array]:
    feature = context.features[axis.index]
    if isinstance(feature, Discrete):
        return feature.index, axis.rows(feature.values)
    # Only a number has cuts, but for one that cannot be expressed.
    return feature.band(np.asarray(axis.cuts)), axis.groups


def _trees(trees: Trees, context: Context) -> Node:
    indices: list[Node] = []
    groups = []
    for binning in trees.binnings:
        feature = context.features[binning.index]
        if isinstance(feature, Discrete):
            indices.append(feature.index)
            groups.append(binning.bins(feature.values))
        else:
            indices.append(feature.band(binning.thresholds, closed_above=True))
            groups.append(np.arange(binning.size))
    return TreeSum(tuple(indices), tuple(groups), trees)


def _linear(linear: Linear, context: Context) -> Node:
    terms = [context.named(linear.base)]
    for index, term in enumerate(linear.design.terms):
        feature = context.features[index]
        coefficients = linear.coefficients[term.start : term.start + term.width]
        splines = [each for each in linear.splines if each.feature == index]
        if not (coefficients.any() or splines):
            continue
        if isinstance(feature, Discrete):
            effect = feature.tabulated(partial(linear.effect, index))
        else:
            number = centred(term, feature.number)
            standardised = number * per_unit(term)
            curves = [_spline(each, term, standardised) for each in splines]
            label = _slope_label(term, context.info[index])
            if curves:
                label += ", beside a fixed curve"
            slope = Constant(coefficients[0] * per_unit(term), label)
            if_gap = Constant(coefficients[1], "if it is empty") if term.flags_missing else 0
            effect = where(feature.is_gap, if_gap, total([number * slope, *curves]))
        terms.append(context.named(effect, (index,)))
    return total(terms)


def _slope_label(term: DesignTerm, info: FeatureInfo) -> str:
    if term.floor is not None:
        added = "1 + " if term.floor == 0 else ""
        return f"for each unit of log({added}{info.name}) above {term.centre:.6g}"
    centre = spell(term.centre or 0.0, is_date=info.is_date, is_time=info.is_time)
    unit = "day" if info.is_date or info.is_time else "unit"
    return f"for each {unit} of {info.name} above {centre}"


def _spline(spline: Spline, term: DesignTerm, number: Node) -> Node:
    knots = term.standardised(spline.knots)
    coefficients = cube_coefficients(knots, spline.heights)
    constant, slope, of_cubes = coefficients[0], coefficients[1], coefficients[2:-1]
    # Far beyond the last knot the cubes would cancel badly, so the straight line is added instead.
    inside = minimum(number, knots[-1])
    past = maximum(inside - knots[:-1], 0)
    last_slope = slope + 3 * (knots[-1] - knots[:-1]) ** 2 @ of_cubes
    cubes = product([past, past, past]) @ of_cubes
    return total([constant, inside * slope, cubes, (number - inside) * last_slope])


def _hazard_curves(curves: HazardCurves, context: Context) -> Node:
    others = [
        linear_predictor(cause.level, replace(context, peril=f"cause {number}"))
        + _log_curves(cause.timing, context)
        for number, cause in enumerate(curves.competing, 2)
    ]
    return join([_log_curves(curves.timing, context), *others])


def _log_curves(timing: Timing, context: Context) -> Node:
    steps = as_node(timing.baseline)
    if changing := timing.changing:
        sizes = _linear(changing.sizes, replace(context, peril="change over time"))
        steps = steps * exp(clip(sizes, *changing.bounds) @ changing.patterns)
    by_horizon = row_sum(take(steps, range(timing.pieces_to_horizon)))
    return log(running_sum(steps) / by_horizon)


def _peril_sum(perils: PerilSum, context: Context) -> Node:
    premiums = []
    for peril, tables in zip(perils.perils, perils.parts, strict=True):
        logarithm = linear_predictor(tables, replace(context, peril=peril))
        premiums.append(Named(as_factors(logarithm) or exp(logarithm), peril, "peril"))
    return log(total(premiums))


def _of_features(describe: Callable[[Any, list[Feature]], Node]) -> Callable[[Any, Context], Node]:
    return lambda predictor, context: describe(predictor, context.features)


# By the exact type, since a subclass may compute something else.
_OUTPUTS: dict[type, Callable[[Any, Context], Node]] = {
    Linear: _linear,
    Tables: _tables,
    Trees: _trees,
    Stack: _stack,
    PerilSum: _peril_sum,
    Trend: _trend,
    KernelMachine: _of_features(smooth.kernel_machine),
    NeuralNetwork: _of_features(smooth.neural_network),
    LinearBayes: _of_features(smooth.linear_bayes),
    BayesRule: _of_features(smooth.bayes_rule),
}
