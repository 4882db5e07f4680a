"""A linear model written out in the user's own units, so that a reader can compute it by hand."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.predictors.linear import Linear, Spline
from rowkin.prepare.design import DesignTerm, logarithm
from rowkin.prepare.features import EMPTY, OTHER, Feature, spell
from rowkin.prepare.splines import cube_coefficients
from rowkin.records import Array

INTERCEPT = "(intercept)"


class _Term(NamedTuple):
    """`coefficient` has a number for each output."""

    column: str
    term: str
    coefficient: Array


def equation(
    predictor: Linear, features: Sequence[Feature], outputs: Sequence[str] = ()
) -> pd.DataFrame:
    """The linear predictor is the sum of each `coefficient` times its `term`.

    A term is a level, which counts 1 where the column has it; or an expression in x, the column's
    number, which counts 0 where that is empty. With several `outputs`, each has its coefficients.
    """
    intercept = predictor.base.astype(float)
    terms = []
    for index, feature in enumerate(features[: len(predictor.design.terms)]):
        if feature.levels is None:
            constant, own = _number_terms(predictor, index, feature)
        else:
            constant, own = _level_terms(predictor, index, feature)
        intercept = intercept + constant
        terms += own
    columns, labels, coefficients = zip(_Term(INTERCEPT, "1", intercept), *terms, strict=True)
    names = [f"coefficient, {name}" for name in outputs] if len(intercept) > 1 else ["coefficient"]
    table = pd.DataFrame({"column": columns, "term": labels})
    return table.join(pd.DataFrame(np.array(coefficients), columns=names))


def _level_terms(predictor: Linear, index: int, feature: Feature) -> tuple[Array, list[_Term]]:
    """Against the first level, whose own effect goes into the intercept."""
    levels = (feature.levels or ())[: predictor.design.terms[index].width]
    effects = predictor.effect(index, np.append(np.arange(len(levels)), np.nan))
    # Beside yes and no, or beside bands, there is no other level worth a line.
    labels = [*levels, OTHER] if len(levels) > 2 and feature.cuts is None else levels
    labelled = zip(labels, effects - effects[0], strict=False)
    return effects[0], [_Term(feature.name, label, effect) for label, effect in labelled]


def _number_terms(predictor: Linear, index: int, feature: Feature) -> tuple[Array, list[_Term]]:
    """The constant that undoes the centring, the line, any spline's cubes, and any gap."""
    term = predictor.design.terms[index]
    slope = predictor.coefficients[term.start] / term.scale
    constant = -slope * (term.centre or 0.0)
    cubes: list[_Term] = []
    for spline in predictor.splines:
        if spline.feature == index:
            knots = spline.knots if term.floor is None else logarithm(spline.knots, term.floor)
            of_constant, of_line, *of_cubes = cube_coefficients(knots, spline.heights)
            constant = constant + of_constant
            slope = slope + of_line
            labelled = zip(_cube_labels(spline, term), of_cubes, strict=True)
            cubes = [_Term(feature.name, label, each) for label, each in labelled]
    terms = [_Term(feature.name, _entered(term), slope), *cubes]
    if feature.has_gaps:
        of_gap = predictor.effect(index, np.array([np.nan]))[0]
        terms.append(_Term(feature.name, EMPTY, of_gap - constant))
    return constant, terms


def _entered(term: DesignTerm) -> str:
    """The number as it enters the model."""
    if term.floor is None:
        return "x"
    return f"ln(max(x, {spell(term.floor)}))" if term.floor else "ln(x + 1)"


def _cube_labels(spline: Spline, term: DesignTerm) -> Iterator[str]:
    for knot in spline.knots:
        if term.floor is None:
            less_knot = f"{'-' if knot >= 0 else '+'} {abs(knot):.12g}"
        else:
            less_knot = f"- ln({knot + (term.floor == 0):.12g})"
        yield f"max({_entered(term)} {less_knot}, 0)^3"
