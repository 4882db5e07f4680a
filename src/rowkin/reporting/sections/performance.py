"""How well held-out predictions match the outcomes."""

from collections.abc import Mapping, Sequence

from rowkin.outcome import OutOfFold, pooled
from rowkin.reporting.charts.drawing import line_chart
from rowkin.reporting.charts.scores import calibration_figure
from rowkin.reporting.charts.survival import risk_group_figure
from rowkin.reporting.grids import text_table
from rowkin.reporting.page import Block, Chart
from rowkin.scoring.curves import calibration
from rowkin.tasks import ReportTable, Task
from rowkin.tasks.reports import ReportBlock, ReportCalibration, RiskGroupCurves


def performance_blocks(
    task: Task,
    repeats: list[OutOfFold],
    rivals: Mapping[str, Sequence[OutOfFold]],
    threshold: float,
) -> list[Block]:
    """Calibration, and then whatever the task shows of its own."""
    own_blocks = task.report_blocks(repeats, rivals, threshold)
    table = calibration(task, pooled(repeats))
    usual = ReportCalibration(title="Calibration", table=table, unit=task.mean_name)
    of_which = " of the likeliest class" if task.family.n_outputs > 1 else ""
    return [_calibration_chart(usual, of_which), *map(drawn, own_blocks)]


def _calibration_chart(block: ReportCalibration, of_which: str = "") -> Chart:
    caption = (
        f"Held-out rows in groups of rising prediction{of_which}, with 95% intervals. Dots on the "
        "dashed line mean that predictions can be taken at face value."
    )
    return Chart(block.title, calibration_figure(block.table, block.unit), caption)


def drawn(block: ReportBlock) -> Block:
    if isinstance(block, ReportTable):
        return text_table(block.title, block.cells, block.caption)
    if isinstance(block, ReportCalibration):
        return _calibration_chart(block)
    if isinstance(block, RiskGroupCurves):
        return Chart(block.title, risk_group_figure(block), block.caption)
    figure = line_chart(
        block.lines, block.x_label, block.y_label, diagonal=block.diagonal, mark=block.mark
    )
    return Chart(block.title, figure, block.caption)
