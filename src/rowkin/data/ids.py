"""When two ids are equal.

The id of a node or an item is exact text, since nothing else says who it is. The id of an entity in
a table also matches across letter case and spacing, since to part one entity's rows would leak.
"""

from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.cells import Texts, as_text, category_keys
from rowkin.findings import Finding, counted
from rowkin.records import Array

# An integer as it prints, so that "007" stays text. Eighteen digits always fit in 64 bits.
INTEGER_ID = r"0|-?[1-9][0-9]{0,17}"
_LARGEST_INTEGER_ID = 10**18 - 1

# Among `id_numbers`, that of an empty id.
NO_ID = np.iinfo(np.int64).min


def entity_keys(cells: pd.Series) -> Texts:
    """Ids as they match one another: exactly as typed, but for letter case and spacing."""
    texts = Texts.of(cells)
    merged, keys = pd.factorize(category_keys(texts.distinct, yes_no=False))
    # An empty id has the code -1, which picks the appended -1.
    return Texts(np.append(merged, -1)[texts.codes], pd.Series(keys))


def id_hashes(cells: pd.Series) -> Array:
    """Zero for an empty id."""
    keys = entity_keys(cells)
    hashes = pd.util.hash_array(keys.distinct.to_numpy(object), categorize=False)
    return np.append(hashes, np.uint64(0))[keys.codes]


def id_numbers(cells: pd.Series) -> Array:
    """A number for each of the `entity_keys`, alike in any table: its own, or else its hash.

    >>> id_numbers(pd.Series(["7", " 7.0", ""])).tolist() == [7, 7, NO_ID]
    True
    """
    if cells.dtype.kind == "i" and cells.between(-_LARGEST_INTEGER_ID, _LARGEST_INTEGER_ID).all():
        return cells.to_numpy(np.int64, na_value=NO_ID)
    if cells.dtype == "str" and cells.str.fullmatch(INTEGER_ID).all():
        return as_integers(pd.Index(cells))
    keys = entity_keys(cells)
    numbers = pd.util.hash_array(keys.distinct.to_numpy(object), categorize=False).view(np.int64)
    is_integer = keys.distinct.str.fullmatch(INTEGER_ID).to_numpy()
    numbers[is_integer] = as_integers(pd.Index(keys.distinct[is_integer]))
    return np.append(numbers, NO_ID)[keys.codes]


def id_texts(ids: Any) -> pd.Series:
    """Ids as opaque text, but for surrounding spaces. The number 7 is the id "7"."""
    series = ids if isinstance(ids, pd.Series) else pd.Series(ids)
    if series.dtype != "str" and series.dtype.kind not in "iu":
        series = series.astype(object).map(as_text, na_action="ignore")
    return series.astype("str").fillna("").str.strip().reset_index(drop=True)


def number_ids(texts: pd.Series) -> tuple[Array, pd.Index]:
    """Each text's index among the distinct ids, and those ids, sorted so as to ignore row order."""
    codes, distinct = pd.factorize(texts)
    if distinct.str.fullmatch(INTEGER_ID).all():
        order = np.argsort(as_integers(distinct))
    else:
        order = distinct.argsort()
    rank = np.argsort(order).astype(np.int32)
    return rank[codes], distinct[order]


def as_integers(ids: pd.Index) -> Array:
    # Arrow parses the text without making a Python object of each id.
    return ids.astype("int64[pyarrow]").to_numpy(np.int64)


def lookalikes(ids: pd.Index) -> list[Finding]:
    """Ids stay as they were typed, so a slip in typing one makes a second node.

    >>> lookalikes(pd.Index(["Ann", "Bob", "ann."]))[0].message[:30]
    "'Ann' and 'ann.' look like one"
    """
    texts = ids[~ids.str.isdecimal()].unique()
    folded = texts.str.normalize("NFKC").str.lower().str.rstrip(".")
    is_repeat = folded.duplicated()
    if not is_repeat.any():
        return []
    first, second = texts[folded == folded[is_repeat][0]][:2]
    message = (
        f"{first!r} and {second!r} look like one id, but count as two "
        f"({counted(is_repeat.sum(), 'such id')} in all). If they are the same, spell them alike."
    )
    return [Finding("similar_ids", message, "medium")]
