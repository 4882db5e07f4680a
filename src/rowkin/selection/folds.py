"""The folds of a problem. This is the one place where one is made, with all that learns in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.schema import Schema
from rowkin.models.cross_validation import FoldData
from rowkin.models.sample import Sample
from rowkin.options.study import FitOptions
from rowkin.outcome import Outcome
from rowkin.prepare.coder_learning import most_features
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.features import Features
from rowkin.prepare.imputation import ImputerState
from rowkin.prepare.projection import Projection
from rowkin.prepare.shortlist import needs_shortlist
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.limits import free_bytes
from rowkin.runtime.memory import require_memory
from rowkin.runtime.parallel import count_jobs, parallel_map
from rowkin.scoring.splits import Split
from rowkin.selection.shortlisting import allows_shortlist, with_shortlist

# Each gap is compared with every donor, and the model file holds them all.
_MOST_DONORS = 10_000
# For each row, at the peak of the hungriest model.
_BYTES_A_FEATURE = 40
_BYTES_AN_OUTPUT = 80


@dataclass(frozen=True, kw_only=True)
class ProblemFold:
    """One split of a problem whose side data has been made from its training rows.

    `n_hidden` says, for each model that may not see every column, how many of the last it may not.
    An `encoder` is one that the training rows are already known to give.
    """

    problem: Problem
    options: FitOptions
    split: Split
    n_hidden: Mapping[str, int]
    predicts_training: bool = False
    allows_shortlist: bool = False
    encoder: Encoder | None = None

    def prepare(self) -> FoldData:
        problem = self.problem
        train_frame = problem.frame.iloc[self.split.train]
        held_out_frame = problem.frame.iloc[self.split.held]
        is_final = not len(self.split.held)
        encoder = self.encoder
        if encoder is None:
            encoder = learn_encoder(problem, self.options, None if is_final else self.split.train)
        train = encoder.encode(train_frame)
        seen = train if self.predicts_training else None
        outcome = problem.outcome.take(self.split.train)
        if self.allows_shortlist and needs_shortlist(len(problem.frame), len(train.info)):
            train = with_shortlist(train, outcome, problem.task)
        if self.options.oversample:
            from rowkin.prepare.oversampling import oversampled

            train, outcome = oversampled(train, outcome, self.options.seed)
        return FoldData(
            train=train,
            outcome=outcome,
            held_out=encoder.encode(held_out_frame),
            seen=seen,
            frames=(train_frame, held_out_frame) if self.options.keeps_columns else None,
            encoder=encoder,
            rows=problem.in_parts.rows(is_final=is_final) if problem.in_parts else None,
            n_visible={name: len(train.info) - count for name, count in self.n_hidden.items()},
        )


def make_folds(
    problem: Problem,
    options: FitOptions,
    splits: Sequence[Split],
    model_names: Sequence[str],
    *,
    predicts_training: bool = False,
) -> list[ProblemFold]:
    frames = parallel_map(
        lambda split: problem.for_fold(split.train).frame, splits, jobs=options.jobs
    )
    # A fold needs neither the cells as typed nor the side data, and a cluster would be sent both.
    no_cells = Table(pd.DataFrame(), problem.table.reading)
    bare = replace(problem, table=no_cells, side=None, findings=())
    n_hidden = _hidden_columns(problem, model_names)
    return [
        ProblemFold(
            problem=replace(bare, frame=frame),
            options=options,
            split=split,
            n_hidden=n_hidden,
            predicts_training=predicts_training,
            allows_shortlist=allows_shortlist(problem, options),
        )
        for frame, split in zip(frames, splits, strict=True)
    ]


def _hidden_columns(problem: Problem, model_names: Sequence[str]) -> dict[str, int]:
    """A model sees no private column, or else those up to and including its own."""
    private = problem.side.private_columns if problem.side else {}
    n_left = sum(map(len, private.values()))
    n_hidden = dict.fromkeys(model_names, n_left) if private else {}
    for name, columns in private.items():
        n_left -= len(columns)
        n_hidden[name] = n_left
    return n_hidden


def learn_encoder(problem: Problem, options: FitOptions, train: Array | None = None) -> Encoder:
    """Impute, select, code and project, each learning from the `train` rows alone, or all."""
    if problem.in_parts:
        return problem.in_parts.encoder(is_final=train is None)
    rows = slice(None) if train is None else train
    schema = problem.schema
    frame = problem.frame.iloc[rows]
    donors = None
    if options.impute:
        donors = ImputerState.learn(schema, frame.iloc[:: len(frame) // _MOST_DONORS + 1])
        frame = donors.fill(frame)
    if options.select:
        schema = _selected(problem, options, frame, problem.outcome.take(rows))
    time = problem.time_axis
    encoder = Encoder.learn(
        schema, frame, bands=options.bands, log=options.log, fenced=problem.fenced, time=time
    )
    projection = None
    if options.project:
        projection = Projection.learn(encoder.encode(frame), options.project)
    return Encoder(encoder.coders, donors, projection)


def _selected(
    problem: Problem, options: FitOptions, frame: pd.DataFrame, outcome: Outcome
) -> Schema:
    from rowkin.prepare.association import BinnedColumn
    from rowkin.prepare.relevance import coded_target, relevance

    names = problem.schema.names
    rows, target = coded_target(outcome, problem.task, options.seed)
    columns = [BinnedColumn.of(frame[name].iloc[rows]) for name in names]
    best_first = np.argsort(-relevance(columns, target, options.select_by), kind="stable")
    return problem.schema.without({names[index] for index in best_first[options.select :]})


def observed_sample(problem: Problem, encoder: Encoder, features: Features) -> Sample:
    """All the labelled rows, for intervals. `encoder` made their features."""
    if problem.in_parts:
        return Sample.of_parts(problem.in_parts.rows(is_final=True), bool(problem.roles.group))
    n_columns = len(problem.schema.columns)
    selected_share = len(encoder.coders) / n_columns if n_columns else 1.0
    return Sample.of(features, problem.outcome, problem.entities(), selected_share)


def affordable_jobs(problem: Problem, jobs: int | None) -> int:
    """Run fewer fits at once where memory is short, and refuse if even one would not fit."""
    if problem.in_parts:
        return count_jobs(jobs)
    n_rows = len(problem.frame)
    n_features = sum(most_features(column, n_rows) for column in problem.schema.columns)
    n_predicted = problem.family.n_outputs + max(problem.family.n_shape, 1)
    bytes_a_row = _BYTES_A_FEATURE * n_features + _BYTES_AN_OUTPUT * n_predicted
    needed = n_rows * bytes_a_row
    require_memory(needed, f"Fitting {n_rows:,} rows of {n_features:,} features")
    return int(np.clip(free_bytes() // needed, 1, count_jobs(jobs)))
