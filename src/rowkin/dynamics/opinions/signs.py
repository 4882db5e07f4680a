"""The sign of each interaction under a fit: 1 if it attracted, -1 if it repelled, else 0."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit

from rowkin.dynamics.model import Values
from rowkin.dynamics.opinions.log import OpinionLog
from rowkin.dynamics.opinions.model import OpinionModel
from rowkin.dynamics.results import ParameterEstimate
from rowkin.records import Array


def sign_table(
    model: OpinionModel,
    log: OpinionLog,
    values: Values,
    estimates: Mapping[str, ParameterEstimate],
    distance: Array,
) -> pd.DataFrame:
    """The user's rows with their signs. `distance` is that between each row's two actors."""
    values = {**values, "progress": 1.0}
    if log.logs_all:
        near, far = map(expit, model.effect_logits(values, distance))
        # Where a rate may be 0, its threshold is anywhere, and marks no effect.
        p_positive = near * (estimates["attraction"].low > 0)
        p_negative = (1 - near) * far * (estimates["repulsion"].low > 0)
    else:
        p_positive = expit(model.attraction_logit(values, distance))
        p_negative = 1 - p_positive
    p_neutral = 1 - p_positive - p_negative
    sign = np.argmax([p_negative, p_neutral, p_positive], axis=0) - 1
    signs = log.table.cells.assign(sign=sign, p_positive=p_positive)
    return signs.assign(p_negative=p_negative) if log.logs_all else signs
