"""A study's classes, and the guideline that annotators read about them."""

from collections import Counter
from collections.abc import Iterable
from io import BytesIO

import numpy as np
import pandas as pd
from PIL import Image

from napari_concord.api.arguments import Names, Paths, name_list, path_list
from napari_concord.api.study_base import StudyBase
from napari_concord.api.transaction import all_or_nothing
from napari_concord.campaign.guideline import add_picture
from napari_concord.model.entities import PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.model.reporting import current_progress, tell
from napari_concord.model.words import counted
from napari_concord.slides import open_slide
from napari_concord.slides.sampling import size_px
from napari_concord.store import classes, repairs
from napari_concord.store.backups import keep_backup

_AROUND_CELL_UM = 32.0


class ClassActions(StudyBase):
    def classes(self) -> pd.DataFrame:
        """One row a class: class, colour, key, code, definition, scored_as and pictures.

        `scored_as` is the class that its points count as in a score, or missing if they do not.
        """
        known = {each.id: each for each in self._store.classes()}
        pictures = Counter(each.class_id for each in classes.examples(self._store))
        rows = [
            (
                *(own.name, own.colour, own.key, own.code, own.definition),
                *(counts_as.name if counts_as.scored else None, pictures[own.id]),
            )
            for own in known.values()
            for counts_as in [known[own.merged_into or own.id]]
        ]
        columns = ["class", "colour", "key", "code", "definition", "scored_as", "pictures"]
        return pd.DataFrame(rows, columns=columns)

    def add_classes(self, names: Names) -> None:
        """Each gets a free colour and key."""
        with all_or_nothing(self._store):
            classes.add_classes(self._store, name_list(names))

    def change_class(
        self,
        cell_class: str,
        *,
        name: str | None = None,
        colour: str | None = None,
        key: str | None = None,
        code: str | None = None,
        definition: str | None = None,
        scored: bool | None = None,
        scored_as: str | None = None,
    ) -> None:
        """Change what is given, and no point.

        `colour` looks like "#ff8800", and `code` is from the Cell Ontology. `scored_as` counts it
        as another class or, given its own name, as itself again. `scored=False` leaves it out.
        """
        store = self._store
        texts = {"name": name, "colour": colour, "key": key, "code": code, "definition": definition}
        changes: dict[str, object] = {k: v.strip() for k, v in texts.items() if v is not None}
        if changes.get("colour") == "":
            raise ConcordError("A class needs a colour, such as #ff8800.")
        if scored is False and scored_as is not None:
            raise ConcordError(f"A class that is not scored cannot be scored as '{scored_as}'.")
        with all_or_nothing(store):
            own = store.cell_class(cell_class)
            if key is not None and key != own.key:
                changes["key"] = classes.checked_key(key)
            if scored is not None or scored_as is not None:
                target = own if scored_as is None else store.cell_class(scored_as)
                changes["scored"] = scored is not False
                changes["merged_into"] = None if target.id == own.id else target.id
            if changes:
                classes.update_class(store, own.id, **changes)

    def merge_classes(self, cell_class: str, into: str) -> None:
        """Give a class's points and pictures to another, and remove it. A backup is made before.

        To only score two classes as one, use `change_class` with `scored_as`.
        """
        store = self._store
        with all_or_nothing(store):
            going, staying = store.cell_class(cell_class), store.cell_class(into)
            repairs.check_class_merge(going.id, staying.id)
            keep_backup(store, "before-merging-classes", current_progress())
            repairs.merge_classes(store, going.id, staying.id, current_progress())

    def add_class_pictures(
        self, cell_class: str, paths: Paths, *, caption: str = "", replace: bool = False
    ) -> None:
        """Add reference pictures from files; with `replace`, in place of those that it has."""
        store = self._store
        with all_or_nothing(store):
            for old in self._picture_ids(cell_class) if replace else ():
                classes.remove_example(store, old)
            class_id = store.cell_class(cell_class).id
            for path in path_list(paths):
                add_picture(store, class_id, path, caption)

    def cut_class_picture(
        self, cell_class: str, image: str, x: float, y: float, *, caption: str = ""
    ) -> None:
        """Add the 32 µm of tissue around a pixel of an image as a reference picture."""
        store = self._store
        class_id, source = store.cell_class(cell_class).id, repairs.image_named(store, image)
        xy = np.array([x, y])
        with open_slide(store.image_path(source)) as slide:
            whole = np.array([slide.width, slide.height])
            if not ((xy >= 0) & (xy < whole)).all():
                raise ConcordError(f"The point ({x:.0f}, {y:.0f}) is not on '{source.name}'.")
            size = np.minimum(size_px(_AROUND_CELL_UM, (source.mpp_x, source.mpp_y)), whole)
            corner = np.round(xy - size / 2).astype(int).clip(0, whole - size)
            Image.fromarray(slide.read(*corner, *size)).save(png := BytesIO(), "PNG")
        with all_or_nothing(store):
            classes.add_example(store, class_id, png.getvalue(), caption.strip())
        if any(p.holds(xy)[0] for p in store.patches(image_id=source.id, set=PatchSet.CONTROL)):
            tell("That cell is on a control patch, so its picture gives annotators an answer.")

    def remove_class_pictures(self, cell_class: str, numbers: Iterable[int]) -> None:
        """Remove reference pictures, which count from 1 in the order that they were added."""
        with all_or_nothing(self._store):
            ids = self._picture_ids(cell_class)
            for number in set(numbers):
                if not 1 <= number <= len(ids):
                    has = counted(len(ids), "picture")
                    raise ConcordError(f"'{cell_class}' has {has}, so no picture {number}.")
                classes.remove_example(self._store, ids[number - 1])

    def _picture_ids(self, cell_class: str) -> list[int]:
        class_id = self._store.cell_class(cell_class).id
        return [each.id for each in classes.examples(self._store) if each.class_id == class_id]
