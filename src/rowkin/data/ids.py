"""When two ids are equal."""

import numpy as np
import pandas as pd

from rowkin.data.cells import Texts, category_keys


def entity_keys(cells: pd.Series) -> Texts:
    """Ids as they match one another: exactly as typed, but for letter case and spacing."""
    texts = Texts.of(cells)
    merged, keys = pd.factorize(category_keys(texts.distinct, yes_no=False))
    # An empty id has the code -1, which picks the appended -1.
    return Texts(np.append(merged, -1)[texts.codes], pd.Series(keys))
