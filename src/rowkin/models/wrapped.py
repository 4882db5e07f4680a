"""rowkin's own estimators inside a user's pipeline, search or ensemble."""

from typing import Any

from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from rowkin.families import Family, Tweedie
from rowkin.models.base import Model
from rowkin.models.estimators import Regressor
from rowkin.prepare.frames import TableEstimator
from rowkin.prepare.meta_estimators import is_search, parts


def holds_only_own_models(estimator: Any) -> bool:
    """Whether all that reads X is rowkin's, so that it may have categories, gaps and names."""
    if isinstance(estimator, Model | TableEstimator):
        return True
    readers = _readers(estimator)
    return bool(readers) and all(holds_only_own_models(each) for each in readers)


def is_read_by_scikit_learn(estimator: Any) -> bool:
    """Whether one of scikit-learn's own estimators, which want plain numbers, would see X."""
    if isinstance(estimator, Pipeline):
        return is_read_by_scikit_learn(estimator[0])
    if readers := _readers(estimator):
        return any(map(is_read_by_scikit_learn, readers))
    return type(estimator).__module__.startswith("sklearn.")


def _readers(wrapper: Any) -> list[Any]:
    """The estimators to which a wrapper hands X as it is. None, if it may read X itself."""
    if isinstance(wrapper, Pipeline):
        return [step for _, step in wrapper.steps]
    if isinstance(wrapper, TransformedTargetRegressor):
        return [wrapper.regressor]
    if isinstance(wrapper, CalibratedClassifierCV):
        return [wrapper.estimator]
    if is_search(wrapper):
        in_template = {id(part) for part in parts(wrapper.estimator)}
        _, *inner_parts = parts(wrapper)
        swapped_in = [part for part in inner_parts if id(part) not in in_template]
        return [wrapper.estimator, *swapped_in]
    if hasattr(wrapper, "estimators") and not getattr(wrapper, "passthrough", False):
        return [member for _, member in wrapper.estimators]
    return []


def with_family(estimator: Any, family: Family) -> Any:
    """A copy in which each of rowkin's regressors that states no family has the study's.

    One that is given a transformed target is left alone, since that target has another family.
    """
    estimator = clone(estimator)
    transformed = {
        id(part)
        for wrapper in parts(estimator)
        if isinstance(wrapper, TransformedTargetRegressor)
        for part in parts(wrapper)
    }
    for part in parts(estimator):
        if isinstance(part, Regressor) and not part.task_options and id(part) not in transformed:
            part.family = family.name
            if isinstance(family, Tweedie):
                part.tweedie_power = family.power
    return estimator
