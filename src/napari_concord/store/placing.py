"""Sorting imported points into readings: which image, and which of its patches."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import product
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_concord.formats.image_sizes import Size, check_same_size
from napari_concord.model.annotations import Annotations, Caveat
from napari_concord.model.entities import Image, Patch
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.names import folded
from napari_concord.model.units import checked_mpp
from napari_concord.model.words import counted, listed
from napari_concord.store.caveats import stated_sizes
from napari_concord.store.image_names import ImageNames
from napari_concord.store.images import insert_images
from napari_concord.store.patches import NewPatch, Rectangle, add_patches, qualified_name
from napari_concord.store.study import Study

Rows = NDArray[np.intp]
_RegionKey = tuple[str, int, int | None]  # rater ("" for all), image id, round (None for all)
_EDGE_SLACK_PX = 1.0  # tools differ by up to a pixel on where an image starts
_ORIGIN = ("slide", "patient")
_PATCH_SUFFIXES = (".png", ".jpg", ".jpeg")


class Completed(StrEnum):
    """Which patches of a slide each rater in the files is taken to have finished."""

    REGIONS = "regions"  # the rectangles in the rater's file
    MARKED = "marked"  # those that hold a point of theirs
    ALL = "all"


class CompletedUnknown(ConcordError):
    """The files do not say which patches were read, so the user must."""


@dataclass(frozen=True)
class Placed:
    """One reading: its rows of the points table, none if it is empty."""

    rater: str
    patch: Patch
    round: int | None
    repeat: int
    assisted: bool
    rows: Rows


@dataclass(frozen=True)
class _Group:
    """The rows of one rater on one image, or on one named patch."""

    first: dict[str, Any]
    rows: Rows
    marked: Rows  # the rows that hold a point


class Placer:
    """Adds the images and patches that an import needs, so run it inside that transaction."""

    def __init__(self, study: Study, annotations: Annotations, completed: Completed | None) -> None:
        self.study, self.table, self.completed = study, annotations.points, completed
        self.notices: list[str] = []
        self.outside = 0
        self.xy = self.table[["x", "y"]].to_numpy(float)
        self.groups = list(self._groups())
        self.images = self._find_images()
        self.stated_sizes = self._sizes_without_picture(annotations.image_sizes)
        self.patches = self._patches_by_image()
        self.regions = self._regions_that_count(annotations.regions)
        self._add_missing_patches()

    def readings(self) -> Iterator[Placed]:
        for group in self.groups:
            first = group.first
            # One assisted point makes the reading assisted: its rater saw the proposals.
            assisted = "assisted" in first and bool(self.table["assisted"].iloc[group.rows].any())
            about = (first.get("round"), first.get("repeat", 0), assisted)
            for patch, rows in self._split(group):
                yield Placed(first["rater"], patch, *about, rows)

    def _groups(self) -> Iterator[_Group]:
        keys = [key for key in ("image", "rater", "round", "repeat", "patch") if key in self.table]
        numbers = self.table.groupby(keys, observed=True, dropna=False).ngroup().to_numpy()
        order = np.argsort(numbers, kind="stable")
        starts = np.flatnonzero(np.diff(numbers[order], prepend=-1))
        firsts = self.table.iloc[order[starts]].to_dict("records")
        for first, rows in zip(firsts, np.split(order, starts[1:]), strict=False):
            given = {name: value for name, value in first.items() if not pd.isna(value)}
            yield _Group(given, rows, rows[~np.isnan(self.xy[rows, 0])])

    def _find_images(self) -> dict[str, Image]:
        known = self.study.images()
        names = ImageNames(known)
        groups = {group.first["image"]: group for group in reversed(self.groups)}
        missing = sorted(name for name in groups if names.find(name) is None)
        if missing and any(image.path for image in known):
            raise self._error(
                groups[missing[0]].rows[0],
                f"the study has no image {listed(missing)}. Add the images first.",
            )
        stated = self._stated_mpp()
        if missing:
            sizes = {name: checked_mpp(stated.get(name), f"The image '{name}'") for name in missing}
            blanks = [
                Image(0, name, None, None, None, mpp, mpp, first.get("slide"), first.get("patient"))
                for name, mpp in sizes.items()
                for first in [groups[name].first]
            ]
            insert_images(self.study, blanks)
            names = ImageNames(self.study.images())
            self.notices.append(
                f"{counted(len(missing), 'image has', 'images have')} no picture. Scoring needs "
                "none; to see the tissue, add the image files."
            )
        images = {name: image for name in groups if (image := names.find(name))}
        if differ := [n for n, mpp in stated.items() if abs(mpp / images[n].mpp_x - 1) > 0.01]:
            kept = (
                f"The study's pixel size is kept for {listed(differ)}, though the file's differs."
            )
            self.notices.append(Caveat(kept))
        unstored = {"area_mm2"}.intersection(self.table) | {
            column
            for name, image in images.items()
            for column in _ORIGIN
            if groups[name].first.get(column) not in (None, getattr(image, column))
        }
        if unstored:
            self.notices.append(
                f"The study keeps its own {listed(sorted(unstored))} of each image."
            )
        return images

    def _sizes_without_picture(self, sizes: dict[str, Size]) -> dict[str, Size]:
        """These can only be held against other files, until the picture is added."""
        found = {
            image.name: size
            for name, size in sizes.items()
            if (image := self.images.get(name)) and image.path is None
        }
        earlier = stated_sizes(self.study) if found else {}
        for name, size in found.items():
            check_same_size(name, earlier.get(name, size), size)
        return found

    def _stated_mpp(self) -> dict[str, float]:
        if "mpp" not in self.table:
            return {}
        sizes = self.table.groupby("image", observed=True)["mpp"].agg(["min", "max"]).dropna()
        if len(mixed := sizes.index[sizes["min"] != sizes["max"]]):
            raise ConcordError(f"The image {listed(mixed)} has more than one pixel size (mpp).")
        return sizes["min"].to_dict()

    def _patches_by_image(self) -> dict[int, list[Patch]]:
        patches = defaultdict(list)
        for patch in self.study.patches(with_excluded=True):
            patches[patch.image.id].append(patch)
        return patches

    def _regions_that_count(self, regions: pd.DataFrame) -> dict[_RegionKey, list[NewPatch]]:
        found = defaultdict(list)
        for row in regions.to_dict("records"):
            image = self.images.get(row["image"])
            if image and self._takes_regions(image):
                rectangle = (row["x"], row["y"], row["width"], row["height"])
                rater = "" if pd.isna(row["rater"]) else folded(row["rater"])
                name = "" if pd.isna(row["name"]) else row["name"]
                round_ = None if pd.isna(row.get("round")) else row["round"]
                found[rater, image.id, round_].append(NewPatch(image, rectangle, name))
        return found

    def _takes_regions(self, image: Image) -> bool:
        """A box on an image that is read whole marks something in it, and is no patch."""
        if self.completed is not None:
            return self.completed == Completed.REGIONS
        patches = self.patches[image.id]
        if any(not patch.is_whole for patch in patches):
            return True
        if PurePath(image.path or image.name).suffix.lower() in _PATCH_SUFFIXES:
            return False
        people = [rater.id for rater in self.study.raters() if rater.kind == "person"]
        return not self.study.readings(patch_id=[patch.id for patch in patches], rater_id=people)

    def _add_missing_patches(self) -> None:
        wanted = [
            new
            for regions in self.regions.values()
            for new in regions
            if not self._patch_at(new.image, new.rectangle)
        ]
        drawn, seen = len(wanted), {new.image.id for new in wanted}
        for name, patch in dict.fromkeys(
            (g.first["image"], g.first.get("patch")) for g in self.groups
        ):
            image = self.images[name]
            if patch and image.path is None and not self._patch_named(image, patch):
                wanted.append(NewPatch(image, name=patch))
            elif not patch and not self.patches[image.id] and image.id not in seen:
                wanted.append(NewPatch(image))
        if wanted:
            added = add_patches(self.study, wanted)
            self.patches = self._patches_by_image()
            if drawn:
                self.notices.append(
                    f"The files' rectangles became {counted(len(added), 'new patch')}."
                )

    def _patch_at(self, image: Image, rectangle: Rectangle | None) -> Patch | None:
        x, y, width, height = rectangle or (0, 0, 0, 0)
        limit = (image.width or np.inf, image.height or np.inf) * 2
        edges = np.clip((x, y, x + width, y + height), 0, limit)
        for patch in self.patches[image.id]:
            own = (patch.x, patch.y, patch.x + (patch.width or 0), patch.y + (patch.height or 0))
            if np.abs(edges - own).max() <= _EDGE_SLACK_PX:
                return patch
        return None

    def _patch_named(self, image: Image, name: str) -> Patch | None:
        names = (name, qualified_name(image, name))
        return next((patch for patch in self.patches[image.id] if patch.name in names), None)

    def _split(self, group: _Group) -> list[tuple[Patch, Rows]]:
        image, rows = self.images[group.first["image"]], group.marked
        self._check_inside(rows, (0, 0, image.width, image.height), f"the image '{image.name}'")
        if name := group.first.get("patch"):
            patch = self._patch_named(image, name)
            if patch is None:
                raise self._error(group.rows[0], f"'{image.name}' has no patch '{name}'. Add it.")
            self._check_inside(rows, (patch.x, patch.y, patch.width, patch.height), f"'{name}'")
            return [(patch, rows)]
        patches = self._completed_patches(group, image)
        if len(patches) == 1 and patches[0].is_whole:
            return [(patches[0], rows)]
        held = [self._held(patch, rows) for patch in patches]
        self.outside += len(rows) - int(np.any(held, axis=0).sum())
        return [
            (patch, rows[inside])
            for patch, inside in zip(patches, held, strict=True)
            if inside.any() or self.completed != Completed.MARKED
        ]

    def _completed_patches(self, group: _Group, image: Image) -> list[Patch]:
        rater, patches = group.first["rater"], self.patches[image.id]
        keys = product((folded(rater), ""), [image.id], (group.first.get("round"), None))
        regions = next((self.regions[key] for key in keys if key in self.regions), None)
        if regions:
            found = (self._patch_at(image, region.rectangle) for region in regions)
            return list(dict.fromkeys(patch for patch in found if patch))
        patches = [patch for patch in patches if not patch.is_whole] or patches
        if len(patches) > 1 and self.completed not in (Completed.MARKED, Completed.ALL):
            raise CompletedUnknown(
                f"{self._place(group.rows[0])}'{image.name}' has {len(patches):,} patches, and no "
                f"rectangle says which of them '{rater}' finished. An unvisited patch is not an "
                "empty one, so choose",
                Remedy(
                    "--completed all, or --completed marked (those with a point).",
                    "under “Completed patches”.",
                    "completed",
                ),
            )
        return patches

    def _held(self, patch: Patch, rows: Rows) -> NDArray[np.bool_]:
        """A point on the line between two patches belongs to the later one."""
        far = (patch.x + (patch.width or np.inf) - 0.5, patch.y + (patch.height or np.inf) - 0.5)
        return patch.holds(self.xy[rows]) & np.all(self.xy[rows] < far, axis=1)

    def _check_inside(
        self, rows: Rows, box: tuple[int, int, int | None, int | None], what: str
    ) -> None:
        x, y, width, height = box
        low = np.array([x, y]) - 0.5 - _EDGE_SLACK_PX
        high = low + (width or np.inf, height or np.inf) + 2 * _EDGE_SLACK_PX
        xy = self.xy[rows]
        out = np.any((xy < low) | (xy > high), axis=1)
        if out.any():
            swapped = np.all((xy[:, ::-1] >= low) & (xy[:, ::-1] <= high))
            size = f" ({width} × {height} pixels)" if width else ""
            raise self._error(
                rows[out][0],
                f"the point ({xy[out][0, 0]:g}, {xy[out][0, 1]:g}) lies outside {what}{size}. "
                + (
                    "x and y look swapped: x runs across, and y down."
                    if swapped
                    else "Check that x and y are full-resolution pixels of that image."
                ),
            )

    def _place(self, row: int) -> str:
        first = self.table.iloc[row]
        line = f", line {first['line']}" if first.get("line") else ""
        return f"{first['file']}{line}: " if "file" in first else ""

    def _error(self, row: int, problem: str) -> ConcordError:
        return ConcordError(self._place(row) + problem)
