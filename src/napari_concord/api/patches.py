"""A study's patches: cutting them from images, sorting them into sets, and their pixels."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd

from napari_concord.api.arguments import Names, chosen_set, name_list
from napari_concord.api.study_base import StudyBase
from napari_concord.api.transaction import all_or_nothing
from napari_concord.campaign.planning import deal_again
from napari_concord.campaign.sets import leak_notices, sizes_text
from napari_concord.model.entities import Patch, PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.reporting import current_progress, tell
from napari_concord.model.words import counted
from napari_concord.slides import open_slide
from napari_concord.slides.colour import Rgb
from napari_concord.store import patches as stored
from napari_concord.store.editor import Editor
from napari_concord.store.removing import remove_unread
from napari_concord.store.repairs import image_named, images_named
from napari_concord.store.sampling import sample_patches

USUAL_SIDE_PX = 1024


class InAnotherSet(ConcordError):
    """Nothing is wrong but that patches would leave the set that they have."""


class PatchActions(StudyBase):
    def patches(self, *, with_excluded: bool = False) -> pd.DataFrame:
        """One row a patch: patch, image, x, y, width, height, set, slide, patient, attributes.

        `with_excluded` also lists the excluded ones, and adds the column excluded.
        """
        found = self._store.patches(with_excluded=with_excluded)
        table = _table(found)
        return table.assign(excluded=[p.excluded for p in found]) if with_excluded else table

    def read_patch(self, name: str) -> Rgb:
        """A patch's pixels at full resolution: an RGB array of shape (height, width, 3).

        A point at (x, y) of the image is at (x − patch's x, y − patch's y) of the array.
        """
        patch = self._store.patch(name)
        with open_slide(self._store.image_path(patch.image)) as slide:
            width, height = patch.width or slide.width, patch.height or slide.height
            return slide.read(patch.x, patch.y, width, height)

    def sample_patches(
        self,
        per_slide: int,
        *,
        size_px: int | None = None,
        size_um: float | None = None,
        seed: int = 0,
        set: str | None = None,
        images: Names = (),
    ) -> pd.DataFrame:
        """Add square patches at random places on the tissue, and return them as `patches` would.

        They overlap no earlier patch. The side is 1024 pixels unless given. Without `images`, they
        come from every image that is at least twice as wide and high as a patch.
        """
        if size_px is not None and size_um is not None:
            raise ConcordError(
                "A patch has one side.",
                Remedy("Give --size-px or --size-um, not both.", "", about="size_um"),
            )
        size = next(each for each in (size_um, size_px, USUAL_SIDE_PX) if each is not None)
        if per_slide < 1 or not 0 < size < float("inf"):
            raise ConcordError("The number of patches and their side must be above 0.")
        added = sample_patches(
            *(self._store, per_slide, size),
            in_um=size_um is not None,
            seed=seed,
            set=chosen_set(set),
            images=images_named(self._store, name_list(images)) or None,
            progress=current_progress(),
        )
        return _table(added)

    def add_patch(
        self, image: str, x: int, y: int, width: int, height: int, *, set: str | None = None
    ) -> str:
        """Add the part of a rectangle that lies on an image, and return the patch's name.

        The patch that is the whole image gives way to it, unless someone has read that.
        """
        store = self._store
        with all_or_nothing(store):
            source = image_named(store, image)
            store.image_path(source)  # refuses an image that has no picture
            new = stored.NewPatch(source, (x, y, width, height), set=chosen_set(set))
            added = stored.add_patches(store, [new])
            if not added:
                raise ConcordError(f"'{source.name}' already has a patch just there.")
            others = [p for p in store.patches(image_id=source.id) if p.id != added[0].id]
        if any(_overlap(added[0], other) for other in others):
            tell(f"'{added[0].name}' overlaps another patch, so cells there count twice.")
        return added[0].name

    def change_patches(
        self,
        names: Names,
        *,
        set: str | None = None,
        excluded: bool | None = None,
        attributes: Mapping[str, str] | None = None,
        replace_set: bool = False,
    ) -> int:
        """Change what is given, and return the number of patches. A campaign's queues follow.

        `set` is "control", "train", "validation", "test" or "none"; a patch leaves another set
        only with `replace_set`. An `excluded` patch keeps its readings, but is in no queue, score
        or export. `attributes` join those that a patch has, and an empty value removes one.
        """
        store, its_set = self._store, chosen_set(set)
        with all_or_nothing(store):
            found = stored.patches_named(store, name_list(names))
            ids = [patch.id for patch in found]
            if set is not None:
                if not replace_set:
                    _refuse_other_sets(found, its_set)
                stored.update_patches(store, ids, set=its_set)
            if excluded is not None:
                stored.update_patches(store, ids, excluded=excluded)
            if attributes:
                stored.update_attributes(store, found, attributes)
            # Queues skip an excluded patch as they are.
            if set is not None or excluded is False:
                deal_again(store)
        if its_set:
            tell(*leak_notices(store.patches()))
        return len(found)

    def flag_unusable(
        self, patch: str, rater: str, reason: str, *, round: int | None = None
    ) -> None:
        """Say for a rater why they cannot read a patch; by default in the current round.

        Their reading then counts nowhere, not even as an empty one. Its points are kept.
        """
        store = self._store
        if round is not None and round < 1:
            raise ConcordError("Rounds count from 1.")
        reading = store.reading(store.patch(patch).id, store.rater(rater).id, round)
        Editor(store, reading).mark_unusable(reason)

    def remove_patches(self, names: Names) -> int:
        """Remove patches that nobody has begun or been handed, and return how many.

        An image whose only patch was the whole of it leaves the study too. No file is touched.
        """
        with all_or_nothing(self._store):
            found = stored.patches_named(self._store, name_list(names))
            remove_unread(self._store, [patch.id for patch in found])
        return len(found)


def _table(patches: Sequence[Patch]) -> pd.DataFrame:
    columns = ["patch", "image", "x", "y", "width", "height", "set", "slide", "patient"]
    rows = [
        (
            *(p.name, p.image.name, p.x, p.y, p.width, p.height, p.set and p.set.value),
            *(p.image.slide, p.image.patient, dict(p.attributes)),
        )
        for p in patches
    ]
    return pd.DataFrame(rows, columns=[*columns, "attributes"])


def _overlap(a: Patch, b: Patch) -> bool:
    across = a.x < b.x + (b.width or 0) and b.x < a.x + (a.width or 0)
    return across and a.y < b.y + (b.height or 0) and b.y < a.y + (a.height or 0)


def _refuse_other_sets(patches: Sequence[Patch], new_set: PatchSet | None) -> None:
    leaving: Counter[PatchSet | None] = Counter(
        patch.set for patch in patches if patch.set not in (None, new_set)
    )
    if leaving:
        raise InAnotherSet(
            f"{counted(leaving.total(), 'patch')} would leave another set: {sizes_text(leaving)}.",
            Remedy("To move them all the same, add --replace.", "", about="replace_set"),
        )
