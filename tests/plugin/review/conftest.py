import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractButton, QComboBox, QLabel, QListWidget, QTableView

from napari_concord.plugin import launch


@pytest.fixture
def review(context, hand):
    """Opens a study for its lead, and gives the Review dock once every figure is in."""

    def open_(location, anchor=None):
        launch.open_window(location, anchor=anchor, viewer=context.viewer)
        hand.settle()
        return launch.find_dock(context, "Review").widget()

    return open_


@pytest.fixture
def use(hand):
    return Use(hand)


class Use:
    """Works a dock's widgets by their visible text."""

    def __init__(self, hand):
        self._hand = hand

    def tab(self, dock, title):
        bar = dock.tabs.tabBar()
        position = [bar.tabText(at) for at in range(bar.count())].index(title)
        self._hand.press(bar, bar.tabRect(position).center())
        assert dock.tabs.currentIndex() == position
        self._hand.settle()

    def row(self, table, text):
        model = table.model()
        cells = (model.index(r, c) for r in range(model.rowCount()) for c in (0, 1))
        index = next(cell for cell in cells if cell.data() == text)
        table.scrollTo(index)
        self._hand.press(table.viewport(), table.visualRect(index).center())
        self._hand.settle()

    def choose(self, box, text):
        position = box.findText(text)
        assert position >= 0
        box.setCurrentIndex(position)
        box.activated.emit(position)
        self._hand.settle()

    @staticmethod
    def cells(table):
        """Each row's texts by heading, in the order shown."""
        model = table.model()
        columns = range(model.columnCount())
        headings = [model.headerData(c, Qt.Orientation.Horizontal) for c in columns]
        return [
            {headings[c].replace("\n", " "): model.index(r, c).data() for c in columns}
            for r in range(model.rowCount())
        ]

    @staticmethod
    def words(widget):
        """All the text in a widget, tooltips and closed lists included."""
        texts = []
        for each in widget.findChildren(QLabel) + widget.findChildren(QAbstractButton):
            texts += [each.text(), each.toolTip()]
        for box in widget.findChildren(QListWidget):
            texts += [box.item(at).toolTip() for at in range(box.count())]
        for box in widget.findChildren(QComboBox):
            texts += [box.itemText(at) for at in range(box.count())]
        for model in (table.model() for table in widget.findChildren(QTableView)):
            rows, columns = range(model.rowCount()), range(model.columnCount())
            roles = Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole
            texts += [model.index(r, c).data(x) for r in rows for c in columns for x in roles]
        return "\n".join(str(text) for text in texts if text)
