"""The names of the columns that a network adds."""

from rowkin.network.attributes import Attributes
from rowkin.options.network import Iteration
from rowkin.problem.target import Target
from rowkin.records import Record


class Layout(Record, frozen=True):
    """Which network columns there are. `iteration` is that of `collective`, if it takes part.

    Where labels are sparse, most nodes have none within a step or two, and those columns are left
    out.
    """

    target: Target
    attributes: Attributes
    pooled: int
    iteration: Iteration | None
    seed: int
    is_sparse: bool = False

    @property
    def _subjects(self) -> list[str]:
        """What each output is of."""
        target = self.target
        return [
            f"{target.name} = {each}" for each in target.classes[-target.family.n_outputs :]
        ] or [target.name]

    @property
    def votes(self) -> list[str]:
        return [f"collective vote for {each}" for each in self._subjects] if self.iteration else []

    @property
    def reaches(self) -> tuple[str, ...]:
        return ("among neighbours", "two steps away", "further off", "in similar neighbourhoods")[
            2 * self.is_sparse :
        ]

    @property
    def label_columns(self) -> list[str]:
        return [f"{each} {where}" for where in self.reaches for each in self._subjects]
