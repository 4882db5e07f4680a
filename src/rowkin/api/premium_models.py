"""The models of a premium: its tariff, and the direct ones that it is compared with."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from rowkin.api.portfolio import Portfolio
from rowkin.config.writing import changed_settings, model_entries
from rowkin.data.names import match_name
from rowkin.errors import require, suggestion
from rowkin.models.base import Model
from rowkin.models.outside import OutsideModel
from rowkin.models.premium.model import PremiumModel
from rowkin.models.premium.options import PartOptions
from rowkin.models.tables import Tabular
from rowkin.options.premium import PARTS, TARIFF, PremiumSpec
from rowkin.options.study import BASELINE, BLEND, FitOptions
from rowkin.prepare.features import Feature
from rowkin.selection.candidates import Request

# Rating tables of each policy's total cost, which show what the split into parts is worth.
DIRECT = "direct"


@dataclass(frozen=True, kw_only=True)
class PremiumRequest:
    """The models and their options as the user gave them, before any table is read."""

    parts: PartOptions
    direct: Request

    @classmethod
    def of(cls, options: FitOptions, frequency: Any, severity: Any) -> PremiumRequest:
        listed = Request.of(
            FitOptions(models=options.models, effort=options.effort, seed=options.seed)
        )
        require(
            listed.wants_defaults or not listed.wants_blend,
            f"A premium chooses no model, so it has no {BLEND}. Name its members instead.",
        )
        models = listed.models or {TARIFF: Tabular().seeded(options.seed)}
        # The tariff itself goes by the name of the tables.
        renamed = {DIRECT if name == TARIFF else name: each for name, each in models.items()}
        return cls(
            parts=PartOptions.of(frequency, severity, options.options),
            direct=Request(renamed, wants_blend=False, wants_defaults=False),
        )

    def models(
        self, portfolio: Portfolio, spec: PremiumSpec, info: tuple[Feature, ...]
    ) -> dict[str, Model | OutsideModel]:
        """The tariff, the direct models and the baseline, each checked against the policies."""
        perils = portfolio.claims.perils
        known = [TARIFF, *PARTS, *self.direct.models, *filter(None, perils)]
        for name in self.parts.settings:
            require(
                match_name(name, known),
                f"There are options for {name!r}, which is no part, peril or model. "
                f"{suggestion(name, known)}",
            )
        by_peril = self.parts.by_peril(perils, portfolio.count_task, spec)
        for peril, cover in portfolio.covers.items():
            by_peril[peril] = replace(by_peril[peril], cover=cover)
        tariff = PremiumModel(claims=portfolio.claims, perils=by_peril)
        tariff.check(info, portfolio.problem.task)
        others = dict(self._direct_models(portfolio, info))
        baseline = others.pop(BASELINE)
        return {TARIFF: tariff, **others, BASELINE: baseline}

    def _direct_models(
        self, portfolio: Portfolio, info: tuple[Feature, ...]
    ) -> Mapping[str, Model | OutsideModel]:
        """Direct tables are bound as the tariff is, or the comparison would not be fair."""
        models = dict(self.direct.models)
        if DIRECT in models:
            models[DIRECT] = self.parts.configured(models[DIRECT], [TARIFF])
        own = {name: each for name, each in self.parts.settings.items() if name in models}
        options = replace(portfolio.options, models=models, options=own)
        return Request.of(options).candidates(portfolio.problem, options, info).models

    def entries(self, options: FitOptions) -> dict[str, Any]:
        """The `models` and `options` of a study file, which holds no estimator."""
        entries = model_entries(self.direct, options)
        of_estimators = entries.pop("options", {})
        for name, model in (("frequency", self.parts.frequency), ("severity", self.parts.severity)):
            of_estimators[name] = changed_settings(model.seeded(options.seed), options.seed)
        settings = {
            name: {**of_estimators.get(name, {}), **self.parts.settings.get(name, {})}
            for name in of_estimators | dict(self.parts.settings)
        }
        return entries | {"options": {name: each for name, each in settings.items() if each}}
