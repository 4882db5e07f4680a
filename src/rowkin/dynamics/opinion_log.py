"""Logs of interactions and actions, in the form that the opinion model takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import svds

from rowkin.data.events import Clock, by_step, counts_in, ids_in, named, times_in
from rowkin.data.files import Table
from rowkin.data.graphs import number_ids
from rowkin.errors import DataError, require
from rowkin.records import Array

_MOST_STATES = 20_000_000
_FEWEST_EVENTS = 10


@dataclass(frozen=True)
class OpinionLog:
    """`pairs` has each interaction's step, source and target; `acts` each action's step, actor
    and kind. Both have a count."""

    table: Table
    moving: str
    clock: Clock
    ids: pd.Index
    kinds: pd.Index
    pairs: pd.DataFrame
    acts: pd.DataFrame

    @classmethod
    def of(
        cls, table: Table, actions: Table | None, influenced: str | None, steps: int | None
    ) -> "OpinionLog":
        ends = [
            named(table, "interactions", *names) for names in (("source", "from"), ("target", "to"))
        ]
        moving = ends[1] if influenced is None else table.column(influenced, "--influenced")
        require(moving in ends, f"--influenced must be {ends[0]!r} or {ends[1]!r}.")
        names = [ids_in(table, name) for name in (ends if moving == ends[1] else ends[::-1])]
        times, kinds = [times_in(table, "interactions")], pd.Index([], dtype="str")
        if actions is not None:
            names.append(ids_in(actions, named(actions, "actions", "actor", "user")))
            times.append(times_in(actions, "actions"))
        clock, (codes, ids) = Clock.of(times, steps), number_ids(pd.concat(names))
        source, target, actor = np.split(codes, [len(table), 2 * len(table)])
        pairs = pd.DataFrame(
            {
                "step": clock.steps(times[0][0]),
                "source": source,
                "target": target,
                "count": counts_in(table) * (source != target),
            }
        )
        if np.count_nonzero(pairs["count"]) < _FEWEST_EVENTS or len(ids) < 3:
            raise DataError(
                f"Learning needs at least {_FEWEST_EVENTS} interactions among three actors or more."
            )
        require(
            len(ids) * len(clock) <= _MOST_STATES,
            f"Actors times steps may be at most {_MOST_STATES:,}. Ask for fewer with --steps.",
        )
        acts = pd.DataFrame({"step": 0, "actor": 0, "kind": 0, "count": 0.0}, range(0))
        if actions is not None:
            kind, kinds = number_ids(ids_in(actions, named(actions, "actions", "action")))
            acts = (
                pd.DataFrame(
                    {
                        "step": clock.steps(times[1][0]),
                        "actor": actor,
                        "kind": kind,
                        "count": counts_in(actions),
                    }
                )
                .groupby(["step", "actor", "kind"], as_index=False)
                .sum()
            )
            if len(kinds) < 3:
                raise DataError(
                    "Actions place actors only if there are at least three kinds. Leave them out."
                )
        return cls(table, moving, clock, ids, kinds, pairs, acts)

    def observed(self, scored: Array) -> dict[str, Array]:
        """Only the `scored` interactions count towards the likelihood. All move opinions."""
        pairs, acts, steps, size = self.pairs, self.acts, len(self.clock), len(self.ids)
        weight = pairs["count"].to_numpy() * scored
        arrays = by_step(
            pairs["step"].to_numpy(),
            steps,
            *(pairs[name].to_numpy() for name in ("source", "target", "count")),
            weight,
        )
        found = dict(zip(("source", "target", "count", "scored"), arrays, strict=True))
        fixed = {
            name: _activity(np.bincount(pairs[end], weight, size))
            for name, end in (("sending", "source"), ("receiving", "target"))
        }
        if len(self.kinds):
            found |= zip(
                ("actor", "kind", "times"),
                by_step(
                    acts["step"].to_numpy(),
                    steps,
                    *(acts[name].to_numpy() for name in ("actor", "kind", "count")),
                ),
                strict=True,
            )
            found["acted"] = (
                np.bincount(acts["step"] * size + acts["actor"], acts["count"], steps * size)
                .reshape(steps, size)
                .astype(np.float32)
            )
            fixed["popularity"] = _activity(
                np.bincount(acts["kind"], acts["count"], len(self.kinds))
            )
        return found | {name: np.tile(each, (steps, 1)) for name, each in fixed.items()}

    def first_guess(self, random: np.random.Generator) -> tuple[Array, Array]:
        """Opinions at every step and the actions' positions, by correspondence analysis.

        With no actions they are random, so that restarts which agree mean something.
        """
        steps, size, acts = len(self.clock), len(self.ids), self.acts
        if not len(self.kinds):
            return np.tile(random.uniform(-0.3, 0.3, size), (steps, 1)), np.zeros(0)
        counts: Any = sparse.csr_array(
            (acts["count"], (acts["step"] * size + acts["actor"], acts["kind"])),
            (steps * size, len(self.kinds)),
        )
        own = sparse.csr_array(
            (acts["count"] / steps / 2, (acts["actor"], acts["kind"])), (size, len(self.kinds))
        )
        both = sparse.vstack([counts, own * steps])
        rows, columns = (np.maximum(both.sum(axis), 1e-9) ** -0.5 for axis in (1, 0))
        axis = (
            svds(
                both.multiply(rows[:, None]).multiply(columns),
                2,
                v0=np.linspace(1, 2, min(both.shape)),
            )[2][0]
            * columns
        )
        positions = np.linspace(-0.95, 0.95, len(axis))[axis.argsort().argsort()] + random.normal(
            0, 0.05, len(axis)
        )
        total, mass = (
            (counts @ each).reshape(steps, size) + own @ each
            for each in (positions, np.ones(len(axis)))
        )
        return total / np.maximum(mass, 1e-9), positions


def _activity(totals: Array) -> Array:
    """How busy each one is by nature: its total, if those vary more than opinions explain."""
    is_uneven = np.quantile(totals, 0.95) > 4 * (np.median(totals) + 1) or totals.max() > 10 * (
        np.median(totals) + 1
    )
    return ((totals + 1) / (totals + 1).mean() if is_uneven else np.ones(len(totals))).astype(
        np.float32
    )
