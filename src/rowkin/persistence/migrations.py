"""Bring the document of an older model file to the present format, one format at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rowkin.records import Array

FORMAT = 2

Document = dict[str, Any]
ArrayReader = Callable[[str], Array]

# By their names in format 1.
_RENAMED_RECORDS = {
    "Bayes": "BayesRule",
    "Blend": "Stack",
    "Donors": "ImputerState",
    "Embedded": "EmbeddedInput",
    "Inputs": "NetworkInputs",
    "Network": "NeuralNetwork",
    "Ranked": "RankedInput",
    "Scores": "NormalScores",
    "Table": "RatingTable",
    "Term": "DesignTerm",
}
_RENAMED_FIELDS = {
    "Axis": {"place": "index"},
    "Binning": {"place": "index"},
    "Embedded": {"place": "index"},
    "Evidence": {"trust": "inverse_temperature"},
    "NegativeBinomial": {"a": "alpha"},
    "Offset": {"place": "index"},
    "Ranked": {"place": "index"},
}
_TASK_OF_FAMILY = {
    "Classes": "Classification",
    "Poisson": "Count",
    "NegativeBinomial": "Count",
    "ZeroInflated": "Count",
    "Gaussian": "Regression",
    "Gamma": "Regression",
    "Tweedie": "Regression",
}


def migrated(document: Document, format: int, read_array: ArrayReader) -> Document:
    if format == 1:
        document = _renamed(_restructured(document, read_array))
    return document


def _restructured(model: Document, read_array: ArrayReader) -> Document:
    """Format 1 had one encoder for all models, and knew the tariff by its model's name."""
    shared = {"encoder": model.pop("encoder"), "background": model.pop("background")}
    model["models"] = {
        name: {"type": "FittedModel", "predictor": _predictor(fitted), **shared}
        for name, fitted in model["models"].items()
    }
    tables = model["models"].get("tables")
    has_tariff = tables and tables["predictor"]["type"] == "Tables"
    model["tariff_model"] = "tables" if has_tariff else None
    model["task"] = _task(model.pop("target"))
    model["fingerprints"] = {"rows": model.pop("seen_rows"), "ids": model.pop("seen_ids", None)}
    if network := model.get("network"):
        layout = network["layout"]
        layout["task"] = _task(layout.pop("target"))
        iteration = layout.pop("iteration")
        layout["iterations"] = [iteration] if iteration else []
        y, weight, exposure = read_array(network.pop("labels"))
        alone = network["labelled"]
        network["outcome"] = {"y": y, "weight": weight, "exposure": exposure, "group": alone}
    return model


def _task(target: Document) -> Document:
    return target | {"type": _TASK_OF_FAMILY[target["family"]["type"]]}


def _predictor(fitted: Document) -> Document:
    """Format 1 kept a shape of one number in a record around the predictor."""
    predictor = fitted["predictor"]
    if predictor["type"] == "Blend":
        predictor["parts"] = list(map(_predictor, predictor["parts"]))
    shape = fitted.get("shape")
    return predictor | {"shape": None if shape is None else np.array([shape], float)}


def _renamed(node: Any) -> Any:
    if isinstance(node, list):
        return list(map(_renamed, node))
    if not isinstance(node, dict):
        return node
    # A mapping by the user's own names may have a key "type" too, but not with a record's name.
    tag = node.get("type")
    if not isinstance(tag, str):
        return {key: _renamed(value) for key, value in node.items()}
    fields = _RENAMED_FIELDS.get(tag, {})
    record = {fields.get(key, key): _renamed(value) for key, value in node.items()}
    return record | {"type": _RENAMED_RECORDS.get(tag, tag)}
