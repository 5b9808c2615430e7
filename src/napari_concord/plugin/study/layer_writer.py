"""What napari calls to save Points layers in another tool's format."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex
from napari.layers import Points
from napari.utils.notifications import show_info, show_warning

from napari_concord.formats import ImageInfo, WriteOptions, check_table, write_annotations
from napari_concord.model.annotations import OPTIONAL_COLUMNS
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import for_window
from napari_concord.model.words import listed
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.canvas.placement import in_world, um_per_unit
from napari_concord.plugin.compare.reading import Role
from napari_concord.plugin.study.layer_reader import ABOUT, About
from napari_concord.plugin.study.pictures import (
    Picture,
    current_context,
    open_pictures,
    placement_of,
    shown_picture,
)

State = Mapping[str, Any]
Layers = Sequence[tuple[Any, State, str]]

_CLASS_FEATURES = ("class", "label", "cell_type", "type")


def write_layers(format: str, path: str, layers: Layers) -> list[str]:
    """In their image's pixels. Features give the rater and class, or else the layer's name does."""
    marks = [(np.asarray(data, float), state) for data, state, kind in layers if kind == "points"]
    table = _Table(_picture(layers), Path(path).stem)
    for data, state in marks:
        table.add(data, state)
    annotations = check_table(table.joined())
    if table.regions:
        regions = pd.concat(table.regions, ignore_index=True).drop_duplicates()
        theirs = regions["rater"].isna() | regions["rater"].isin(annotations.points["rater"])
        annotations.regions = regions[theirs].reset_index(drop=True)
    if table.polygons:
        annotations.polygons = pd.concat(table.polygons.values(), ignore_index=True)
    options = WriteOptions(format=format, image_info=table.images.get, colours=table.colours)
    if notices := [*table.notices, *write_annotations(annotations, path, options)]:
        show = show_warning if table.notices else show_info
        show(" ".join(dict.fromkeys(map(for_window, notices))))
    return [path]


write_table = partial(write_layers, "table")
write_qupath_geojson = partial(write_layers, "qupath-geojson")
write_qupath_points = partial(write_layers, "qupath-points")
write_asap = partial(write_layers, "asap")
write_cell_counter = partial(write_layers, "cell-counter")
write_napari = partial(write_layers, "napari")
write_cvat = partial(write_layers, "cvat")
write_ocelot = partial(write_layers, "ocelot")
write_multiple_points = partial(write_layers, "multiple-points")
write_multiple_points_mm = partial(write_layers, "multiple-points-mm")
write_coco = partial(write_layers, "coco")
write_labelme = partial(write_layers, "labelme")
write_dicom = partial(write_layers, "dicom")
write_imagej = partial(write_layers, "imagej")


def _picture(layers: Layers) -> Picture | None:
    """The image among the saved layers, or else the topmost in the window."""
    state = next((state for _, state, kind in layers if kind == "image"), None)
    pictures = open_pictures(state["name"] if state else None)
    if state and not pictures and len(state["scale"]) == 2:
        return Picture.of_layer(state)
    return next(iter(pictures), None)


class _Table:
    """Gathers layers into a points table."""

    def __init__(self, picture: Picture | None, unnamed: str) -> None:
        self.images: dict[str, ImageInfo] = {}
        self.colours: dict[str, str] = {}
        self.regions: list[pd.DataFrame] = []
        self.polygons: dict[int, pd.DataFrame] = {}  # by identity, since a file's layers share them
        self.notices: list[str] = []
        self._picture, self._unnamed = picture, unnamed
        self._marked: list[pd.DataFrame] = []
        self._empty: list[pd.DataFrame] = []

    def add(self, data: XY, state: State) -> None:
        role, about = Role.guess(state["name"]), state.get("metadata", {}).get(ABOUT)
        features = pd.DataFrame(state.get("features"), index=range(len(data)))
        if owned := _of_study(state["name"]):
            picture, xy = owned
            features = pd.DataFrame(index=range(len(xy)))
        elif about:
            picture, xy = Picture.sized(*next(iter(about.images.items()))), data[:, :-3:-1]
        else:
            picture, xy = self._on_picture(data, state)
        self.images[picture.name] = picture.info
        class_feature = next((name for name in _CLASS_FEATURES if name in features), "class")
        written = (*OPTIONAL_COLUMNS, "rater", class_feature, "index")
        if unused := [name for name in features if name not in written]:
            self.notices.append(f"The features {listed(unused)} were not saved.")
        rows = features[[name for name in OPTIONAL_COLUMNS if name in features]].assign(
            rater=_filled(features, "rater", role.rater),
            image=picture.name,
            x=xy[:, 0],
            y=xy[:, 1],
            **{"class": _filled(features, class_feature, role.cell_class)},
        )
        if about:
            self._add_about(about, rows, data)
        else:
            raters = rows["rater"].unique() if len(rows) else [role.rater]
            self._empty.append(pd.DataFrame({"rater": raters, "image": picture.name}))
        self._marked.append(rows)
        if rows["class"].nunique() == 1:
            self._note_colour(rows["class"].iloc[0], state)

    def joined(self) -> pd.DataFrame:
        """A rater who has no point on an image is written as having found nothing there."""
        marked, empty = pd.concat(self._marked), pd.concat(self._empty)
        key = [name for name in ("rater", "image", "patch", "round", "repeat") if name in empty]
        table = pd.concat([marked, empty.drop(columns=["file", "line"], errors="ignore")])
        table = table[table["x"].notna() | ~table.duplicated(key)].reset_index(drop=True)
        square = {
            name: info.mpp_x
            for name, info in self.images.items()
            if info.mpp_x and np.isclose(info.mpp_x, info.mpp_y or 0, rtol=1e-3)
        }
        return table.assign(mpp=table["image"].astype(object).map(square)) if square else table

    def _add_about(self, about: About, rows: pd.DataFrame, data: XY) -> None:
        self.images |= about.images
        self._empty.append(about.empty)
        self.regions += [about.regions] * bool(len(about.regions))
        self.polygons |= {id(about.polygons): about.polygons} if len(about.polygons) else {}
        if len(about.images) > 1:
            planes = data[:, 0].round().astype(int).clip(0, len(about.images) - 1)
            rows["image"] = np.array(list(about.images), object)[planes]

    def _on_picture(self, data: XY, state: State) -> tuple[Picture, XY]:
        """With no image to go by, a layer's own coordinates are taken for pixels."""
        layer = Points(ndim=data.shape[1], **placement_of(state))
        if layer.ndim > 2:
            self.notices.append(
                f"The depth of the points in '{state['name']}' was dropped, so all its planes "
                "were saved as one."
            )
        if self._picture is None:
            own = {"name": self._unnamed, "scale": layer.scale[-2:], "units": layer.units[-2:]}
            return Picture.of_layer(own), data[:, :-3:-1]
        grid = Points(ndim=2, **self._picture.placement)
        ours_um, theirs_um = um_per_unit(layer), um_per_unit(grid)
        world = in_world(layer, data)[:, -2:] * (
            ours_um / theirs_um if ours_um and theirs_um else 1
        )
        origin, *ends = in_world(grid, np.array([(0, 0), (0, 1), (1, 0)]))
        return self._picture, ((world - origin) @ np.linalg.inv(ends - origin)).round(6)

    def _note_colour(self, cell_class: str, state: State) -> None:
        """A hollow marker has its colour in its border."""
        for key in ("face_color", "border_color"):
            colour = np.asarray(state.get(key, ()))
            if colour.ndim == 2 and len(colour) and colour[0, 3] and colour[0, :3].min() < 1:
                self.colours.setdefault(cell_class, to_hex(colour[0]))


def _filled(features: pd.DataFrame, name: str, otherwise: str) -> pd.Series:
    column = features.get(name, pd.Series(otherwise, features.index)).astype(object)
    return column.where(column.notna() & (column != ""), otherwise)


def _of_study(layer_name: str) -> tuple[Picture, XY] | None:
    """A study's layer holds only the points in view, so the canvas is asked for them all."""
    context = current_context()
    if context is None or layer_name not in context.viewer.layers:
        return None
    xy = context.canvas.points_of(context.viewer.layers[layer_name])
    if xy is None:
        return None
    if (picture := shown_picture(context)) is None:
        raise ConcordError("These points are already saved in the study. Its lead can export them.")
    return picture, xy
