"""Shapley contributions of the user's columns, by the best method that each model allows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.errors import require
from rowkin.explanation.coalitions import PermutationSampler, enumerated
from rowkin.explanation.exact import of_additive, of_trees
from rowkin.explanation.games import Game, NeuralGame
from rowkin.explanation.subject import Subject
from rowkin.options.using import DRAWS
from rowkin.predictors.base import Additive, Predictor
from rowkin.predictors.neural import NeuralNetwork
from rowkin.predictors.stack import Stack
from rowkin.predictors.tables import Tables
from rowkin.predictors.trees import Trees
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map, single_threaded
from rowkin.scoring.groups import row_hashes
from rowkin.spelling import option

# With 128 rows of background, sixteen players already take eight million predictions a row.
_MOST_PLAYERS_ENUMERATED = 16
# Unless it is asked for, enumerating must cost no more than predicting a large table.
_AFFORDABLE_PREDICTIONS = 2_000_000

# A job is whole blocks of the tree kernel. Its size never depends on the number of workers.
_ROWS_A_BLOCK = 128
_MOST_BLOCKS_A_JOB = 32
# Enough jobs to keep a few cores busy, and each with at most 8 MB of results.
_FEWEST_JOBS = 8
_MOST_CELLS_A_JOB = 2**20


@dataclass(frozen=True)
class Contributions:
    """`shares` is (rows, columns, outputs). `errors` are standard errors, None where exact."""

    base: Array
    shares: Array
    errors: Array | None

    @property
    def linear_predictor(self) -> Array:
        return self.base + self.shares.sum(axis=1)

    def take(self, rows: Array) -> Contributions:
        errors = None if self.errors is None else self.errors[rows]
        return Contributions(self.base, self.shares[rows], errors)


def contributions(
    subject: Subject,
    frame: pd.DataFrame,
    *,
    draws: int = DRAWS,
    exact: bool | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Contributions:
    """`draws` and `exact` bear on the parts of a model that have no exact method of their own."""
    require(draws >= 2, f"{option('samples')} must be at least 2, not {draws}.")
    if subject.members:
        of_members = [
            contributions(member, frame, draws=draws, exact=exact, seed=seed, jobs=jobs)
            for member in subject.members
        ]
        return _mean_contributions(subject, of_members)

    # Repeated rows are explained once.
    profile, _ = pd.factorize(row_hashes(frame))
    _, first_rows = np.unique(profile, return_index=True)
    distinct = frame.iloc[first_rows]
    explainer = _Explainer.of(subject, len(distinct), draws=draws, exact=exact, seed=seed)
    job_size = _rows_a_job(subject, len(distinct))
    pieces = [distinct.iloc[rows] for rows in blocks(len(distinct), job_size)]
    by_piece = parallel_map(explainer.of_rows, pieces, jobs=jobs, stage="Explaining", spread=True)
    found = _concatenated(by_piece).take(profile)
    return found if subject.prior is None else explainer.from_prior(found, subject.prior)


def components(predictor: Predictor, weight: float = 1.0) -> Iterator[tuple[float, Predictor]]:
    """The predictors, none a stack, whose weighted sum is this one."""
    predictor = predictor.without_shape()
    if predictor.trend:
        yield weight, predictor.trend
        predictor = structs.replace(predictor, trend=None)
    if not isinstance(predictor, Stack):
        yield weight, predictor
        return
    # Tables with no table are a constant.
    yield weight, Tables(predictor.base)
    for part_weight, part in zip(predictor.weights, predictor.parts, strict=True):
        yield from components(part, weight * part_weight)


def neural_game(subject: Subject, network: NeuralNetwork) -> NeuralGame:
    return NeuralGame(
        linear_predictor=network.linear_predictor,
        background=subject.background,
        player=subject.player,
        n_players=len(subject.columns),
        network=network,
    )


def _game(subject: Subject, predictor: Predictor | None) -> Game:
    if isinstance(predictor, NeuralNetwork):
        return neural_game(subject, predictor)
    return Game(
        linear_predictor=predictor.linear_predictor if predictor else subject.linear_predictor,
        background=subject.background,
        player=subject.player,
        n_players=len(subject.columns),
    )


class _Part(NamedTuple):
    """A term of a model: a predictor that has an exact method, or the sampler of any other."""

    weight: float
    method: Additive | Trees | PermutationSampler


@dataclass(frozen=True)
class _Explainer:
    """Shapley values are linear in the model, so each of its parts is explained alone."""

    subject: Subject
    parts: tuple[_Part, ...]
    is_exact: bool

    @classmethod
    def of(
        cls, subject: Subject, n_rows: int, *, draws: int, exact: bool | None, seed: int
    ) -> _Explainer:
        weighted = components(subject.predictor) if subject.predictor else [(1.0, None)]
        parts = []
        samplers = []
        for weight, predictor in weighted:
            if isinstance(predictor, Additive | Trees):
                parts.append(_Part(weight, predictor))
            else:
                sampler = PermutationSampler(_game(subject, predictor), draws, seed)
                parts.append(_Part(weight, sampler))
                samplers.append(sampler)
        is_exact = not samplers or _should_enumerate(subject, n_rows, exact)
        if not is_exact:
            # These are cached, so that the jobs do not each compute them.
            with single_threaded():
                for sampler in samplers:
                    _ = sampler.control_variates
        return cls(subject, tuple(parts), is_exact)

    def of_rows(self, frame: pd.DataFrame) -> Contributions:
        return self.of_values(self.subject.encode(frame))

    def of_values(self, values: Array) -> Contributions:
        subject = self.subject
        # Any further columns of a linear predictor are the family's shape, which is not explained.
        n_outputs = subject.family.n_outputs
        shape = (len(values), len(subject.columns), n_outputs)
        base = np.zeros(n_outputs)
        total = np.zeros(shape)
        variance = np.zeros(shape)
        for weight, method in self.parts:
            shares = np.zeros(shape)
            if isinstance(method, Additive):
                part_base = of_additive(method, values, subject.background, subject.player, shares)
            elif isinstance(method, Trees):
                part_base = of_trees(method, values, subject.player, shares)
            else:
                part_base = method.game.linear_predictor(subject.background).mean(axis=0)
                if self.is_exact:
                    shares = enumerated(method.game, values)
                else:
                    shares, part_variance = method.estimate(values)
                    variance += weight**2 * part_variance[..., :n_outputs]
            base += weight * part_base[:n_outputs]
            total += weight * shares[..., :n_outputs]
        return Contributions(base, total, None if self.is_exact else np.sqrt(variance))

    def from_prior(self, found: Contributions, prior: Array) -> Contributions:
        """Start from the prior, so that the shares add up to the log likelihood ratio.

        The background's own mean ratio is shared out by the variance of each column's shares.
        """
        with single_threaded():
            of_background = replace(self, is_exact=False).of_values(self.subject.background)
        variance = of_background.shares.var(axis=0) + 1e-300
        offsets = (found.base - prior) * variance / variance.sum(axis=0)
        return Contributions(prior, found.shares + offsets, found.errors)


def _should_enumerate(subject: Subject, n_rows: int, exact: bool | None) -> bool:
    n_players = len(subject.columns)
    are_few = n_players <= _MOST_PLAYERS_ENUMERATED
    if exact is None:
        n_predictions = 2**n_players * len(subject.background) * n_rows
        return are_few and n_predictions <= _AFFORDABLE_PREDICTIONS
    require(
        are_few or not exact,
        f"Exact values of this model need {_MOST_PLAYERS_ENUMERATED} columns or fewer, and it has "
        f"{n_players}. Leave out {option('exact', True)}.",
    )
    return exact


def _rows_a_job(subject: Subject, n_rows: int) -> int:
    affordable = _MOST_CELLS_A_JOB / len(subject.player) / subject.family.n_outputs
    n_blocks = min(n_rows / _FEWEST_JOBS, affordable) // _ROWS_A_BLOCK
    return int(np.clip(n_blocks, 1, _MOST_BLOCKS_A_JOB)) * _ROWS_A_BLOCK


def _concatenated(pieces: Sequence[Contributions]) -> Contributions:
    shares = np.concatenate([piece.shares for piece in pieces])
    errors = [piece.errors for piece in pieces if piece.errors is not None]
    return Contributions(pieces[0].base, shares, np.concatenate(errors) if errors else None)


def _mean_contributions(bag: Subject, of_members: Sequence[Contributions]) -> Contributions:
    """A bag's are the mean of its members'. A column that a member lacks has no share there."""
    n_members = len(of_members)
    n_rows, _, n_outputs = of_members[0].shares.shape
    shares = np.zeros((n_rows, len(bag.columns), n_outputs))
    errors = np.zeros(shares.shape)
    for member, found in zip(bag.members, of_members, strict=True):
        columns = pd.Index(bag.columns).get_indexer(member.columns)
        shares[:, columns] += found.shares / n_members
        if found.errors is not None:
            # The members share their draws, so their errors may not cancel.
            errors[:, columns] += found.errors / n_members
    is_exact = all(found.errors is None for found in of_members)
    base = np.mean([found.base for found in of_members], axis=0)
    return Contributions(base, shares, None if is_exact else errors)
