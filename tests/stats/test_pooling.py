import numpy as np
from numpy.testing import assert_allclose
from statsmodels.stats.meta_analysis import combine_effects

from rowkin.stats.intervals import Estimate
from rowkin.stats.pooling import random_effects


def test_ratios_are_pooled_on_the_log_scale_as_statsmodels_pools_them():
    logs = np.array([-0.5, 0.1, 0.7, 0.2, -0.1])
    errors = np.array([0.1, 0.3, 0.1, 0.2, 0.4])
    ends = np.exp([logs, logs - 1.96 * errors, logs + 1.96 * errors]).T
    pooled = random_effects([Estimate(*each) for each in ends], "positive")
    theirs = combine_effects(logs, errors**2, method_re="dl", use_t=True)
    assert_allclose(np.log(pooled.value), theirs.mean_effect_re)
    scale = max(theirs.scale_hksj_re, 1)
    margin = 2.776445 * np.sqrt(scale) * theirs.sd_eff_w_re
    assert_allclose(
        np.log([pooled.low, pooled.high]) - theirs.mean_effect_re, [-margin, margin], rtol=1e-6
    )
