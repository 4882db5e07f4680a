"""One numbering of a category's levels, for all the parts of a table."""

import numpy as np
import pandas as pd

from rowkin.data.kinds.spellings import category_keys
from rowkin.data.schema import Column
from rowkin.records import Array


class Levels:
    """Each level's code, in the order met. Its spellings merge as they do in one table."""

    def __init__(self, column: Column) -> None:
        self._column = column
        self._keys = pd.Index([], dtype="str")
        self._spellings = pd.Index([], dtype="str")
        self._code_of_spelling = np.empty(0, np.int32)
        self._rows_of_spelling = np.empty(0, np.int64)

    def __len__(self) -> int:
        return len(self._keys)

    def codes(self, cells: pd.Series) -> Array:
        """Those of some typed cells, with -1 for a gap."""
        spellings = cells.array.categories.astype("str")
        self._meet(spellings[self._spellings.get_indexer(spellings) < 0])
        indices = self._spellings.get_indexer(spellings)
        own_codes = cells.array.codes.astype(np.intp)
        counts = np.bincount(own_codes + 1, minlength=len(spellings) + 1)
        self._rows_of_spelling[indices] += counts[1:]
        return np.append(self._code_of_spelling[indices], np.int32(-1))[own_codes]

    def _meet(self, spellings: pd.Index) -> None:
        if not len(spellings):
            return
        keys = spellings
        if not self._column.is_exact:
            is_yes_no = self._column.kind == "boolean"
            keys = pd.Index(category_keys(pd.Series(spellings), yes_no=is_yes_no))
        self._keys = self._keys.append(keys[self._keys.get_indexer(keys) < 0].unique())
        self._spellings = self._spellings.append(spellings)
        codes = self._keys.get_indexer(keys).astype(np.int32)
        self._code_of_spelling = np.append(self._code_of_spelling, codes)
        self._rows_of_spelling = np.pad(self._rows_of_spelling, (0, len(spellings)))

    def named(self) -> tuple[pd.Index, Array]:
        """The commonest spelling of each level, in the order of one table's, and their codes."""
        spellings = pd.DataFrame(
            {
                "code": self._code_of_spelling,
                "rows": self._rows_of_spelling,
                "spelling": self._spellings,
            }
        )
        by_rows = spellings.sort_values(["rows", "spelling"], ascending=[False, True])
        by_code = by_rows.drop_duplicates("code").sort_values("code")["spelling"]
        codes = np.asarray(self._keys.argsort())
        return pd.Index(by_code.iloc[codes]), codes
