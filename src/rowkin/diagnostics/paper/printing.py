"""The models of a file that fit on a page: a regression's equation, and a points score."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rowkin.handover.equation import equation
from rowkin.handover.hazard_equation import baseline_table, further_equations
from rowkin.handover.points import PointsScore, points_score
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.curves import HazardCurves
from rowkin.predictors.fitted import FittedModel
from rowkin.predictors.linear import Linear
from rowkin.predictors.perils import ALL_PERILS
from rowkin.prepare.coders import NumberCoder
from rowkin.prepare.features import spell
from rowkin.records import Array
from rowkin.tasks.risk import RiskQuestion

# Twenty printed pages. A longer model is passed on as its file.
_MOST_ROWS = 1_000


@dataclass(frozen=True, repr=False)
class PrintedModels:
    """They are the very models that `predict` uses under those names."""

    model: SavedModel
    questions: Sequence[RiskQuestion]

    @cached_property
    def _regressions(self) -> dict[str, tuple[FittedModel, Linear]]:
        """Those that are of the user's own columns, short enough, and carry no trend on."""
        found = {}
        for name, fitted in self.model.models.items():
            if not isinstance(fitted, FittedModel) or fitted.encoder.projection:
                continue
            predictor = fitted.predictor
            if not isinstance(predictor, Linear):
                continue
            if predictor.design.width <= _MOST_ROWS and not predictor.trend:
                found[name] = (fitted, predictor)
        return found

    @property
    def equation_model(self) -> str | None:
        chosen = self.model.chosen
        return chosen if chosen in self._regressions else next(iter(self._regressions), None)

    @property
    def points_model(self) -> str | None:
        return self.model.tariff_model if self.points else None

    @property
    def names(self) -> list[str]:
        return [name for name in (self.equation_model, self.points_model) if name]

    @property
    def n_spline_parameters(self) -> int:
        if self.equation_model is None:
            return 0
        _, predictor = self._regressions[self.equation_model]
        return sum(len(spline.knots) - 2 for spline in predictor.splines)

    @cached_property
    def equation(self) -> pd.DataFrame | None:
        """The linear predictor, as a `coefficient` for each `term` of each `column`.

        Where a model is made of several sums, `part` says which a row is of.
        """
        if self.equation_model is None:
            return None
        fitted, predictor = self._regressions[self.equation_model]
        parts = {"LP": equation(predictor, fitted.encoder.info, self.model.task.output_names)}
        if self._curves:
            parts |= further_equations(self._curves, fitted.encoder.info)
        if len(parts) == 1:
            return parts["LP"]
        return pd.concat(parts, names=["part"]).reset_index("part").reset_index(drop=True)

    @property
    def _curves(self) -> HazardCurves | None:
        name = self.equation_model
        shape = self._regressions[name][1].varying_shape if name else None
        return shape if isinstance(shape, HazardCurves) else None

    @cached_property
    def baseline(self) -> pd.DataFrame | None:
        """For a time to an event, how the equation's hazard runs over follow-up."""
        return baseline_table(self._curves, self.questions[0].piece_ends) if self._curves else None

    @cached_property
    def points(self) -> PointsScore | None:
        tariff = self.model.tariffs.get(ALL_PERILS)
        if tariff is None or sum(each.values.size for each in tariff.predictor.tables) > _MOST_ROWS:
            return None
        pairs_of_values = {
            coder.column: (spell(coder.low), spell(coder.high))
            for coder in self.model.baseline.encoder.coders
            if isinstance(coder, NumberCoder) and coder.is_whole and coder.high - coder.low == 1
        }
        return points_score(tariff, self._risks_of_tariff, pairs_of_values)

    def _risks_of_tariff(self, mean_predictor: Array) -> pd.DataFrame:
        """Whatever else a risk depends on, such as a competing cause, is that of a typical row."""
        fitted = self.model.models[self.model.tariff_model or ""].members[0]
        assert fitted.background is not None
        typical = fitted.from_unprojected(fitted.background).mean(axis=0)
        linear_predictor = np.tile(typical, (len(mean_predictor), 1))
        linear_predictor[:, 0] = mean_predictor
        return pd.DataFrame({each.event: each.risk(linear_predictor) for each in self.questions})
