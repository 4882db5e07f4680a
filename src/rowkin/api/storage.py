"""What a model file holds that its owner should know of, and what it does not."""

from collections.abc import Mapping

from rowkin.errors import listing
from rowkin.findings import Finding
from rowkin.models.base import Capabilities
from rowkin.persistence.saved import SavedModel


def storage_findings(compared: Mapping[str, Capabilities], model: SavedModel) -> list[Finding]:
    findings = []
    if outside := [name for name, capabilities in compared.items() if not capabilities.is_saved]:
        message = (
            f"{listing(outside)} was compared, but is neither saved nor chosen: a model file "
            "holds no outside code."
        )
        findings.append(Finding("not_saved", message, "medium"))

    holders = []
    if model.baseline.encoder.donors:
        holders.append("the imputer")
    if model.network:
        holders.append("the network")
    holders += [name for name, capabilities in compared.items() if capabilities.holds_rows]
    if holders:
        message = (
            f"The model file holds training rows, for {' and '.join(holders)}. Guard it as you "
            "would the data."
        )
        findings.append(Finding("holds_rows", message, "high"))
    return findings
