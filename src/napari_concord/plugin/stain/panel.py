"""The Stain panel, which opens from the bar under the tissue, and its keys."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import (
    QCheckBox,
    QFrame,
    QGridLayout,
    QLabel,
    QRadioButton,
    QScrollArea,
    QSlider,
    QWidget,
)

from napari_concord.model.entities import CellClass
from napari_concord.plugin.canvas.modes import Action
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.view_bar import ViewBar
from napari_concord.plugin.stain.channel_rows import ChannelRows
from napari_concord.plugin.stain.controls import LookControls
from napari_concord.plugin.stain.plane_choice import PlaneChoice
from napari_concord.plugin.widgets.text import (
    button,
    caption,
    clear_layout,
    label,
    ring,
    row,
    stack_in,
    tooltip,
)
from napari_concord.slides.looks import Stain

_WIDTH_PX = 290
_CHANNELS_PX, _CLASSES_PX = 170, 75  # high; any more scroll
_CLASS_NAME_PX = 85
_STEPS = 100  # to either side of the middle
_MOST_KEYS = 9


class _Scale(NamedTuple):
    """Between a slider, from -1 to 1, and a field of the look."""

    value: Callable[[float], float]
    position: Callable[[float], float]
    text: str


_RATIO = _Scale(lambda at: 4**at, lambda value: math.log(value, 4), "{:.2f}")
_SCALES = {
    "brightness": _Scale(lambda at: at / 2, lambda value: value * 2, "{:+.0%}"),
    "contrast": _RATIO,
    "gamma": _RATIO,
}


class StainPanel(QWidget):
    """It follows the window only while it is open, so that a change of patch costs nothing."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self.controls = LookControls(context)
        self.class_boxes: dict[int, QCheckBox] = {}
        self._context, self._raters = context, context.canvas.raters
        self._classes: list[CellClass] = []
        self._keyed = 0  # how many channels have a key
        self._build()
        self._bar = ViewBar.of(context)
        self.opener = self._bar.add_popup("Stain", self)
        next_stain = self.controls.next_stain
        self._bar.add_keys(
            Action("view.stain", "Hematoxylin, DAB or all", ("Shift+D",), next_stain)
        )
        context.canvas.tissue.look_changed.connect(self._follow)
        self._raters.hidden_changed.connect(self._follow)
        context.workspace.patch_shown.connect(self._follow)
        self._follow()

    @classmethod
    def of(cls, context: WindowContext) -> "StainPanel":
        """The window's own, made on first use."""
        return ViewBar.of(context).findChild(cls) or cls(context)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show:
            self._refresh()
            self._fit_popup()
        return super().event(event)

    def _build(self) -> None:
        self.stains = {each: QRadioButton(each.value) for each in Stain}
        for stain, choice in self.stains.items():
            choice.clicked.connect(partial(self._on_stain, stain))
        self._stain_row = row(*self.stains.values())
        self._stain_row.setToolTip(tooltip("One stain alone, by colour deconvolution."))
        self.sliders: dict[str, QSlider] = {}
        self._values: dict[str, QLabel] = {}
        tone = QWidget()
        grid = QGridLayout(tone)
        grid.setContentsMargins(0, 0, 0, 0)
        for line, name in enumerate(_SCALES):
            slider = self.sliders[name] = QSlider(Qt.Orientation.Horizontal)
            slider.setRange(-_STEPS, _STEPS)
            slider.valueChanged.connect(partial(self._on_slid, name))
            value = self._values[name] = QLabel()
            value.setFixedWidth(self.fontMetrics().horizontalAdvance("+50%") + 8)
            for column, widget in enumerate((QLabel(name.capitalize()), slider, value)):
                grid.addWidget(widget, line, column)
        self.channels, self.plane = ChannelRows(self.controls), PlaneChoice(self._context)
        self._channel_area = _scrolling(self.channels)
        self._class_holder = QWidget()
        self._class_grid = QGridLayout(self._class_holder)
        self._class_grid.setContentsMargins(0, 0, 0, 0)
        self._class_grid.setVerticalSpacing(2)
        self._class_area = _scrolling(self._class_holder)
        self.auto = button("Auto", self.controls.fit, "Fit each channel to what is in view.")
        self.reset = button("Reset", self.controls.reset, "Show the picture as it is stored.")
        stack_in(
            *(self, self.plane, self._stain_row, self._channel_area, tone),
            *(label("Classes shown", bold=True), self._class_area, row(self.auto, self.reset)),
        )
        self.setFixedWidth(_WIDTH_PX)

    def _follow(self) -> None:
        look, listed = self.controls.look, self.controls.listed
        toned = (look.brightness, look.contrast, look.gamma) != (0, 1, 1)
        alone = look.stain != Stain.ALL and self.controls.has_stains
        title = f"Stain: {look.stain}" if alone else "Stain"
        changed = toned or bool(self._raters.hidden_classes)
        if (text := f"{title}{' •' * changed} ▴") != self.opener.text():
            self.opener.setText(text)
        for position in range(self._keyed, min(len(listed), _MOST_KEYS)):
            self._keyed = number = position + 1
            switch = partial(self.controls.switch_channel, position)
            about = f"view.channel {number}", f"Channel {number}, on or off"
            self._bar.add_keys(Action(*about, (f"Alt+{number}",), switch))
        if self.isVisible():
            self._refresh()

    def _refresh(self) -> None:
        look, has_channels = self.controls.look, bool(self.controls.listed)
        self._stain_row.setVisible(self.controls.has_stains)
        self.stains[look.stain].setChecked(True)
        for name, scale in _SCALES.items():
            slider, value = self.sliders[name], getattr(look, name)
            slider.blockSignals(True)
            slider.setValue(round(scale.position(value) * _STEPS))
            slider.blockSignals(False)
            self._values[name].setText(scale.text.format(value))
        self.plane.refresh()
        self.channels.refresh()
        self._channel_area.setVisible(has_channels)
        self.auto.setVisible(has_channels)
        self._refresh_classes()

    def _refresh_classes(self) -> None:
        classes = self._context.workspace.classes
        if classes != self._classes:
            self._classes, self.class_boxes = classes, {}
            clear_layout(self._class_grid)
            for position, each in enumerate(classes):
                cut = Qt.TextElideMode.ElideMiddle
                name = self.fontMetrics().elidedText(each.name, cut, _CLASS_NAME_PX)
                box = self.class_boxes[each.id] = QCheckBox(caption(name))
                box.setToolTip(tooltip(each.name))
                box.setIcon(ring(each.colour))
                box.clicked.connect(partial(self._on_class, each.id))
                self._class_grid.addWidget(box, *divmod(position, 2))
                box.show()
        for class_id, box in self.class_boxes.items():
            box.setChecked(class_id not in self._raters.hidden_classes)

    def _fit_popup(self) -> None:
        """It was placed before its rows were known, and keeps its lower edge."""
        for area, content, most_px in (
            (self._channel_area, self.channels, _CHANNELS_PX),
            (self._class_area, self._class_holder, _CLASSES_PX),
        ):
            area.setFixedHeight(min(content.sizeHint().height() + 2, most_px))
        popup = self.window()
        bottom = popup.geometry().bottom()
        for layout in filter(None, (self.layout(), popup.layout())):
            layout.activate()
        popup.adjustSize()
        popup.move(popup.x(), bottom - popup.height())

    def _on_stain(self, stain: Stain, *_: object) -> None:
        self.controls.change(stain=stain)

    def _on_class(self, class_id: int, *_: object) -> None:
        self._raters.switch_class(class_id)

    def _on_slid(self, name: str, position: int) -> None:
        self.controls.change(**{name: _SCALES[name].value(position / _STEPS)})


def _scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(content)
    return area
