"""The magicgui form that says which layers hold whose points, and how to match them."""

from collections.abc import Sequence

from magicgui.widgets import ComboBox, Container, FloatSpinBox, Label, LineEdit, Table, Widget
from napari.layers import Points
from psygnal import Signal
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QSizePolicy

from napari_concord.agreement.selection import CONSENSUS
from napari_concord.model.annotations import UNCLASSIFIED
from napari_concord.model.units import DEFAULT_RADIUS_UM, MAX_RADIUS_UM
from napari_concord.plugin.compare.reading import Choice, Role
from napari_concord.plugin.widgets.fields import typed_number

_FROM_LIST = ("The list below", None)
_FIRST = ("The first rater", None)
_MOST_ROWS = 4
_ROLES_ADVICE = (
    "Each layer is taken as one rater. Click a cell to name its rater or its class: "
    "layers with the same rater are that person's classes."
)


class Form:
    """Layers keep the roles that the user typed, through renaming and reordering."""

    changed = Signal()

    def __init__(self) -> None:
        self._layers: Sequence[Points] = []
        self._typed: dict[object, Role] = {}  # by the layer's unique id
        self._columns: list[str] = []
        self._raters: list[str] = []
        self.mpp = LineEdit(label="Pixel size (µm)")
        self.mpp.native.setPlaceholderText("such as 0.25")
        self.radius_um = FloatSpinBox(
            label="Radius (µm)", value=DEFAULT_RADIUS_UM, min=0.1, max=MAX_RADIUS_UM, step=0.5
        )
        self.anchor = ComboBox(label="Anchor", choices=self._anchors)
        self.planes = ComboBox(
            label="Planes", choices=[("One by one", False), ("All as one", True)]
        )
        self.rater_column = ComboBox(label="Rater from", choices=self._sources)
        self.class_column = ComboBox(label="Class from", choices=self._sources)
        self.roles = Table(columns=["Rater", "Class"])
        self.roles.tooltip = "Clear a layer's rater to leave it out."
        self.roles.native.setEditTriggers(QAbstractItemView.EditTrigger.AllEditTriggers)
        self.advice = Label(value=_ROLES_ADVICE)
        self.advice.native.setWordWrap(True)
        self.advice.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.columns = _compact(self.rater_column, self.class_column)
        self.roles.native.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.roles.native.verticalHeader().setMaximumWidth(160)
        self.matching = _compact(self.mpp, self.radius_um, self.anchor, self.planes)
        parts: list[Widget] = [self.advice, self.roles, self.columns]
        self.mapping = Container(widgets=parts, labels=False)
        self.mapping.margins = 0, 0, 0, 0
        for widget in (*self.matching, self.rater_column, self.class_column):
            widget.changed.connect(self._on_changed)
        self.roles.changed.connect(self._on_role_typed)

    def choice(self) -> Choice:
        roles = [(layer, self._role(layer)) for layer in self._layers]
        return Choice(roles, self.rater_column.value, self.class_column.value, self.planes.value)

    def pixel_size(self, stated: float | None) -> float | None:
        """What is typed, or else what the image states."""
        self.mpp.native.setPlaceholderText(
            f"{stated:.4g}, as the image states" if stated else "such as 0.25"
        )
        typed = typed_number(self.mpp.value, "pixel size", "0.25")
        return stated if typed is None else typed

    def set_layers(self, layers: Sequence[Points]) -> None:
        self._layers = layers
        rows = [list(self._role(layer)) for layer in layers]
        names = tuple(layer.name for layer in layers)
        if (rows, names) != (self.roles.data.to_list(), self.roles.row_headers):
            with self.roles.changed.blocked():
                self.roles.value = {"data": rows, "index": names, "columns": ("Rater", "Class")}
            header = self.roles.native.verticalHeader()
            header.setDefaultSectionSize(header.fontMetrics().height() + 8)
            lines = min(len(rows), _MOST_ROWS) + 1
            self.roles.native.setFixedHeight(lines * header.defaultSectionSize() + 6)
        self._offer_columns(sorted({str(name) for each in layers for name in each.features}))
        from_column = all(self.class_column.value in each.features for each in layers)
        self.roles.native.setColumnHidden(1, bool(layers) and from_column)
        self.roles.visible, self.columns.visible = bool(layers), bool(self._columns)
        self.advice.visible = (
            any(self._role(each).cell_class == UNCLASSIFIED for each in layers) and not from_column
        )
        self.planes.visible = any(layer.ndim > 2 for layer in layers)

    def set_raters(self, names: Sequence[str]) -> None:
        if list(names) != self._raters:
            self._raters = list(names)
            self.anchor.reset_choices()

    def _offer_columns(self, columns: list[str]) -> None:
        """A new column called "rater" or "class" is chosen at once."""
        if columns == self._columns:
            return
        new, self._columns = set(columns) - set(self._columns), columns
        for box, wanted in ((self.rater_column, "rater"), (self.class_column, "class")):
            box.reset_choices()
            if box.value is None:
                box.value = next((name for name in new if name.casefold() == wanted), None)

    def _role(self, layer: Points) -> Role:
        return self._typed.get(layer.unique_id) or Role.guess(layer.name)

    def _anchors(self, _box: object) -> list[tuple[str, str | None]]:
        consensus = [] if CONSENSUS in self._raters else [("The consensus", CONSENSUS)]
        return [_FIRST, *consensus, *((name, name) for name in self._raters)]

    def _sources(self, _box: object) -> list[tuple[str, str | None]]:
        return [_FROM_LIST, *((f"Column '{name}'", name) for name in self._columns)]

    def _on_changed(self) -> None:
        self.changed.emit()

    def _on_role_typed(self, cell: dict) -> None:
        """The text is taken from Qt, since magicgui would turn a rater "007" into a number."""
        row = cell["row"]
        texts = (self.roles.native.item(row, column).text().strip() for column in range(2))
        self._typed[self._layers[row].unique_id] = Role(*texts)
        self.changed.emit()


def _compact(*widgets: Widget) -> Container:
    container = Container(widgets=widgets)
    container.margins = 0, 0, 0, 0
    container.native.layout().setSpacing(2)
    return container
