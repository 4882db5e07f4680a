"""Shapley contributions of the user's columns, by the best method that each model allows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rowkin.errors import require
from rowkin.explanation.coalitions import Sampler, enumerated
from rowkin.explanation.exact import of_additive, of_trees
from rowkin.explanation.games import Game, NetworkGame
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

_MOST_PLAYERS_ENUMERATED = 16
_AFFORDABLE_LINKS = 2_000_000


@dataclass(frozen=True)
class Contributions:
    """`shares` is (rows, columns, outputs). `errors` are standard errors, None where exact."""

    base: Array
    shares: Array
    errors: Array | None

    @property
    def linear_predictor(self) -> Array:
        return self.base + self.shares.sum(1)


def parts_of(predictor: Predictor, weight: float = 1.0) -> Iterator[tuple[float, Predictor]]:
    """The predictors, none a blend, whose weighted links add up to this one's."""
    if not isinstance(predictor, Stack):
        yield weight, predictor
        return
    yield weight, Tables(predictor.base)
    for own, part in zip(predictor.weights, predictor.parts, strict=True):
        yield from parts_of(part, weight * own)


def game_of(subject: Subject, predictor: Predictor | None) -> Game:
    shared = (subject.background, subject.player, len(subject.columns))
    if isinstance(predictor, NeuralNetwork):
        return NetworkGame(predictor.linear_predictor, *shared, predictor)
    return Game(predictor.linear_predictor if predictor else subject.linear_predictor, *shared)


@dataclass(frozen=True)
class Explainer:
    """Each part of a model with its weight and, unless it has an exact method, a sampler."""

    subject: Subject
    parts: list[tuple[float, Predictor | None, Sampler | None]]
    enumerating: bool

    @classmethod
    def of(
        cls,
        subject: Subject,
        rows: float,
        *,
        draws: int = DRAWS,
        exact: bool | None = None,
        seed: int = 0,
    ) -> "Explainer":
        players = len(subject.columns)
        require(draws >= 2, f"samples must be at least 2, not {draws}.")
        found = parts_of(subject.predictor) if subject.predictor else [(1.0, None)]
        parts = [
            (
                weight,
                each,
                None
                if isinstance(each, Additive | Trees)
                else Sampler(game_of(subject, each), draws, seed),
            )
            for weight, each in found
        ]
        samplers = [sampler for *_, sampler in parts if sampler]
        is_few = players <= _MOST_PLAYERS_ENUMERATED
        require(
            is_few or not (exact and samplers),
            f"Exact values of this model need {_MOST_PLAYERS_ENUMERATED} columns or fewer, and it "
            f"has {players}.",
        )
        if exact is None:
            exact = is_few and 2**players * len(subject.background) * rows <= _AFFORDABLE_LINKS
        with single_threaded():
            for sampler in [] if exact else samplers:
                _ = sampler.partner_shares
        return cls(subject, parts, exact or not samplers)

    def of_rows(self, frame: pd.DataFrame) -> Contributions:
        return self.of_values(self.subject.encode(frame))

    def from_prior(self, found: Contributions, prior: Array) -> Contributions:
        """Start from the prior, so that the shares add up to the log likelihood ratio.

        The background's own mean ratio is shared out by the variance of each column's shares.
        """
        with single_threaded():
            spread = (
                replace(self, enumerating=False).of_values(self.subject.background).shares.var(0)
                + 1e-300
            )
        return Contributions(
            prior, found.shares + (found.base - prior) * spread / spread.sum(0), found.errors
        )

    def of_values(self, values: Array) -> Contributions:
        subject = self.subject
        outputs = subject.family.n_outputs
        base = np.zeros(outputs)
        total, variance = np.zeros((2, len(values), len(subject.columns), outputs))
        for weight, predictor, sampler in self.parts:
            shares = np.zeros(total.shape)
            if isinstance(predictor, Additive):
                own = of_additive(predictor, values, subject.background, subject.player, shares)
            elif isinstance(predictor, Trees):
                own = of_trees(predictor, values, subject.player, shares)
            elif sampler:
                own = sampler.game.linear_predictor(subject.background).mean(0)
                if self.enumerating:
                    shares = enumerated(sampler.game, values)
                else:
                    shares, noise = sampler(values)
                    variance += weight**2 * noise[..., :outputs]
            base += weight * own[:outputs]
            total += weight * shares[..., :outputs]
        return Contributions(base, total, None if self.enumerating else np.sqrt(variance))


def _mean_contributions(bag: Subject, of_members: list[Contributions]) -> Contributions:
    """Shapley values are linear in the model, so a bag's are the mean of its members'."""
    n_rows, _, n_outputs = of_members[0].shares.shape
    shares, errors = np.zeros((2, n_rows, len(bag.columns), n_outputs))
    for member, found in zip(bag.members, of_members, strict=True):
        columns = pd.Index(bag.columns).get_indexer(member.columns)
        shares[:, columns] += found.shares / len(of_members)
        # The members share their draws, so their errors may not cancel.
        errors[:, columns] += 0 if found.errors is None else found.errors / len(of_members)
    is_exact = all(found.errors is None for found in of_members)
    base = np.mean([found.base for found in of_members], axis=0)
    return Contributions(base, shares, None if is_exact else errors)


def contributions(
    subject: Subject,
    frame: pd.DataFrame,
    *,
    draws: int = DRAWS,
    exact: bool | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Contributions:
    """Repeated rows are explained once."""
    if subject.members:
        of_members = [
            contributions(member, frame, draws=draws, exact=exact, seed=seed, jobs=jobs)
            for member in subject.members
        ]
        return _mean_contributions(subject, of_members)
    copy, _ = pd.factorize(row_hashes(frame))
    distinct = frame.iloc[np.unique(copy, return_index=True)[1]]
    explainer = Explainer.of(subject, len(distinct), draws=draws, exact=exact, seed=seed)
    size = (
        int(
            np.clip(
                min(len(distinct) / 8, 2**20 / len(subject.player) / subject.family.n_outputs)
                // 128,
                1,
                32,
            )
        )
        * 128
    )
    found = parallel_map(
        explainer.of_rows,
        [distinct.iloc[rows] for rows in blocks(len(distinct), size)],
        jobs=jobs,
        stage="Explaining",
        spread=True,
    )
    errors = [each.errors for each in found if each.errors is not None]
    whole = Contributions(
        found[0].base,
        np.concatenate([each.shares for each in found])[copy],
        np.concatenate(errors)[copy] if errors else None,
    )
    return whole if subject.prior is None else explainer.from_prior(whole, subject.prior)
