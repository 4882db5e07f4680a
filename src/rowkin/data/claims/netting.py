"""From payments and recoveries to claims."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rowkin.records import Array

# A payment that is recovered in full may leave this share of itself behind, by rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True, kw_only=True)
class Claims:
    """Each claim's `policy`, as a number; its `peril`, among `perils`; and its `amount`.

    An amount is above zero, after the recoveries of its own policy. Recoveries that exceed their
    policy's claims are shared by the whole peril, and leave `net_share` of its amounts.
    """

    policy: Array
    peril: Array
    amount: Array
    perils: tuple[str, ...]
    net_share: Array

    def __len__(self) -> int:
        return len(self.amount)

    @property
    def net_amount(self) -> Array:
        return self.amount * self.net_share[self.peril]

    @property
    def counts(self) -> pd.Series:
        """The number of each peril's claims."""
        return pd.Series(np.bincount(self.peril, minlength=len(self.perils)), self.perils)

    def of_peril(self, name: str) -> Claims:
        index = self.perils.index(name)
        own = self.take(self.peril == index)
        share = self.net_share[[index]]
        return replace(own, peril=np.zeros_like(own.peril), perils=(name,), net_share=share)

    def of_policies(self, rows: Array) -> Claims:
        """The claims of the policies of some numbers, each of which becomes its index there."""
        position = pd.Index(rows).get_indexer(self.policy)
        return replace(self, policy=position).take(position >= 0)

    def by_policy(self, values: Array | None, n_policies: int) -> pd.DataFrame:
        """A column for each peril, of each policy's total of the claims' values, or their count."""
        shape = (n_policies, len(self.perils))
        cell = self.policy * len(self.perils) + self.peril
        totals = np.bincount(cell, values, np.prod(shape)).reshape(shape)
        return pd.DataFrame(totals, columns=list(self.perils))

    def take(self, rows: Array) -> Claims:
        return replace(
            self, policy=self.policy[rows], peril=self.peril[rows], amount=self.amount[rows]
        )


def netted(payments: pd.DataFrame, perils: tuple[str, ...]) -> Claims:
    """Sum each claim's payments, and take any that ends below zero off its policy's others.

    `payments` has the columns `policy`, `peril`, `claim` and `amount`.

    >>> payments = {"policy": [0, 0, 1], "peril": 0, "claim": [1, 2, 3], "amount": [90, -30, -15]}
    >>> claims = netted(pd.DataFrame(payments), ("fire",))
    >>> claims.amount, claims.net_amount
    (array([60.]), array([45.]))
    """
    sized = payments.assign(size=payments["amount"].abs())
    claims = sized.groupby(["policy", "peril", "claim"], as_index=False).sum()
    claims["paid"] = claims["amount"].clip(lower=0)
    totals = claims.groupby(["policy", "peril"])[["amount", "paid"]].transform("sum")
    amount = (claims["paid"] * (totals["amount"] / totals["paid"])).to_numpy(float)
    is_claim = (claims["paid"] > 0).to_numpy() & (amount > _ROUNDING * claims["size"].to_numpy())
    peril = claims["peril"].to_numpy()
    net = np.bincount(peril, claims["amount"], len(perils))
    gross = np.bincount(peril[is_claim], amount[is_claim], len(perils))
    share = np.divide(net, gross, out=np.ones(len(perils)), where=gross > 0).clip(0, 1)
    return Claims(
        policy=claims["policy"].to_numpy()[is_claim],
        peril=peril[is_claim],
        amount=amount[is_claim],
        perils=perils,
        net_share=np.where(share > 1 - _ROUNDING, 1, share),
    )
