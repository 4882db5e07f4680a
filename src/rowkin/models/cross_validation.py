"""The one fold loop: fit models on each fold's training rows, and predict its held-out rows."""

import time
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import pandas as pd

from rowkin.models.base import Capabilities, FitResult, Model
from rowkin.outcome import Outcome
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.features import Features
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array
from rowkin.runtime.parallel import count_jobs, count_slots, parallel_map
from rowkin.tasks import Task

# With fewer folds than this for each core, and an uneven share, each model of a fold is a job of
# its own. No core then waits long for the last job. Such jobs share the fold's encoding, unless
# they are on a cluster, or there are more folds to hold than cores.
_FOLDS_A_CORE = 4


@dataclass(frozen=True, kw_only=True)
class FoldData:
    """A fold as the models see it.

    Attributes
    ----------
    seen
        The real training rows, if they too are to be predicted.
    frames
        The typed columns of the training and the held-out rows, if the features are just those.
    encoder
        What made the features, if it was learned in this fold.
    rows
        All the training rows, if they are in parts. `train` is then a sample of them.
    n_visible
        For any model that may not see every feature, how many of the first ones it does.
    """

    train: Features
    outcome: Outcome
    held_out: Features
    seen: Features | None = None
    frames: tuple[pd.DataFrame, pd.DataFrame] | None = None
    encoder: Encoder | None = None
    rows: Rows | None = None
    n_visible: Mapping[str, int] = field(default_factory=dict)

    def prepare(self) -> FoldData:
        """A fold that is made already, for several jobs to share."""
        return self

    def as_seen_by(self, name: str) -> FoldData:
        if name not in self.n_visible:
            return self
        count = self.n_visible[name]
        return replace(
            self,
            train=self.train.first(count),
            held_out=self.held_out.first(count),
            seen=None if self.seen is None else self.seen.first(count),
        )


class Fold(Protocol):
    """Something that can be pickled, and that makes a fold's data where the models are fitted."""

    def prepare(self) -> FoldData: ...


class OutsideCandidate(Protocol):
    """A model that is not rowkin's. It only predicts the held-out rows, and leaves no result."""

    @property
    def capabilities(self) -> Capabilities: ...

    def predict_fold(self, data: FoldData, task: Task) -> Array: ...


Candidate = Model | OutsideCandidate


@dataclass(frozen=True, kw_only=True)
class FoldFit:
    """One model on one fold: its prediction of the held-out rows and, if kept, what it learned.

    `of_training` is the mean part of its linear predictor of the rows that it has `seen`.
    """

    linear_predictor: Array
    seconds: float
    of_training: Array | None = None
    result: FitResult | None = None
    encoder: Encoder | None = None


@dataclass(frozen=True, kw_only=True)
class FoldJob:
    """Some models on one fold: the unit of work that a thread or a cluster's worker is given."""

    fold: Fold
    models: Mapping[str, Candidate]
    task: Task
    threads: int = 1
    keeps_results: bool = False

    def run(self) -> dict[str, FoldFit]:
        data = self.fold.prepare()
        return {
            name: self._fit(name, model, data.as_seen_by(name))
            for name, model in self.models.items()
        }

    def _fit(self, name: str, model: Candidate, data: FoldData) -> FoldFit:
        began = time.perf_counter()
        if not isinstance(model, Model):
            predicted = model.predict_fold(data, self.task)
            return FoldFit(linear_predictor=predicted, seconds=time.perf_counter() - began)
        model = replace(model, n_jobs=self.threads)
        if data.rows:
            data.rows.begin(f"Fitting {name} to {len(data.rows):,} rows, in passes")
            result = model.learn_rows(data.rows, self.task)
        else:
            result = model.learn(data.train, data.outcome, self.task)
        seconds = time.perf_counter() - began
        predicted = result.predictor.linear_predictor(data.held_out.values)
        fit = FoldFit(linear_predictor=predicted, seconds=seconds)
        if data.seen is not None:
            of_training = result.predictor.without_shape().linear_predictor(data.seen.values)
            fit = replace(fit, of_training=of_training[:, : self.task.family.n_outputs])
        return replace(fit, result=result, encoder=data.encoder) if self.keeps_results else fit


def fit_folds(
    folds: Sequence[Fold],
    models: Mapping[str, Candidate],
    task: Task,
    *,
    jobs: int | None,
    keep: Container[int] = (),
    stage: str | None = None,
    in_turn: bool = False,
) -> list[dict[str, FoldFit]]:
    """Fit every model on every fold. What was learned is kept for the folds numbered in `keep`.

    Rows in parts share each pass out among the cores themselves, so their fits go `in_turn`.
    """
    if in_turn:
        threads = count_jobs(jobs)
        in_order = [
            FoldJob(fold=fold, models=models, task=task, threads=threads, keeps_results=True)
            for fold in folds
        ]
        return parallel_map(FoldJob.run, in_order, jobs=1, stage=stage)
    n_cores, most_threads = count_slots(jobs)
    if len(folds) >= _FOLDS_A_CORE * n_cores or len(folds) % n_cores == 0:
        batches = [models]
    else:
        # The slow models start first, so that the quick ones fill the gaps.
        names = sorted(models, key=lambda name: not models[name].capabilities.is_slow)
        batches = [{name: models[name]} for name in names]
        if most_threads > 1 and len(folds) <= most_threads:
            folds = parallel_map(lambda fold: fold.prepare(), folds, jobs=jobs)
    # One batch is the baseline, which takes no time. Cores that the others leave go inside them.
    threads = max(most_threads // (len(folds) * max(len(batches) - 1, 1)), 1)
    numbers = [number for _ in batches for number in range(len(folds))]
    fold_jobs = [
        FoldJob(fold=fold, models=batch, task=task, threads=threads, keeps_results=number in keep)
        for batch in batches
        for number, fold in enumerate(folds)
    ]
    done = parallel_map(FoldJob.run, fold_jobs, jobs=jobs, stage=stage, spread=True)
    fits: list[dict[str, FoldFit]] = [{} for _ in folds]
    for number, batch_fits in zip(numbers, done, strict=True):
        fits[number] |= batch_fits
    return fits
