"""A switch and a contrast slider for each channel."""

from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QCheckBox, QGridLayout, QWidget
from superqt import QRangeSlider

from napari_concord.plugin.stain.controls import LookControls
from napari_concord.plugin.widgets.fields import ignore_wheel
from napari_concord.plugin.widgets.text import caption, clear_layout, tooltip
from napari_concord.slides.channels import HEADROOM, Channel

_STEPS = 100  # up to the white level
_POWER = 3  # the steps grow, since most signals are dim
_NAME_PX = 75


class ChannelRows(QWidget):
    """They show no numbers, which would tell the bit depth of the scanner."""

    def __init__(self, controls: LookControls) -> None:
        super().__init__()
        self.switches: list[QCheckBox] = []
        self.sliders: list[QRangeSlider] = []
        self._controls = controls
        self._channels: list[Channel] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 4, 0)
        self._grid.setVerticalSpacing(2)
        self._grid.setColumnStretch(1, 1)

    def refresh(self) -> None:
        channels = [channel for channel, _ in self._controls.listed]
        if channels != self._channels:
            self._channels, self.switches, self.sliders = channels, [], []
            clear_layout(self._grid)
            for position, channel in enumerate(channels):
                self._add_row(position, channel)
        for position, (switch, slider) in enumerate(zip(self.switches, self.sliders, strict=True)):
            on, *limits = self._controls.channel(position)
            switch.setChecked(on)
            low, high = (round(max(each, 0) ** (1 / _POWER) * _STEPS) for each in limits)
            slider.blockSignals(True)
            slider.setValue((low, max(high, low + 1)))
            slider.blockSignals(False)

    def _add_row(self, position: int, channel: Channel) -> None:
        name = self.fontMetrics().elidedText(channel.name, Qt.TextElideMode.ElideMiddle, _NAME_PX)
        switch = QCheckBox(caption(name), toolTip=tooltip(channel.name))
        swatch = QPixmap(12, 12)
        swatch.fill(QColor(channel.colour))
        switch.setIcon(QIcon(swatch))
        switch.clicked.connect(
            lambda: self._controls.change_channel(position, on=switch.isChecked())
        )
        slider = QRangeSlider(Qt.Orientation.Horizontal)
        slider.setRange(0, round(HEADROOM ** (1 / _POWER) * _STEPS))
        slider.setToolTip(tooltip("Black up to the left handle, and brightest from the right one."))
        slider.valueChanged.connect(partial(self._on_slid, position))
        ignore_wheel(slider)  # the wheel scrolls the list
        self._grid.addWidget(switch, position, 0)
        self._grid.addWidget(slider, position, 1)
        switch.show()
        slider.show()
        self.switches.append(switch)
        self.sliders.append(slider)

    def _on_slid(self, position: int, steps: tuple[int, int]) -> None:
        low, high = ((each / _STEPS) ** _POWER for each in steps)
        self._controls.change_channel(position, low=low, high=high)
