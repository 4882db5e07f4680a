import pickle

import numpy as np
from numpy.testing import assert_allclose

import rowkin
from rowkin.models.cross_validation import FoldJob
from rowkin.scoring.splits import Split
from rowkin.selection.folds import make_folds


def test_a_fold_is_a_job_that_can_be_pickled(patients):
    study = rowkin.fit(patients, "outcome", models=["glm"])
    split = Split(np.arange(300), np.arange(300, 400))
    (fold,) = make_folds(study.problem, study.options, [split], ["glm"])
    job = FoldJob(fold=fold, models={"glm": rowkin.models.GLMClassifier()}, task=study.problem.task)
    assert_allclose(
        pickle.loads(pickle.dumps(job)).run()["glm"].linear_predictor,
        job.run()["glm"].linear_predictor,
    )
