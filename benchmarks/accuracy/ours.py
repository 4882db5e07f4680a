"""rowkin's contestants: the whole `fit` at each effort, and one fit of its rating tables."""

from functools import partial

import numpy as np
import pandas as pd

import rowkin
from benchmarks.accuracy.tables import RealTable
from rowkin.models import RatingTables, RatingTablesClassifier


def study(table: RealTable, learned: pd.DataFrame, hidden: pd.DataFrame, effort: str):
    """Also gives the score that the study reports, to set beside that of the hidden rows."""
    found = rowkin.fit(learned, table.target, task=table.task, effort=effort, jobs=1)
    predictions = found.predict(hidden, jobs=1)
    if table.task != "classification":
        predicted = predictions["prediction"].to_numpy()
    else:
        classes = sorted(set(learned[table.target]))
        predicted = predictions[[f"p_{name}" for name in classes]].to_numpy()
    reported = found.scores.get("rmse" if table.task == "regression" else "log_loss")
    is_comparable = table.task != "count"
    return {"predicted": predicted, "reported": reported.value if is_comparable else np.nan}


def tables(table: RealTable, learned: pd.DataFrame, hidden: pd.DataFrame, detail: str):
    X, y = learned.drop(columns=table.target), learned[table.target]
    if table.task == "classification":
        model = RatingTablesClassifier(detail=detail, n_jobs=1).fit(X, y)
        return {"predicted": model.predict_proba(hidden)}
    family = "poisson" if table.task == "count" else "gaussian"
    model = RatingTables(family=family, detail=detail, n_jobs=1).fit(X, y)
    return {"predicted": model.predict(hidden)}


OURS = {
    "quick": partial(study, effort="quick"),
    "normal": partial(study, effort="normal"),
    "thorough": partial(study, effort="thorough"),
    "tables": partial(tables, detail="standard"),
    "fine": partial(tables, detail="fine"),
}
