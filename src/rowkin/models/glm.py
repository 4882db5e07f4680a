"""A generalised linear model, with a ridge penalty that the data choose."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from msgspec import structs

from rowkin.data.names import match_name
from rowkin.errors import require, suggestion
from rowkin.models import totals
from rowkin.models.base import Capabilities, FitResult, Model
from rowkin.models.estimators import Classifier, Regressor
from rowkin.models.linear.all_rows import MOST_COEFFICIENTS, Columns, fit_all_rows
from rowkin.models.linear.bends import can_bend, find_bends, fit_with_bends, under_one_penalty
from rowkin.models.linear.effects import linear_tables
from rowkin.models.linear.logarithms import features_to_log
from rowkin.models.linear.ridge import fit_ridge
from rowkin.models.linear.solvers import Solution, can_solve
from rowkin.models.sample import Sample
from rowkin.models.staged.effects import staged_tables
from rowkin.outcome import Outcome
from rowkin.predictors.linear import Linear, Spline
from rowkin.prepare.design import Design
from rowkin.prepare.features import Feature, Features
from rowkin.prepare.parts.rows import Rows
from rowkin.tasks import Task

# The curves of splines that were not asked for take a further fit, which is slow beyond this.
# A row counts once for each pair of equations, where there are several classes.
_MOST_ROWS_FOR_CURVES = 30_000


@dataclass(kw_only=True, repr=False, eq=False)
class GLM(Model):
    """A generalised linear model.

    Parameters
    ----------
    penalty
        The ridge penalty on standardised coefficients. By default the one of greatest marginal
        likelihood, which needs no held-out rows and fades as rows grow many.
    logs
        Whether a skewed column enters by its logarithm where that follows the target better.
    splines
        Whether a number whose effect bends gets a restricted cubic spline.
    forced_splines
        The numbers that get one whatever the evidence. Their effects are given at the knots.

    Notes
    -----
    With g the family's link, the mean m for one unit of exposure is given by::

        g(m) = b0 + x . b

    x holds an indicator for each level of a category, and each number centred and divided by two
    standard deviations [2]_. A number that has empty cells also gets an indicator of them. The
    coefficients minimise::

        deviance / 2 + penalty * |b|^2 / 2

    The marginal likelihood of a penalty comes from Laplace's approximation [3]_.

    A spline has five knots, or three with under 100 events [6]_. A score test finds
    the numbers that need one, and each bend is shrunk by how faint it is.

    The penalty serves prediction alone. The table of effects comes from a second fit without it,
    or by Firth's method [4]_ where the rows are separated or events are few. Its errors are robust
    [5]_, except for classes without weights or groups, whose variance is known.

    References
    ----------
    .. [1] McCullagh and Nelder (1989). Generalized Linear Models, second edition.
    .. [2] Gelman (2008). Scaling regression inputs by dividing by two standard deviations.
       Statistics in Medicine 27.
    .. [3] MacKay (1992). Bayesian interpolation. Neural Computation 4.
    .. [4] Firth (1993). Bias reduction of maximum likelihood estimates. Biometrika 80.
    .. [5] Bell and McCaffrey (2002). Bias reduction in standard errors for linear regression with
       multi-stage samples. Survey Methodology 28.
    .. [6] Harrell (2015). Regression Modeling Strategies, second edition.
    """

    penalty: float | None = None
    logs: bool = True
    splines: bool = True
    forced_splines: tuple[str, ...] = ()

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(has_effects=True, quick_up_to=np.inf)

    def supports(self, task: Task) -> bool:
        return can_solve(task.family.for_mean())

    def check(self, info: tuple[Feature, ...], task: Task) -> None:
        require(self.penalty is None or self.penalty >= 0, "penalty cannot be negative.")
        numbers = [feature.name for feature in info if can_bend(feature)]
        for name in self.forced_splines:
            require(
                match_name(name, numbers),
                f"forced_splines needs an input of plain numbers, and {name!r} is not one. "
                f"{suggestion(name, numbers)}",
            )

    def _forced_features(self, info: tuple[Feature, ...]) -> set[int]:
        numbers = {each.name: index for index, each in enumerate(info) if can_bend(each)}
        # A fold's selection may have left a column out.
        matches = (match_name(name, numbers) for name in self.forced_splines)
        return {numbers[name] for name in matches if name is not None}

    def _learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        family = task.family
        outcome, shift, scale = family.standardise(outcome)
        logged = features_to_log(features, outcome, family.for_mean()) if self.logs else []
        design = Design.learn(features, outcome.volume, logged)
        matrix = design.matrix(features.values)
        fit = fit_ridge(matrix, outcome, family, self.penalty)
        splines: tuple[Spline, ...] = ()
        forced = self._forced_features(features.info)
        if bends := find_bends(features, design, outcome, fit, forced, search=self.splines):
            fit, splines = fit_with_bends(
                matrix,
                features.values,
                design,
                outcome,
                family,
                bends=bends,
                straight=fit,
                fixed=self.penalty,
            )
        return FitResult(
            _in_own_units(design, fit.solution, splines, shift, scale),
            converged=fit.solution.converged,
            linear_predictor=shift + scale * fit.linear_predictor,
        )

    def _learn_rows(self, rows: Rows, task: Task) -> FitResult:
        """Of very many rows, the sample settles the columns, and then all the coefficients."""
        family = task.family
        if rows.sampled_share == 1:
            return super()._learn_rows(rows, task)
        standardised, units = totals.standardised(rows, family)
        features, outcome = standardised.sample()
        bounded, volume = rows.sample_with_extremes(outcome.volume)
        logged = features_to_log(features, outcome, family.for_mean()) if self.logs else []
        logged = [index for index in logged if np.nanmin(bounded.values[:, index]) >= 0]
        design = Design.learn(bounded, volume, logged)
        if design.width * family.n_outputs > MOST_COEFFICIENTS:
            return super()._learn_rows(rows, task)
        straight = fit_ridge(design.matrix(features.values), outcome, family, self.penalty)
        forced = self._forced_features(rows.info)
        bends = find_bends(features, design, outcome, straight, forced, search=self.splines)
        bases = [under_one_penalty(bend, straight.penalty, self.penalty) for bend in bends]
        columns = Columns(design, bases)
        solution, splines = fit_all_rows(standardised, columns, straight, self.penalty)
        predictor = _in_own_units(design, solution, splines, units.shift, units.scale)
        return FitResult(predictor, converged=solution.converged)

    def infer(self, result: FitResult, sample: Sample, task: Task) -> FitResult:
        if not isinstance(result.predictor, Linear):
            return result
        tabulate = staged_tables if task.family.is_staged else linear_tables
        publish = partial(tabulate, result.predictor, sample, task)
        # The table of effects must not follow from a choice that the same rows made.
        forced = self._forced_features(sample.features.info)
        tables = publish(forced)
        clear = {spline.feature for spline in result.predictor.splines if spline.is_clear}
        n_pairs = max(math.comb(task.family.n_outputs, 2), 1)
        if tables and clear - forced and len(sample.outcome) * n_pairs <= _MOST_ROWS_FOR_CURVES:
            curves = publish(forced | clear).get("curves")
            tables |= {} if curves is None else {"curves": curves}
        if tables and sample.in_parts and len(sample.outcome) < len(sample.in_parts):
            tables["effects"].attrs["method"] += (
                f" They rest on a random {len(sample.outcome):,} of the {len(sample.in_parts):,} "
                "rows, and so do their notes. The saved model learned from all."
            )
        return replace(result, tables=tables)


def _in_own_units(
    design: Design, solution: Solution, splines: tuple[Spline, ...], shift: float, scale: float
) -> Linear:
    return Linear(
        base=shift + scale * solution.intercept,
        design=design,
        coefficients=scale * solution.coefficients,
        splines=tuple(structs.replace(each, heights=scale * each.heights) for each in splines),
    )


@dataclass(kw_only=True, repr=False, eq=False)
class GLMRegressor(Regressor, GLM):
    """Linear, Poisson, negative binomial, gamma or Tweedie regression.

    `tables_["effects"]` gives each unpenalised effect on the link scale, its 95% interval and `p`.

    Examples
    --------
    >>> model = GLMRegressor().fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> model.tables_["effects"][["level", "effect"]].round(3)
      level  effect
    0    +1     2.0
    """


class GLMClassifier(Classifier, GLM):
    """Logistic regression, multinomial for more than two classes.

    `tables_["effects"]` gives each unpenalised log odds ratio, its 95% interval and `p`. Of more
    than two classes, each `class` is set `against` the commonest.
    """
