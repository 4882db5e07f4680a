"""The classic recipe for small clinical tables, done honestly and done with leaks.

Impute by HEOM, balance by SMOTE, keep the ten best columns by mutual information, then classify.
Run it with the path of the HCC survival table (UCI 423) and, if you like, a number of splits.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rowkin.models import BayesClassifier
from rowkin.prepare import SMOTE, ColumnSelector, HEOMImputer

patients = pd.read_csv(sys.argv[1], na_values="?")
X, y = patients.drop(columns="Class"), patients["Class"]
NOMINAL = list(X)[:23]
CLASSIC = {"scores": "raw", "calibrate": False}
MODELS = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "mixture": BayesClassifier(density="mixture", criterion="aic", ridge=1e-6, **CLASSIC),
    "kernel": BayesClassifier(density="kde", bandwidth=1, **CLASSIC),
}


def prepared(X, y, seed):
    """The rows to train on, and the function that prepares other rows."""
    imputer, selector = HEOMImputer(categorical=NOMINAL), ColumnSelector(k=10)
    X, y = SMOTE(categorical=NOMINAL, random_state=seed).fit_resample(imputer.fit_transform(X), y)
    return selector.fit_transform(X, y), y, lambda rows: selector.transform(imputer.transform(rows))


def split(X, y, seed):
    return train_test_split(X, y, test_size=0.35, stratify=y, random_state=seed)


def accuracies(X, new, y, truth):
    return {name: clone(model).fit(X, y).score(new, truth) for name, model in MODELS.items()}


def one_split(seed):
    train, test, known, truth = split(X, y, seed)
    train, known, prepare = prepared(train, known, seed)
    leaky = prepared(X, y, seed)[:2]
    shuffled = prepared(X, np.random.default_rng(seed).permutation(y), seed)[:2]
    first, again = split(*leaky, seed), split(*leaky, seed + 1_000)
    return {
        "every step inside the fold": accuracies(train, prepare(test), known, truth),
        "prepared before the split": accuracies(*first),
        "the same with shuffled labels": accuracies(*split(*shuffled, seed)),
        "scored on a split drawn again": accuracies(first[0], again[1], first[2], again[3]),
    }


splits = int(sys.argv[2]) if sys.argv[2:] else 100
runs = pd.concat(pd.DataFrame(one_split(seed)).T for seed in range(splits)).groupby(
    level=0, sort=False
)
print(f"Mean accuracy over {splits} splits of 65/35, with its standard deviation between splits")
print(runs.mean().map("{:.3f}".format) + runs.std().map(" ({:.3f})".format))
