"""When a study gives its flexible models a shortlist of the features, and by which target."""

from rowkin.models.baseline import Baseline
from rowkin.options.study import FitOptions
from rowkin.outcome import Outcome
from rowkin.prepare.features import Features
from rowkin.prepare.shortlist import needs_shortlist, shortlisted
from rowkin.problem.problem import Problem
from rowkin.tasks import Task


def allows_shortlist(problem: Problem, options: FitOptions) -> bool:
    """A graph's columns are already summaries, of which no one need stand out.

    Rows in parts are coded once for all the models.
    """
    return options.effort != "thorough" and not (problem.side or problem.in_parts)


def has_shortlist(problem: Problem, options: FitOptions, n_features: int) -> bool:
    return allows_shortlist(problem, options) and needs_shortlist(len(problem.frame), n_features)


def with_shortlist(features: Features, outcome: Outcome, task: Task) -> Features:
    """A fold's training rows, with any features that they give no reason to try set aside."""
    no_features = features.first(0)
    constant = Baseline().learn(no_features, outcome, task).predictor
    linear_predictor = constant.linear_predictor(no_features.values)
    gradient, _ = task.family.mean_gradient_hessian(outcome, linear_predictor)
    return shortlisted(features, gradient)
