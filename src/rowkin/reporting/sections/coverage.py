"""How often the intervals or sets of single predictions held what happened."""

from rowkin.conformal.coverage import Coverage
from rowkin.reporting.grids import text_table
from rowkin.reporting.page import Block
from rowkin.reporting.wording import format_number
from rowkin.spelling import option
from rowkin.stats.intervals import Estimate


def coverage_sentences(coverage: Coverage | None) -> list[str]:
    if coverage is None:
        return []
    size = format_number(coverage.size)
    sized = f"hold {size} classes" if coverage.of_sets else f"are {size} wide"
    return [
        f"Its {coverage.noun} covered {_percent(coverage.covered)} of these rows, and {sized} on "
        "average."
    ]


def coverage_blocks(coverage: Coverage | None) -> list[Block]:
    if coverage is None:
        return []
    by = "the highest probability" if coverage.of_sets else "the prediction"
    size = "mean classes" if coverage.of_sets else "mean width"
    table = coverage.table.assign(covered=coverage.table["covered"].map(_percent))
    table = table.rename(columns={"size": size}).reset_index(names=f"by {by}")
    caption = (
        f"The share of rows whose outcome lay within what predict gives with "
        f"{option('interval', coverage.level)}, with 95% intervals. Classes, counts and amounts "
        "that are often zero may be covered more often than is asked."
    )
    return [text_table(f"Coverage of the {coverage.noun}", table, caption)]


def _percent(share: Estimate) -> str:
    return f"{share:.1%}"
