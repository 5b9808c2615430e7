"""The counted area, each index with its interval, and the progress towards the target."""

import math

from qtpy.QtWidgets import QLabel, QProgressBar, QWidget

from napari_concord.agreement.measures import Estimate, density_of, estimate, number_text, reaches
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.counting.live_counts import LiveCounts
from napari_concord.plugin.widgets.text import line_label, stack_in, tooltip

_SAMPLING = "The interval describes sampling alone, not how raters differ."
_ROUNDED = "Areas here are from a rounded pixel size. The study's lead gets the exact figures."


class CountLines(QWidget):
    """Its height never changes on a click, so the buttons below stay under the cursor."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._workspace, self._live = context.workspace, LiveCounts.of(context)
        self.area = line_label(bold=False)
        self.indices: list[tuple[QLabel, QLabel]] = []  # a value, and what qualifies it
        self.target = QProgressBar()
        self.target.setMaximumHeight(self.fontMetrics().height() + 4)
        self._layout = stack_in(self, self.target, self.area)
        self._layout.setSpacing(2)
        self._live.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        workspace, live = self._workspace, self._live
        summary, target = live.summary(), workspace.settings.target_cells
        editing = workspace.editor is not None
        self._make_lines(len(summary.indices) * editing)
        for (value, detail), each in zip(self.indices, summary.indices, strict=False):
            rounded = live.is_rounded and each.defined and each.index.per_mm2 is not None
            _write(value, f"{each.index.name}: {'≈ ' * rounded}{each.text}")
            _write(detail, _detail(each))
            for line in (value, detail):
                line.setToolTip(tooltip(_explained(each, rounded)))
        self.target.setVisible(bool(target and editing))
        if target:
            done = summary.towards_target
            self.target.setRange(0, target)
            self.target.setValue(min(done, target))
            self.target.setFormat(f"{done:,} of {target:,} cells{' ✓' * (done >= target)}")
        self.area.setVisible(bool(workspace.area and workspace.area.regions))
        outside = f" · {len(live.outside):,} not counted" * bool(len(live.outside))
        _write(self.area, f"Area: {_area_text(live)}{outside}")

    def _make_lines(self, count: int) -> None:
        while len(self.indices) > count:
            for line in self.indices.pop():
                line.hide()
                line.deleteLater()
        while len(self.indices) < count:
            self.indices.append((line_label(), line_label(bold=False)))
            for line in self.indices[-1]:
                self._layout.insertWidget(self._layout.indexOf(self.target), line)


def show_class_count(line: QLabel, live: LiveCounts, class_id: int, name: str) -> None:
    """A class's count and density, with the density's interval as the tooltip."""
    count = live.counts[class_id]
    density = estimate(density_of(name), {name: count}, live.area_mm2)
    per_mm2 = f"{'≈' * live.is_rounded}{number_text(density.index, density.value)}/mm²"
    _write(line, f"{count:,}  ·  {per_mm2}" if count and density.defined else f"{count:,}")
    line.setToolTip(tooltip(_explained(density, live.is_rounded)))


def _write(line: QLabel, text: str) -> None:
    if line.text() != text:
        line.setText(text)


def _area_text(live: LiveCounts) -> str:
    if math.isnan(live.area_mm2):
        return "unknown"
    figure = f"{live.area_mm2:,.0f}" if live.area_mm2 >= 100 else f"{live.area_mm2:.3g}"
    return f"{'≈ ' * live.is_rounded}{figure} mm²"


def _detail(found: Estimate) -> str:
    if not found.defined:
        return "No cells yet to divide by" if found.index.denominator else "No area to divide by"
    parts = [f"95% CI {found.interval_text}"] * bool(found.interval_text)
    if (cut_off := found.index.cut_off) is not None:
        side = "at or above" if reaches(found.value, cut_off) else "below"
        parts.append(f"{side} {found.index.cut_off_text}")
    return " · ".join(parts)


def _explained(found: Estimate, rounded: bool) -> str:
    remark = f", {found.remark}" if found.defined else f": {found.remark}"
    lines = [f"{found.index.formula} = {found.text}{remark * bool(found.remark)}."]
    if found.interval_text:
        lines.append(f"95% interval: {found.interval_text}. {_SAMPLING}")
    return "\n".join(lines + [_ROUNDED] * rounded)
