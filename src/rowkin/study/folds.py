"""Fit models on some rows and predict others. This is the one place where a fold is made."""

import time
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace

from rowkin.models.base import Learned, Model
from rowkin.models.foreign import Foreign
from rowkin.parallel import count_jobs, parallel_map
from rowkin.prepare.encoding import Encoder
from rowkin.problem.posing import Problem
from rowkin.records import Array
from rowkin.scoring.splits import Split
from rowkin.settings import Procedure


@dataclass(frozen=True)
class Fit:
    """One model on one split: the link of the held-out rows, and what was learned."""

    link: Array
    seconds: float
    learned: Learned | None
    encoder: Encoder


@dataclass(frozen=True)
class Task:
    """A unit of work that can be pickled. `keep` says whether what is learned is wanted."""

    problem: Problem
    procedure: Procedure
    split: Split
    models: Mapping[str, Model | Foreign]
    jobs: int
    keep: bool

    def run(self) -> dict[str, Fit]:
        problem, family = self.problem, self.problem.family
        frames = problem.frame.iloc[self.split.train], problem.frame.iloc[self.split.held]
        outcome = problem.outcome.take(self.split.train)
        encoder = learn_encoder(problem, self.procedure, self.split.train)
        features = encoder.encode(frames[0]), encoder.encode(frames[1])
        fits = {}
        for name, model in self.models.items():
            began, learned = time.perf_counter(), None
            if isinstance(model, Foreign):
                link = model.held_out_link(features, frames, outcome, family, self.procedure.seed)
            else:
                learned = replace(model, n_jobs=self.jobs).learn(features[0], outcome, family)
            seconds = time.perf_counter() - began
            if learned:
                link = learned.fitted.link(features[1].values)
            fits[name] = Fit(link, seconds, learned if self.keep else None, encoder)
        return fits


def learn_encoder(problem: Problem, procedure: Procedure, rows: Array | slice) -> Encoder:
    return Encoder.learn(
        problem.schema, problem.frame.iloc[rows], bands=procedure.bands, log=procedure.log
    )


def fit_splits(
    problem: Problem,
    procedure: Procedure,
    splits: Sequence[Split],
    models: Mapping[str, Model | Foreign],
    stage: str,
    keep: Container[int] = (),
) -> list[dict[str, Fit]]:
    """Fit every model on every split. What was learned is kept for the splits in `keep`."""
    cores = count_jobs(procedure.jobs)
    shares = [models]
    if len(splits) < 4 * cores:
        # The slow models start first, so that the quick ones fill the gaps.
        shares = [
            {name: models[name]}
            for name in sorted(models, key=lambda name: not name.startswith(("boosted", "neural")))
        ]
    inner = max(cores // (len(splits) * max(len(shares) - 1, 1)), 1)
    places = [(number, share) for share in shares for number in range(len(splits))]
    tasks = [
        Task(problem, procedure, splits[number], share, inner, number in keep)
        for number, share in places
    ]
    results: list[dict[str, Fit]] = [{} for _ in splits]
    for (number, _), fits in zip(
        places, parallel_map(Task.run, tasks, jobs=cores, stage=stage), strict=True
    ):
        results[number] |= fits
    return results
