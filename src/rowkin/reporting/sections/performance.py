"""How well held-out predictions match the outcomes."""

from collections.abc import Mapping, Sequence

from rowkin.outcome import OutOfFold, pooled
from rowkin.reporting.charts.drawing import line_chart
from rowkin.reporting.charts.scores import calibration_figure
from rowkin.reporting.page import Block, Chart, TextTable
from rowkin.scoring.curves import calibration
from rowkin.tasks import ReportCurve, ReportTable, Task


def performance_blocks(
    task: Task,
    repeats: list[OutOfFold],
    rivals: Mapping[str, Sequence[OutOfFold]],
    threshold: float,
) -> list[Block]:
    """Calibration, and then whatever the task shows of its own."""
    own_blocks = task.report_blocks(repeats, rivals, threshold)
    return [_calibration_chart(task, repeats), *map(_drawn, own_blocks)]


def _calibration_chart(task: Task, repeats: list[OutOfFold]) -> Chart:
    figure = calibration_figure(calibration(task, pooled(repeats)), task.mean_name)
    of_which = " of the likeliest class" if task.family.n_outputs > 1 else ""
    caption = (
        f"Held-out rows in groups of rising prediction{of_which}, with 95% intervals. Dots on the "
        "dashed line mean that predictions can be taken at face value."
    )
    return Chart("Calibration", figure, caption)


def _drawn(block: ReportCurve | ReportTable) -> Block:
    if isinstance(block, ReportTable):
        return TextTable(block.title, block.cells, block.caption)
    figure = line_chart(
        block.lines, block.x_label, block.y_label, diagonal=block.diagonal, mark=block.mark
    )
    return Chart(block.title, figure, block.caption)
