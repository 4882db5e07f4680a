"""Which columns of a file of claims say what."""

from msgspec import field

from rowkin.records import Record


class ClaimLayout(Record, frozen=True, kw_only=True):
    """A model file keeps this, so that a later year's claims are read as the first were.

    Attributes
    ----------
    keys
        The columns of both tables that together name a policy.
    time, claim_time
        The policies' column of periods, and the claims' own if it has another name.
    claim_id
        The column whose rows, within a policy and a peril, are payments of one claim.
    priced_as
        For each value of the `peril` column, the name of the tariff that prices it.
    """

    keys: tuple[str, ...]
    amount: str
    peril: str | None = None
    time: str | None = None
    claim_time: str | None = None
    claim_id: str | None = None
    priced_as: dict[str, str] = field(default_factory=dict)
