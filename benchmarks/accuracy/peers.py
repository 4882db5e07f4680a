"""The peers, each on one thread. They run without rowkin, since AutoGluon needs an older pandas."""

import tempfile
import time
from unittest.mock import patch

import pandas as pd

from benchmarks.accuracy.tables import RealTable


def autogluon(table: RealTable, learned: pd.DataFrame, hidden: pd.DataFrame, seconds: int = 30):
    """With 5-fold bagging, and no neural networks or stacking."""
    from autogluon.tabular import TabularPredictor

    is_classes = table.task == "classification"
    started = time.time()
    # Its limit then counts CPU seconds, so that a busy machine cannot starve it.
    cpu_clock = patch("time.time", lambda: started + time.process_time())
    with tempfile.TemporaryDirectory() as folder, cpu_clock:
        predictor = TabularPredictor(
            table.target,
            problem_type=None if is_classes else "regression",
            eval_metric="log_loss" if is_classes else "rmse",
            path=folder,
            verbosity=0,
        )
        predictor.fit(
            learned,
            time_limit=seconds,
            num_bag_folds=5,
            num_stack_levels=0,
            excluded_model_types=["NN_TORCH", "FASTAI"],
            num_cpus=1,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        if is_classes:
            return {"predicted": predictor.predict_proba(hidden).sort_index(axis=1).to_numpy()}
        return {"predicted": predictor.predict(hidden).to_numpy()}


def catboost(table: RealTable, learned: pd.DataFrame, hidden: pd.DataFrame):
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if table.task == "classification" else CatBoostRegressor
    categories = list(_plain(table, learned).select_dtypes(exclude="number"))
    model = kind(cat_features=categories, thread_count=1, verbose=0, allow_writing_files=False)
    return _predicted(model, table, learned, hidden)


def ebm(table: RealTable, learned: pd.DataFrame, hidden: pd.DataFrame):
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    is_classes = table.task == "classification"
    kind = ExplainableBoostingClassifier if is_classes else ExplainableBoostingRegressor
    return _predicted(kind(n_jobs=1), table, learned, hidden)


def _predicted(model, table: RealTable, learned: pd.DataFrame, hidden: pd.DataFrame):
    model.fit(_plain(table, learned), learned[table.target])
    predict = model.predict_proba if table.task == "classification" else model.predict
    return {"predicted": predict(_plain(table, hidden))}


def _plain(table: RealTable, rows: pd.DataFrame) -> pd.DataFrame:
    """The inputs, with dates as days and with a name for the empty category."""
    inputs = rows.drop(columns=table.target, errors="ignore")
    for name in table.dates:
        inputs[name] = (inputs[name] - pd.Timestamp(0)) / pd.Timedelta(days=1)
    for name in inputs.select_dtypes(exclude="number"):
        inputs[name] = inputs[name].fillna("(empty)").astype(str)
    return inputs
