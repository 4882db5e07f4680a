"""How each family whose shape is learned apart goes about it."""

from rowkin.families import CumulativeLogit, Family, Hazards
from rowkin.models.fit_result import FitResult
from rowkin.models.staged.hazards import learn_hazards
from rowkin.models.staged.stage import MeanStage
from rowkin.models.staged.thresholds import learn_thresholds
from rowkin.outcome import Outcome

_LEARNERS = {Hazards.name: learn_hazards, CumulativeLogit.name: learn_thresholds}


def learn_in_stages(stage: MeanStage, outcome: Outcome, family: Family) -> FitResult:
    return _LEARNERS[family.name](stage, outcome, family)
