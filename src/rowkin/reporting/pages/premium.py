"""The report of `premium`."""

from rowkin.api.premium import Premium
from rowkin.reporting.page import Page, Section
from rowkin.reporting.sections.tariff import drawn_tariff, tariff_sections
from rowkin.reporting.wording import format_estimate


def page(premium: Premium) -> Page:
    loading = format_estimate(premium.loading)
    verdict = [
        f"The premiums add up to the actual amounts, {premium.total:,.0f}.",
        f"Claims were capped at {premium.cap:,.6g}. The loading for what lies above is {loading}, "
        f"and the final balancing factor is {premium.balance:.4f}.",
        "No rows were held out. Run fit on the counts for a score of the frequency tables.",
    ]
    sections = [
        *tariff_sections(premium.tariff),
        Section("Frequency", drawn_tariff(premium.frequency), folded=True),
        Section("Capped severity", drawn_tariff(premium.severity), folded=True),
    ]
    return Page(
        title="A pure premium", verdict=verdict, findings=premium.findings, sections=sections
    )
