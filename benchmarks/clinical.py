"""The Bayes classifier, imputation, oversampling and selection, beside their peers."""

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.feature_selection import mutual_info_classif
from sklearn.impute import KNNImputer
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.neighbors import KernelDensity

import rowkin
from benchmarks.data import PEERS, SMALL_TABLES, from_r, shared
from benchmarks.measuring import race, row, timed
from benchmarks.peer_smote import oversampled_by_peer
from rowkin.models import BayesClassifier
from rowkin.prepare import SMOTE, HEOMImputer, mutual_information

hcc = pd.read_csv(shared("clinical/hcc.csv"), na_values="?")
folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=10, random_state=0)
found = cross_validate(
    BayesClassifier(),
    hcc.drop(columns="Class"),
    hcc["Class"],
    cv=folds,
    scoring=("roc_auc", "neg_log_loss"),
)
row(
    "`bayes` on HCC, 10 × 5-fold",
    f"AUC {found['test_roc_auc'].mean():.3f}, log loss {-found['test_neg_log_loss'].mean():.3f}",
)
gaps = []
for package, name, target, drop in SMALL_TABLES:
    auc = rowkin.fit(
        from_r(package, name, drop), target, models={"bayes": "bayes", **PEERS}
    ).leaderboard["auc"]
    gaps.append(auc["bayes"] - auc[list(PEERS)].max())
row("Its mean AUC minus the best peer's, on the small tables", f"{np.mean(gaps):+.4f}")

random = np.random.default_rng(0)
y = random.integers(0, 2, 40_000)
X = random.normal(0.3 * y[:, None], size=(40_000, 10))
(X, new), (y, truth) = np.split(X, 2), np.split(y, 2)
ours, chances = timed(lambda: BayesClassifier(density="kde").fit(X, y).predict_proba(new)[:, 1], 2)
theirs, logs = timed(
    lambda: [
        KernelDensity(bandwidth="scott").fit(X[y == each]).score_samples(new) for each in (0, 1)
    ]
)
race("Kernel densities, 20,000 × 20,000 × 10", ours, "scikit-learn", theirs)
row(
    "Their AUC and log loss",
    *(
        f"{roc_auc_score(truth, each):.3f}, {log_loss(truth, each):.3f}"
        for each in (chances, 1 / (1 + np.exp(logs[0] - logs[1])))
    ),
)

y, shifts, grid = random.integers(0, 2, 50_000), np.linspace(0, 2, 50), np.linspace(-8, 10, 4_000)
X = random.normal(shifts * y[:, None])
mixed = (norm.pdf(grid) + norm.pdf(grid, shifts[:, None])) / 2
truth = -np.trapezoid(mixed * np.log(mixed), grid) - norm.entropy()
(ours, found), (theirs, peer) = (
    timed(lambda: mutual_information(X, y), 3),
    timed(lambda: mutual_info_classif(X, y, random_state=0)),
)
race("Mutual information, 50,000 × 50", ours, "scikit-learn", theirs)
row("Its mean error, in nats", *(f"{np.abs(each - truth).mean():.4f}" for each in (found, peer)))

whole = random.normal(size=(10_000, 4)) @ random.normal(size=(4, 30)) + random.normal(
    0, 0.5, (10_000, 30)
)
gaps = random.random(whole.shape) < 0.1
X = np.where(gaps, np.nan, whole)
(ours, found), (theirs, peer) = (
    timed(lambda kind=kind: kind(n_neighbors=5).fit_transform(X), 2)
    for kind in (HEOMImputer, KNNImputer)
)
race("Imputation by five neighbours, 10,000 × 30", ours, "scikit-learn", theirs)
row("Its mean error", *(f"{np.abs(each - whole)[gaps].mean():.3f}" for each in (found, peer)))
ours, found = timed(lambda: HEOMImputer(n_neighbors=5, lenient=True).fit_transform(X), 2)
race(
    f"The same with `lenient`, mean error {np.abs(found - whole)[gaps].mean():.3f}",
    ours,
    "scikit-learn",
    theirs,
)

X = pd.DataFrame(random.normal(size=(50_000, 10))).add_prefix("x")
kinds = {
    f"kind{number}": pd.Categorical(random.choice(list("abcde"), len(X))) for number in range(10)
}
X, y = X.assign(**kinds), pd.Series(random.random(len(X)) < 0.1)
ours, _ = timed(lambda: SMOTE().fit_resample(X, y), 2)
theirs, _, _ = oversampled_by_peer(X, y)
race("Oversampling, 50,000 × 20 mixed columns", ours, "SMOTENC", theirs)
