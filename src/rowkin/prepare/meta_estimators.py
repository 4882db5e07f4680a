"""What a pipeline, a search or an ensemble holds, and how weights reach the estimators in it."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from rowkin.errors import OptionError

# The settings of a search whose values may be estimators, to be swapped into a pipeline.
_SEARCH_SPACES = ("param_grid", "param_distributions")


def parts(estimator: Any) -> Iterator[Any]:
    """An estimator and every estimator inside it, with those that a search may swap in."""
    yield estimator
    yield from _estimators_in(estimator.get_params(deep=False))


def _estimators_in(setting: Any) -> Iterator[Any]:
    if hasattr(setting, "get_params") and not isinstance(setting, type):
        yield from parts(setting)
    elif isinstance(setting, Mapping):
        yield from _estimators_in(list(setting.values()))
    elif isinstance(setting, list | tuple):
        for item in setting:
            yield from _estimators_in(item)


def is_search(estimator: Any) -> bool:
    return any(hasattr(estimator, name) for name in _SEARCH_SPACES)


def weight_parameter(estimator: Any) -> str:
    """The keyword by which `fit` hands weights down, where metadata is not routed."""
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if isinstance(estimator, Pipeline):
        name, last_step = estimator.steps[-1]
        return f"{name}__{weight_parameter(last_step)}"
    if members := getattr(estimator, "estimators", None):
        for _, member in members:
            if member != "drop":
                # Asked only so that a member that takes no weights is refused by name.
                weight_parameter(member)
        return "sample_weight"
    # A search, or another wrapper, passes on the keywords that it does not know.
    for attribute in ("estimator", "regressor"):
        if (inner := getattr(estimator, attribute, None)) is not None:
            return weight_parameter(inner)
    raise OptionError(
        f"{type(estimator).__name__} takes no sample_weight, which an exposure or weight needs. "
        "Choose another estimator."
    )


def needs_routing(estimator: Any) -> bool:
    """Whether only scikit-learn's metadata routing can take weights to all who need them.

    A pipeline wants its keyword prefixed by a step's name, but the search, calibration or ensemble
    around it weighs its own work by the plain keyword.
    """
    _, *inner_parts = parts(estimator)
    holds_pipeline = any(isinstance(part, Pipeline) for part in inner_parts)
    holds_search = any(is_search(part) for part in inner_parts)
    return holds_pipeline or holds_search


def request_weights(estimator: Any) -> None:
    """Have each predictor and scorer ask for `sample_weight`, unless the user has decided.

    Transformers go without, as they do in a pipeline that does not route.
    """
    for part in parts(estimator):
        wants_weights = hasattr(part, "predict")
        for method in ("fit", "score", "transform", "inverse_transform"):
            _request(part, method, wants_weights=wants_weights)
        if is_search(part) and part.scoring is not None:
            part.scoring = _weighted_scoring(part.scoring)


def _request(consumer: Any, method: str, *, wants_weights: bool) -> None:
    set_request = getattr(consumer, f"set_{method}_request", None)
    if set_request is None or "sample_weight" not in inspect.signature(set_request).parameters:
        return
    stated = getattr(get_routing_for_object(consumer), method, None)
    if stated is None or stated.requests.get("sample_weight") is None:
        set_request(sample_weight=wants_weights)


def _weighted_scoring(scoring: Any) -> Any:
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, Mapping):
        return {name: _weighted_scoring(each) for name, each in scoring.items()}
    scorer = get_scorer(scoring)
    if hasattr(scorer, "set_score_request"):
        scorer.set_score_request(sample_weight=True)
    return scorer
