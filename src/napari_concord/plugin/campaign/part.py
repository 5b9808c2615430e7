"""What the parts of the Campaign panel have in common."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QFormLayout, QSpinBox, QVBoxLayout, QWidget

from napari_concord.campaign.status import Status
from napari_concord.model.progress import Progress
from napari_concord.plugin.desk import Desk
from napari_concord.plugin.widgets.job_bar import JobBar
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import tooltip
from napari_concord.study import Study


class Part(QWidget):
    """Fill `form`. What a button achieved, or why it could not, shows beneath it."""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk, self.workspace = desk, desk.workspace
        self.bar = JobBar(desk)
        fields = QWidget()
        self.form = QFormLayout(fields)
        self.form.setContentsMargins(0, 0, 0, 0)
        self.form.setSpacing(4)
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 0, 0, 2)
        layout.addWidget(fields)
        layout.addWidget(self.bar)
        self.bar.job.started.connect(lambda: fields.setEnabled(False))
        self.bar.job.stopped.connect(lambda: fields.setEnabled(True))
        self.workspace.opened.connect(self.forget_message)

    def show_status(self, status: Status) -> None:
        """Follow the study, leaving alone what the user has entered."""

    def forget_message(self) -> None:
        self.bar.say("")

    def run(self, doing: str, work: Callable[[Study, Progress], str]) -> None:
        """Do `work` off the window's thread, and show what it returns."""
        if study := self.workspace.study:
            self.bar.run(doing, lambda progress: work(study, progress), self._on_done)

    def change(self, doing: str, work: Callable[[Study], str]) -> None:
        """As `run`, for work that reports no progress. Cancelling undoes it."""

        def whole(study: Study, progress: Progress) -> str:
            with study.transaction():
                outcome = work(study)
                progress(1, 1)
            return outcome

        self.run(doing, whole)

    def _on_done(self, outcome: str) -> None:
        self.workspace.refresh(readings=True)
        self.bar.say(outcome)


def spin(most: int, value: int = 0, suffix: str = "", tip: str = "") -> QSpinBox:
    box = QSpinBox(maximum=most, suffix=suffix, toolTip=tooltip(tip))
    box.setValue(value)
    return box


def combo(tip: str = "") -> QComboBox:
    """One that a long name cannot widen."""
    box = QComboBox(toolTip=tooltip(tip), minimumContentsLength=8)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.view().setTextElideMode(Qt.TextElideMode.ElideMiddle)
    return box


def offer(box: QComboBox, choices: list[tuple[str, object]]) -> None:
    """Set the (text, data) choices. The chosen one stays if it is among them."""
    if choices != [(box.itemText(n), box.itemData(n)) for n in range(box.count())]:
        chosen = box.currentData()
        box.clear()
        for text, data in choices:
            box.addItem(text, data)
        box.setCurrentIndex(max(box.findData(chosen), 0))


def fit_rows(table: FrameTable, most: int) -> None:
    """Give a table the height of its rows, and a scroll bar beyond `most`."""
    rows = min(max(len(table.frame), 2), most)
    height = rows * table.verticalHeader().defaultSectionSize()
    around = table.horizontalHeader().sizeHint() + table.horizontalScrollBar().sizeHint()
    table.setFixedHeight(height + around.height() + 4)
