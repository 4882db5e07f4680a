"""The options that the mining commands share."""

from typing import Literal

Bound = Literal["proved", "vc"]
