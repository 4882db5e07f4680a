import pickle

import numpy as np
from numpy.testing import assert_allclose

import rowkin
from rowkin.scoring.splits import Split
from rowkin.selection.folds import FoldJob


def glm(table, target="outcome", **options):
    return rowkin.fit(table, target, models=["glm"], **options)


def test_a_fit_is_a_task_that_can_be_pickled(patients):
    study = glm(patients)
    split = Split(np.arange(300), np.arange(300, 400))
    models = {"glm": rowkin.models.GLMClassifier()}
    task = FoldJob(study.problem, 0, study.procedure, split, models, jobs=1, keep=False)
    assert_allclose(
        pickle.loads(pickle.dumps(task)).run()["glm"].linear_predictor,
        task.run()["glm"].linear_predictor,
    )
