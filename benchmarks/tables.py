"""Rating tables beside t-boost on the French policies, and beside LightGBM on other counts."""

import numpy as np
import pandas as pd
import polars
from sklearn.model_selection import KFold
from t_boost import TBoostRegressor

from benchmarks.data import (
    RISKS,
    deviance,
    french,
    from_r,
    reference_lightgbm,
    shared,
    with_categories,
)
from benchmarks.measuring import race, row, timed
from rowkin.models import RatingTables

learn, test = french()
claims, years = learn["ClaimNb"].to_numpy(), learn["Exposure"].to_numpy()
seconds, model = timed(lambda: RatingTables().fit(learn[RISKS], claims, exposure=years), repeats=2)
X, new = (polars.from_pandas(part[RISKS]) for part in (learn, test))
theirs, peer = timed(lambda: TBoostRegressor(objective="poisson").fit(X, claims, exposure=years))
race("French rating tables", seconds, "t-boost", theirs)
row(
    "Their test deviance",
    f"{deviance(test['ClaimNb'], model.predict(test[RISKS]) * test['Exposure']):.3f} in "
    f"{sum(map(len, model.tables_.values()))} cells",
    f"t-boost: {deviance(test['ClaimNb'], peer.predict(new) * test['Exposure']):.3f}",
)

swedish = pd.read_csv(shared("claims/swmotorcycle.csv.gz")).query("Exposure > 0")
TABLES = {
    "swmotorcycle": (swedish.drop(columns="ClaimAmount"), "ClaimNb"),
    "NMES1988": (from_r("AER", "NMES1988", ["nvisits", "ovisits", "novisits"]), "visits"),
    "DoctorVisits": (from_r("AER", "DoctorVisits"), "visits"),
    "rwm5yr": (from_r("COUNT", "rwm5yr", ["id"]), "hospvis"),
}
for name, (table, target) in TABLES.items():
    X = with_categories(table).drop(columns=[target, "Exposure"], errors="ignore")
    y, years = table[target].to_numpy(), np.ones(len(table)) * np.asarray(table.get("Exposure", 1))
    ours, theirs = np.empty((2, len(y)))
    for train, held in KFold(5, shuffle=True, random_state=0).split(X):
        ours[held] = (
            RatingTables().fit(X.iloc[train], y[train], exposure=years[train]).predict(X.iloc[held])
        )
        theirs[held] = reference_lightgbm(X.iloc[train], y[train], years[train]).predict(
            X.iloc[held]
        )
    row(
        f"Tables' 5-fold deviance on {name}",
        f"{deviance(y, ours * years):.4g}",
        f"LightGBM: {deviance(y, theirs * years):.4g}",
    )
