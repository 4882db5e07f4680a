import pandas as pd
import pytest

from rowkin.data.files import read_table
from rowkin.data.schema import Schema
from rowkin.tasks.class_labels import find_classes


def positive_of(commoner, rarer):
    table = read_table(pd.DataFrame({"y": [commoner] * 30 + [rarer] * 10}))
    schema, _ = Schema.learn(table, ["y"])
    return find_classes(table, schema["y"])[1][1]


@pytest.mark.parametrize(
    ("event", "other"),
    [
        ("Malignant", "Benign"),
        ("malignant tumour", "benign tumour"),
        ("died", "alive"),
        ("died", "survived"),
        ("disease", "no disease"),
        ("Rain", "NoRain"),
        ("ckd", "notckd"),
        ("smoker", "non-smoker"),
        ("responded", "did not respond"),
        ("relapse", "relapse free"),
        ("not healthy", "healthy"),
        ("schizophrenia", "control"),
        ("tested_positive", "tested_negative"),
    ],
)
def test_the_event_is_positive_whichever_is_larger(event, other):
    assert positive_of(event, other) == event
    assert positive_of(other, event) == event


@pytest.mark.parametrize(
    "labels", [("cat", "dog"), ("mild disease", "severe disease"), ("non-profit", "state")]
)
def test_otherwise_the_rarer_is_positive(labels):
    assert positive_of(*labels) == labels[1]
    assert positive_of(*labels[::-1]) == labels[0]
