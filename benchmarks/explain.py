"""`rowkin explain` on the French policies, beside LightGBM, shap and scikit-learn."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import shap
from sklearn.base import BaseEstimator
from sklearn.inspection import permutation_importance

import rowkin
from benchmarks.data import RISKS, deviance, french, reference_lightgbm
from benchmarks.measuring import command, race, row, timed

ROWS = 200_000
warnings.simplefilter("ignore")
learn, test = french()
study = rowkin.fit(
    learn.drop(columns="set"),
    "ClaimNb",
    exposure="Exposure",
    models="tables,boosted,neural",
    seeds=1,
)
booster = reference_lightgbm(learn[RISKS], learn["ClaimNb"], learn["Exposure"])
policies = pd.concat([learn, test])
sample = policies.sample(ROWS, random_state=0)
with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    study.save(folder / "model")
    sample.to_csv(folder / "some.csv", index=False)
    policies.to_csv(folder / "all.csv", index=False)
    ours = {
        use: min(
            command("explain", folder / "model", folder / rows, "--use", use, "--out", folder)
            for _ in range(2)
        )
        for use, rows in (("boosted", "some.csv"), ("neural", "some.csv"), ("tables", "all.csv"))
    }
row(
    f"`explain` of tables, {len(policies):,} rows, whole command",
    "{:.1f} s, {:.2f} GB".format(*ours["tables"]),
)
theirs, _ = timed(lambda: booster.predict(sample[RISKS][:4_000], pred_contrib=True))
race(
    f"`explain` of boosted, {ROWS:,} rows, whole command",
    ours["boosted"][0],
    "`pred_contrib`, from 4,000 rows",
    theirs * ROWS / 4_000,
)

# shap gets the same network as a function of ready features, and the same background.
few, subject = sample[:60], study.model.subject("neural")
truth, sampled = (study.explain(few, use="neural", exact=each).found for each in (True, False))
values = subject.encode(study.model.schema.apply(rowkin.read_table(few)))
error = np.sqrt(np.mean((sampled.shares - truth.shares) ** 2))


def network(rows):
    return subject.linear_predictor(rows)[:, 0]


def shap_runs(size):
    """Each explainer's settings with a background of this size, cheapest first."""
    background = subject.background[:size]
    masker = shap.maskers.Independent(background, size)
    permutation, kernel = (
        shap.PermutationExplainer(network, masker, seed=0),
        shap.KernelExplainer(network, background),
    )
    sampling = shap.SamplingExplainer(network, background)
    yield (
        "PermutationExplainer",
        [
            lambda rows, n=n: permutation(rows, max_evals=19 * n, silent=True).values
            for n in (1, 2, 4)
        ],
    )
    yield (
        "KernelExplainer",
        [
            lambda rows, n=n: kernel.shap_values(rows, nsamples=n, l1_reg=False, silent=True)
            for n in (24, 48, 96)
        ],
    )
    yield (
        "SamplingExplainer",
        [
            lambda rows, n=n: sampling.shap_values(rows, nsamples=n, silent=True)
            for n in (1_000, 4_000)
        ],
    )


rivals = []
for size in (32, 64, 128):
    for peer, runs in shap_runs(size):
        for run in runs:
            run(values[:1])
            seconds, found = timed(lambda run=run: run(values))
            if np.sqrt(np.mean((found - truth.shares[..., 0]) ** 2)) <= error:
                rivals.append((seconds * ROWS / len(few), peer))
                break
theirs, peer = min(rivals)
race(
    f"`explain` of neural, {ROWS:,} rows, whole command, error {error:.4f}",
    ours["neural"][0],
    f"shap's {peer}, from {len(few)} rows",
    theirs,
)


class Reference(BaseEstimator):
    def fit(self):
        return self

    def predict(self, X):
        return booster.predict(X)


held = test.sample(10_000, random_state=0)
X, claims, years = held[RISKS], held["ClaimNb"], held["Exposure"]


def by_rowkin(seed, repeats):
    return (
        rowkin.permutation_importance(
            Reference(), X, claims, exposure=years, link="log", repeats=repeats, seed=seed
        )["value"][RISKS]
        * 100
    )


def by_sklearn(seed):
    def score(model, X, y):
        return -deviance(y, model.predict(X) * years)

    return permutation_importance(
        Reference(), X, claims, scoring=score, random_state=seed
    ).importances_mean


truth = by_rowkin(99, 30).to_numpy()
times, errors = [], []
for run in (lambda seed: by_rowkin(seed, 1), by_sklearn):
    seconds, found = timed(lambda run=run: [run(seed) for seed in range(4)])
    times.append(seconds / 4)
    errors.append(np.sqrt(np.mean((np.array(found) - truth) ** 2)))
race(
    f"Permutation importance of LightGBM, 10,000 rows, error {errors[0]:.3f}",
    times[0],
    f"scikit-learn, error {errors[1]:.3f}",
    times[1],
)
