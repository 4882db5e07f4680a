"""From the user's options to the models of each peril's parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from rowkin.data.names import match_name
from rowkin.errors import require, suggestion
from rowkin.models.catalogue import with_options
from rowkin.models.premium.peril import SEVERITY_TASK, PerilModels
from rowkin.models.tables import Tabular
from rowkin.options.premium import PARTS, TARIFF, PremiumSpec
from rowkin.spelling import option
from rowkin.tasks import Task

type Settings = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True, kw_only=True)
class PartOptions:
    """The options of the tariff, of each part and of each peril, the later of which win."""

    frequency: Tabular
    severity: Tabular
    settings: Settings

    @classmethod
    def of(cls, frequency: Any, severity: Any, settings: Settings) -> Self:
        for name, model in (("frequency", frequency), ("severity", severity)):
            is_tables = model is None or isinstance(model, Tabular)
            require(is_tables, f"{option(name)} must be RatingTables.")
        return cls(
            frequency=frequency or Tabular(), severity=severity or Tabular(), settings=settings
        )

    @property
    def task_options(self) -> dict[str, Any]:
        """What the parts' own settings say of the whole: the counts' family, and the time."""
        frequency = self.configured(self.frequency, [TARIFF, "frequency"])
        time = self.configured(self.severity, ["severity"]).time
        return ({"time": time} if time else {}) | frequency.task_options

    def by_peril(
        self, perils: Sequence[str], count_task: Task, spec: PremiumSpec
    ) -> dict[str, PerilModels]:
        caps = spec.caps
        own_caps = {}
        for name, cap in caps.items():
            if name is not None:
                peril = match_name(name, perils)
                require(
                    peril, f"{option('cap')} names no peril {name!r}. {suggestion(name, perils)}"
                )
                own_caps[peril] = cap
        by_peril = {
            peril: self._models(peril, count_task, own_caps.get(peril, caps.get(None)))
            for peril in perils
        }
        if spec.large_losses == "flat":
            return {peril: replace(models, large=None) for peril, models in by_peril.items()}
        return by_peril

    def _models(self, peril: str, count_task: Task, cap: float | None) -> PerilModels:
        others = [name for name in self.settings if name not in (TARIFF, *PARTS)]
        of_peril = [name for name in others if peril and match_name(name, [peril])]
        frequency = self.configured(self.frequency, [TARIFF, "frequency", *of_peril])
        require(
            not self.configured(self.severity, ["severity", "large"]).offset,
            "Give the offset to the frequency model.",
        )
        severity = self.configured(self.severity, [TARIFF, "severity", *of_peril])
        # Large losses obey what binds the size of a claim, but are too few to force a pair on.
        large = replace(self.configured(self.severity, [TARIFF, "severity"]), forced_pairs=())
        large = self.configured(large, ["large", *of_peril])
        # A trend of the whole premium must count once, so the severity alone takes it.
        frequency_trend = self.configured(self.frequency, ["frequency"]).trend
        if frequency_trend is None and frequency.trend is not None:
            frequency_trend = 0.0
        _require_family(frequency, count_task)
        _require_family(severity, SEVERITY_TASK)
        return PerilModels(
            frequency=replace(frequency, trend=frequency_trend),
            severity=replace(severity, offset=None),
            large=replace(large, offset=None, time=None, trend=None),
            count_task=count_task,
            cap=cap,
        )

    def configured(self, model: Any, names: Sequence[str]) -> Any:
        for name in names:
            own = self.settings.get(name, {})
            added = {key: _added(getattr(model, key, None), value) for key, value in own.items()}
            model = with_options(model, name, added)
        return model


def _added(earlier: Any, later: Any) -> Any:
    """A setting for one column adds to those for the others."""
    are_by_column = isinstance(earlier, Mapping) and isinstance(later, Mapping)
    return {**earlier, **later} if are_by_column else later


def _require_family(model: Tabular, task: Task) -> None:
    stated = model.task_options.get("family", task.family.name)
    require(
        stated == task.family.name,
        f"That part of a premium is fitted as {task.family.name}, but its model has "
        f"family={stated!r}. Leave the family out.",
    )
