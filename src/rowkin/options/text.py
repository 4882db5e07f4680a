"""Options in the form in which they are typed on a command line. Python takes this form too."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from rowkin.errors import require
from rowkin.spelling import option


def parse_value(text: str) -> Any:
    """JSON, or words separated by commas. The option's own type then says what a word means.

    >>> parse_value("250,250"), parse_value("None"), parse_value("elu")
    (['250', '250'], None, 'elu')
    """
    text = text.strip()
    if text.startswith(("[", "{")):
        try:
            return json.loads(text)
        except ValueError:
            return text
    if "," in text:
        return [word.strip() for word in text.split(",") if word.strip()]
    return None if text.lower() in ("none", "null") else text


def parse_model_options(settings: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Each model's options, from MODEL.OPTION=VALUE or MODEL.OPTION.COLUMN=VALUE.

    >>> parse_model_options(["boosted.max-depth=4", "tables.monotone.age=increasing"])
    {'boosted': {'max_depth': '4'}, 'tables': {'monotone': {'age': 'increasing'}}}
    """
    by_model: dict[str, dict[str, Any]] = {}
    for setting in settings:
        key, _, value = setting.partition("=")
        require("." in key and value, f"{option('set')} takes MODEL.OPTION=VALUE, not {setting!r}.")
        model, name, *column = key.strip().split(".", 2)
        name = name.replace("-", "_")
        own = by_model.setdefault(model.lower(), {})
        if column:
            by_column = own.setdefault(name, {})
            require(isinstance(by_column, dict), f"{name} is set twice.")
            by_column[column[0]] = parse_value(value)
        else:
            own[name] = parse_value(value)
    return by_model


def parse_bands(texts: Iterable[str]) -> dict[str, Sequence[Any] | int]:
    """Each column's cut points, or its number of bands.

    >>> parse_bands(["age=18,25", "power=:10"])
    {'age': ['18', '25'], 'power': 10}
    """
    bands: dict[str, Sequence[Any] | int] = {}
    for text in texts:
        name, _, cuts = text.rpartition("=")
        require(
            name and cuts,
            f"{option('bands')} takes COLUMN=CUT,CUT,... or COLUMN=:COUNT, not {text!r}.",
        )
        is_count = cuts.startswith(":") and cuts[1:].isdecimal()
        bands[name] = int(cuts[1:]) if is_count else cuts.split(",")
    return bands
