"""A model of counts as a model of the time to an event.

Cox's partial likelihood is a Poisson likelihood whose exposure is each row's baseline cumulative
hazard (Whitehead, 1980). So a model needs no further rows, and no code of its own.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from rowkin.families import Family, Hazards, Poisson
from rowkin.families.incidence import EventTimes
from rowkin.models.fit_result import FitResult
from rowkin.models.staged.baselines import CauseRows
from rowkin.models.staged.changing import changing_effects
from rowkin.models.staged.pilot import fit_pilot, pilot_sample
from rowkin.models.staged.stage import MeanStage
from rowkin.outcome import Outcome
from rowkin.predictors.curves import CompetingCause, HazardCurves, Timing
from rowkin.records import Array

# With fewer, no covariate can be told from noise, and the marginal hazard is the baseline.
_FEWEST_EVENTS_FOR_A_PILOT = 5


def learn_hazards(stage: MeanStage, outcome: Any, family: Any) -> FitResult:
    """Fit each cause's hazard apart. The first is the predictor, and the others join its shape."""
    causes = range(1, family.n_causes + 1)
    (first, timing), *others = (_learn_cause(stage, outcome, family, cause) for cause in causes)
    competing = tuple(CompetingCause(fit.predictor, own) for fit, own in others)
    curves = HazardCurves(timing, competing)
    return replace(
        first,
        predictor=structs.replace(first.predictor, varying_shape=curves),
        converged=first.converged and all(fit.converged for fit, _ in others),
        # One cause's rounds would not suit another.
        refit_options={} if others else first.refit_options,
        linear_predictor=None,
    )


def _learn_cause(
    stage: MeanStage, outcome: EventTimes, family: Hazards, cause: int
) -> tuple[FitResult, Timing]:
    values = stage.features.values
    rows = CauseRows.of(outcome, family, cause)
    timing = Timing(rows.marginal, family.pieces_to_horizon)
    if stage.reads_inputs and rows.counts.y.sum() >= _FEWEST_EVENTS_FOR_A_PILOT:
        timing = _pilot_timing(stage, outcome, family, cause, rows)
    steps = timing.steps(values)
    result = stage.learn(rows.exposed(steps), Poisson())

    # The baseline is estimated again for this model, whose risks are spread unlike the pilot's.
    linear_predictor = stage.fitted(result)
    factors = steps / timing.baseline
    baseline = rows.baseline(linear_predictor, factors)
    timing = structs.replace(timing, baseline=baseline)
    risk = outcome.weight * np.exp(linear_predictor[:, 0])
    wanted = risk @ rows.exposed(baseline * factors).exposure
    shift = np.log(wanted / (risk @ rows.exposed(timing.steps(values)).exposure))
    predictor = structs.replace(result.predictor, base=result.predictor.base + shift)
    return replace(result, predictor=predictor), timing


def _pilot_timing(
    stage: MeanStage, outcome: EventTimes, family: Hazards, cause: int, rows: CauseRows
) -> Timing:
    features, sample = pilot_sample(stage.features, outcome, rows.counts.y > 0, stage.seed)
    sampled = rows if sample is outcome else CauseRows.of(sample, family, cause)

    def reshape(linear_predictor: Array) -> tuple[Family, Outcome]:
        return Poisson(), sampled.exposed(sampled.baseline(linear_predictor))

    proportional, changing = changing_effects(fit_pilot(features, reshape), sampled)
    values = stage.features.values
    factors = np.exp(changing.log_factors(values)) if changing else None
    baseline = rows.baseline(proportional.output(values), factors)
    return Timing(baseline, family.pieces_to_horizon, changing)
