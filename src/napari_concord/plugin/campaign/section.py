"""What the sections of the Campaign panel have in common."""

from collections.abc import Callable

from qtpy.QtWidgets import QComboBox, QSpinBox, QVBoxLayout, QWidget

from napari_concord.api.study import Study
from napari_concord.campaign.status import CampaignStatus
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.widgets.fields import (
    form_layout,
    ignore_wheel,
    narrow_combo,
    rater_items,
)
from napari_concord.plugin.widgets.reveal import reveal
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import tooltip

_WIDEST_COLUMN_PX = 120


class CampaignSection(QWidget):
    """Fill `form`. What a button achieved, or why it could not, shows beneath it."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self.context, self.workspace = context, context.workspace
        self.bar = JobBar(context)
        fields = QWidget()
        self.form = form_layout(fields)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 0, 0, 2)
        layout.addWidget(fields)
        layout.addWidget(self.bar)
        self.bar.job.started.connect(lambda: fields.setEnabled(False))
        self.bar.job.stopped.connect(lambda: fields.setEnabled(True))
        self.bar.job.started.connect(lambda: reveal(self.bar))
        self.bar.job.stopped.connect(lambda: reveal(self.bar))
        self.workspace.opened.connect(self.forget_message)

    def show_status(self, status: CampaignStatus) -> None:
        """Follow the study, leaving alone what the user has entered."""

    def raters(self) -> list[tuple[str, object]]:
        """(name as shown, true name), for a list to choose from."""
        return [(shown, self.workspace.raters[n].name) for shown, n in rater_items(self.workspace)]

    def forget_message(self) -> None:
        self.bar.say("")

    def run(self, doing: str, work: Callable[[Study], str]) -> None:
        """Take an action off the window's thread, and show what `work` says of it."""
        if self.workspace.study:
            study = self.workspace.actions
            self.bar.run(doing, lambda _: work(study), self._on_done)

    def _on_done(self, outcome: str) -> None:
        self.workspace.refresh(readings=True)
        self.bar.say(outcome)


def spin(most: int, value: int = 0, suffix: str = "", tip: str = "") -> QSpinBox:
    box = QSpinBox(maximum=most, suffix=suffix, toolTip=tooltip(tip))
    box.setValue(value)
    ignore_wheel(box)
    return box


def combo(tip: str = "") -> QComboBox:
    box = narrow_combo(tip)
    ignore_wheel(box)
    return box


def fit(table: FrameTable, most_rows: int, widest_px: int = _WIDEST_COLUMN_PX) -> None:
    """Give a table the height of its rows, and its columns no more width than they need."""
    header, metrics = table.horizontalHeader(), table.fontMetrics()
    needs_px = [
        max(table.sizeHintForColumn(column), metrics.horizontalAdvance(name)) + 12
        for column, name in enumerate(table.frame.columns)
    ]
    if needs_px != table.property("needs_px"):  # otherwise the user's own widths stand
        table.setProperty("needs_px", needs_px)
        for column, need_px in enumerate(needs_px):
            table.setColumnWidth(column, min(need_px, widest_px))
    rows = min(max(len(table.frame), 2), most_rows)
    around = header.sizeHint() + table.horizontalScrollBar().sizeHint()
    table.setFixedHeight(rows * table.verticalHeader().defaultSectionSize() + around.height() + 4)
