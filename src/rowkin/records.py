"""The types that learned state is made of."""

import numpy as np
from msgspec import Struct

type Array = np.ndarray


class Record(Struct, frozen=True, tag=True, eq=False):
    """Learned state that goes into a model file. Class and field names are part of its format."""
