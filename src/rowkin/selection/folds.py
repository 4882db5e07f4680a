"""Fit models on some rows and predict others. This is the one place where a fold is made."""

import time
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.models.adapter import SklearnAdapter
from rowkin.models.base import FitResult, Model
from rowkin.options.study import FitOptions
from rowkin.prepare.coder_learning import most_features
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.imputation import Donors
from rowkin.prepare.projection import Projection
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.memory import free_bytes, require_memory
from rowkin.runtime.parallel import count_jobs, count_slots, parallel_map
from rowkin.scoring.splits import Split

_MOST_DONORS = 10_000
# For each row, at the peak of the hungriest model.
_BYTES_A_FEATURE, _BYTES_AN_OUTPUT = 40, 80


@dataclass(frozen=True)
class FoldFit:
    """One model on one split: the link of the held-out rows, and what was learned."""

    linear_predictor: Array
    seconds: float
    learned: FitResult | None
    encoder: Encoder
    frame: pd.DataFrame = field(default_factory=pd.DataFrame)


@dataclass(frozen=True)
class FoldJob:
    """A unit of work that can be pickled.

    Only the collective model sees the last `private` columns. `keep` says whether what is learned
    is wanted.
    """

    problem: Problem
    private: int
    procedure: FitOptions
    split: Split
    models: Mapping[str, Model | SklearnAdapter]
    jobs: int
    keep: bool

    def run(self) -> dict[str, FoldFit]:
        problem, family = self.problem, self.problem.family
        frames = problem.frame.iloc[self.split.train], problem.frame.iloc[self.split.held]
        outcome = problem.outcome.take(self.split.train)
        encoder = learn_encoder(problem, self.procedure, self.split.train)
        features = encoder.encode(frames[0]), encoder.encode(frames[1])
        if self.procedure.oversample:
            from rowkin.prepare.oversampling import oversampled

            grown, outcome = oversampled(features[0], outcome, self.procedure.seed)
            features = grown, features[1]
        fits, shared = {}, len(features[0].info) - self.private
        for name, model in self.models.items():
            began, learned = time.perf_counter(), None
            own = (
                features
                if name == "collective"
                else (features[0].first(shared), features[1].first(shared))
            )
            if isinstance(model, SklearnAdapter):
                linear_predictor = model.held_out_link(
                    own,
                    frames if self.procedure.is_plain else None,
                    outcome,
                    family,
                    self.procedure.seed,
                )
            else:
                learned = replace(model, n_jobs=self.jobs).learn(own[0], outcome, family)
            seconds = time.perf_counter() - began
            if learned:
                linear_predictor = learned.fitted.linear_predictor(features[1].values)
            fits[name] = FoldFit(linear_predictor, seconds, learned if self.keep else None, encoder)
        return fits


def learn_encoder(problem: Problem, procedure: FitOptions, rows: Array | slice) -> Encoder:
    """Impute, select, code and project, each learning from these rows alone."""
    schema, frame, donors = problem.schema, problem.frame.iloc[rows], None
    if procedure.impute:
        donors = Donors.learn(schema, frame.iloc[:: len(frame) // _MOST_DONORS + 1])
        frame = donors.fill(frame)
    if procedure.select:
        from rowkin.prepare.relevance import Coded, coded_target, relevance

        used, target = coded_target(problem.outcome.take(rows), problem.family, procedure.seed)
        scores = relevance(
            [Coded.of(frame[name].iloc[used]) for name in schema.names], target, procedure.select_by
        )
        schema = schema.without(
            {
                schema.columns[place].name
                for place in np.argsort(-scores, kind="stable")[procedure.select :]
            }
        )
    encoder = Encoder.learn(schema, frame, bands=procedure.bands, log=procedure.log)
    projection = (
        Projection.learn(encoder.encode(frame), procedure.project) if procedure.project else None
    )
    return Encoder(encoder.coders, donors, projection)


def _jobs_that_fit(problem: Problem, jobs: int | None) -> int:
    """Run fewer fits at once where memory is short, and refuse if even one would not fit."""
    rows = len(problem.frame)
    features = sum(most_features(column, rows) for column in problem.schema.columns)
    needed = rows * (
        _BYTES_A_FEATURE * features + _BYTES_AN_OUTPUT * (problem.family.n_outputs + 1)
    )
    require_memory(needed, f"Fitting {rows:,} rows of {features:,} features")
    return int(np.clip(free_bytes() // needed, 1, count_jobs(jobs)))


def fit_splits(
    problem: Problem,
    procedure: FitOptions,
    splits: Sequence[Split],
    models: Mapping[str, Model | SklearnAdapter],
    stage: str,
    keep: Container[int] = (),
) -> list[dict[str, FoldFit]]:
    """Fit every model on every split. What was learned is kept for the splits in `keep`."""
    jobs = _jobs_that_fit(problem, procedure.jobs)
    cores, most = count_slots(jobs)
    shares = [models]
    if len(splits) < 4 * cores:
        # The slow models start first, so that the quick ones fill the gaps.
        shares = [
            {name: models[name]}
            for name in sorted(models, key=lambda name: not name.startswith(("boosted", "neural")))
        ]
    inner = max(most // (len(splits) * max(len(shares) - 1, 1)), 1)
    frames = parallel_map(
        lambda split: problem.for_fold(split.train).frame, splits, jobs=procedure.jobs
    )
    # A task needs neither the typed cells nor the side data, and a cluster would be sent both.
    bare = replace(problem, table=Table(pd.DataFrame(), problem.table.reading), side=None)
    private = len(problem.side.private) if problem.side else 0
    places = [(number, share) for share in shares for number in range(len(splits))]
    tasks = [
        FoldJob(
            replace(bare, frame=frames[number]),
            private,
            procedure,
            splits[number],
            share,
            inner,
            number in keep,
        )
        for number, share in places
    ]
    results: list[dict[str, FoldFit]] = [{} for _ in splits]
    for (number, _), fits in zip(
        places, parallel_map(FoldJob.run, tasks, jobs=jobs, stage=stage, spread=True), strict=True
    ):
        results[number] |= {name: replace(fit, frame=frames[number]) for name, fit in fits.items()}
    return results
