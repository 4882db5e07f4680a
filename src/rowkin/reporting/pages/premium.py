"""The report of `premium`."""

from dataclasses import replace

from rowkin.api.premium import Premium
from rowkin.reporting.charts.tariff import tariff_sections
from rowkin.reporting.page import Page
from rowkin.reporting.wording import figure


def page(premium: Premium) -> Page:
    verdict = [
        f"The premiums add up to the actual amounts, {premium.total:,.0f}.",
        f"Claims were capped at {premium.cap:,.6g}. The loading for what lies above is "
        f"{figure(premium.loading)}, and the final balancing factor is {premium.balance:.4f}.",
        "No rows were held out. Run fit on the counts for a score of the frequency tables.",
    ]
    parts = {"Frequency": premium.frequency, "Capped severity": premium.severity}
    sections = tariff_sections(premium.tariff, 40)
    sections += [
        replace(tariff_sections(part, 40)[0], title=name, folded=True)
        for name, part in parts.items()
    ]
    return Page("A pure premium", verdict, premium.findings, sections)
