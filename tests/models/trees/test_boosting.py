import numpy as np
import pandas as pd

import rowkin
from rowkin.models.trees.boosting import boost


class ScriptedBooster:
    """Its validation loss is least after 50 rounds."""

    def __init__(self, *, validates):
        self.validates = validates
        self.n_rounds = 0

    def add_rounds(self, count):
        self.n_rounds += count

    def losses(self):
        return 1 / self.n_rounds, abs(self.n_rounds - 50) if self.validates else np.nan


def test_boosting_waits_its_patience_and_reports_the_best_round():
    booster = ScriptedBooster(validates=True)
    assert boost([booster], most_rounds=500, patience=30).best_round == 50
    assert booster.n_rounds == 80


def test_without_held_out_rows_every_round_is_kept():
    history = boost([ScriptedBooster(validates=False)], most_rounds=95, patience=0)
    assert history.best_round == 95
    assert np.isnan(history.checkpoints[-1].validation_loss)


def test_a_refit_keeps_to_the_rounds_that_were_set(random):
    x = random.normal(size=30_000)
    table = pd.DataFrame({"x": x, "y": x + random.normal(size=len(x))})
    study = rowkin.fit(table, "y", models="boosted", set="boosted.rounds=20")
    assert len(study.model.models["boosted"].predictor.roots) == 20
