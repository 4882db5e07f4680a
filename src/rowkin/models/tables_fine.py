"""Fine rating tables as a member of a blend, beside the standard ones that are filed."""

from dataclasses import dataclass
from typing import Literal

from rowkin.models.base import Capabilities
from rowkin.models.tables import Tabular


@dataclass(kw_only=True, repr=False, eq=False)
class FineTabular(Tabular):
    """It is never a study's tariff, so that stays small enough to file."""

    detail: Literal["standard", "fine"] = "fine"

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(honours_constraints=True, is_slow=True)
