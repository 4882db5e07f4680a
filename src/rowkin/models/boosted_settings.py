"""Further settings of boosted trees. They err differently, so a blend gains from having several."""

from dataclasses import dataclass
from typing import Literal

from rowkin.models.boosted import Boosted


class _BlendMember(Boosted):
    # Larger steps leave each setting rougher, and a blend averages that out.
    _pace = 2


@dataclass(kw_only=True, repr=False, eq=False)
class BoostedDeep(_BlendMember):
    """Trees of six levels, kept apart by sampling the rows, and the features at every split."""

    leaves: int | None = 32
    max_depth: int | None = 6
    leaf_rows: int | None = 5
    l2: float | None = 1.0
    row_share: float = 0.8
    split_share: float = 0.45
    categories: Literal["split", "statistics"] | None = "statistics"


@dataclass(kw_only=True, repr=False, eq=False)
class BoostedRandom(_BlendMember):
    """Trees with random thresholds, whose sum is smoother. Such splits fit little noise."""

    leaves: int | None = 24
    leaf_rows: int | None = 3
    l2: float | None = 1.0
    column_share: float | None = 0.8
    random_splits: bool = True
    categories: Literal["split", "statistics"] | None = "statistics"


@dataclass(kw_only=True, repr=False, eq=False)
class BoostedShallow(_BlendMember):
    """Trees of four leaves, for noisy tables whose effects mostly add up."""

    leaves: int | None = 4
    l2: float | None = 5.0
    row_share: float = 0.7
    split_share: float = 0.5
    categories: Literal["split", "statistics"] | None = "statistics"
