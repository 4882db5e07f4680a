"""The rating tables of a premium that is a sum over perils."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from rowkin.handover.tariff import Tariff, TariffFiles
from rowkin.predictors.perils import ALL_PERILS


@dataclass(frozen=True, repr=False)
class PerilTariff(TariffFiles):
    """A `Tariff` for each peril. The premium is the sum of theirs.

    A table's name starts with its peril's, as in "Theft: region".
    """

    perils: Mapping[str, Tariff]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """A frame for each table of each peril."""
        return {name: frame for each in self.perils.values() for name, frame in each.tables.items()}

    @property
    def lookup(self) -> pd.DataFrame:
        """All tables in one frame for programs, with the peril in a last column."""
        frames = [tariff.lookup.assign(peril=peril) for peril, tariff in self.perils.items()]
        return pd.concat(frames, ignore_index=True)

    @property
    def groups(self) -> pd.DataFrame:
        """The members of each peril's zones and groups, with the peril in a last column."""
        frames = [tariff.groups.assign(peril=peril) for peril, tariff in self.perils.items()]
        return pd.concat(frames, ignore_index=True)

    @property
    def instructions(self) -> list[str]:
        """A note that holds for only some perils names them."""
        perils_by_note: dict[str, list[str]] = {}
        for peril, tariff in self.perils.items():
            for note in tariff.instructions:
                perils_by_note.setdefault(note, []).append(peril)
        notes = [
            note if len(perils) == len(self.perils) else f"{', '.join(perils)}: {note}"
            for note, perils in perils_by_note.items()
        ]
        return ["Price each peril by its own tables, as below, and add the perils up.", *notes]


def whole_tariff(by_peril: Mapping[str, Tariff]) -> Tariff | PerilTariff:
    return by_peril[ALL_PERILS] if ALL_PERILS in by_peril else PerilTariff(by_peril)
