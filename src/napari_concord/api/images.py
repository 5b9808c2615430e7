"""A study's images."""

import pandas as pd

from napari_concord.api.arguments import Names, Paths, chosen_set, name_list, path_list
from napari_concord.api.study_base import StudyBase
from napari_concord.api.transaction import all_or_nothing
from napari_concord.campaign.channels import retell_channels
from napari_concord.campaign.planning import deal_again
from napari_concord.model.errors import ConcordError
from napari_concord.model.planes import checked_plane
from napari_concord.model.reporting import current_progress, tell
from napari_concord.model.words import counted
from napari_concord.store import repairs
from napari_concord.store.channels import recorded_channels
from napari_concord.store.images import add_images
from napari_concord.store.planes import record_planes, stacks_among


class NewPatchCount(int):
    """A plain number to a program, with the words that a command and the window say of it."""

    summary: str  # such as "2 images and 2 patches; 1 image was already there"


class ImageActions(StudyBase):
    def add_images(
        self,
        paths: Paths,
        *,
        mpp: float | None = None,
        set: str | None = None,
        missing_mpp: float | None = None,
        plane: int | str | None = None,
    ) -> NewPatchCount:
        """Add images, folders or image lists, all or none. Returns the number of new patches.

        `mpp` replaces every image's pixel size; `missing_mpp` is only for those that state none.
        `plane` is for z-stacks, as in `set_plane`; by default the one in focus, or else the first.
        """
        # Its own transaction begins once the files are measured, so that clicks do not wait.
        added = add_images(
            *(self._store, path_list(paths)),
            mpp=mpp,
            missing_mpp=missing_mpp,
            set=chosen_set(set),
            plane=None if plane is None else checked_plane(plane),
            progress=current_progress(),
        )
        tell(*added.notices)
        retell_channels(self._store)
        count = NewPatchCount(added.patches)
        count.summary = str(added)
        return count

    def images(self) -> pd.DataFrame:
        """One row an image: image, the `plane` that is shown of a z-stack, and `channels`.

        The last lists the names of a fluorescence or 16-bit image's channels.
        """
        with self._store.connection():
            images, channels = self._store.images(), recorded_channels(self._store)
        rows = [(i.name, i.plane, [c.name for c in channels.get(i.id, ())]) for i in images]
        return pd.DataFrame(rows, columns=["image", "plane", "channels"])

    def set_plane(self, plane: int | str, images: Names = ()) -> int:
        """Choose what is shown of these z-stacks, by default of all, and return how many.

        `plane` is a number from 1, or "max", "min" or "mean" for a projection. Points stay where
        they are.
        """
        store, chosen, names = self._store, checked_plane(plane), name_list(images)
        wanted = repairs.images_named(store, names) if names else store.images()
        stacks = stacks_among(store, wanted, chosen, current_progress())
        flat = [image.name for image in wanted if image not in stacks] if names else []
        if flat or not stacks:
            which = f"'{flat[0]}' is no" if flat else "The study has no"
            raise ConcordError(f"{which} z-stack whose planes can be chosen from.")
        changed = {image.id: chosen for image in stacks if image.plane != chosen}
        with all_or_nothing(store):
            record_planes(store, changed)
            on_them = [p for p in store.patches() if p.image.id in changed]
            made = sum(bool(reading.cells) for reading in store.readings_on(on_them))
            sent = bool(changed) and bool(store.settings.campaign)
        if made:
            tell(
                f"The points of {counted(made, 'reading')} were placed on another plane, and stay."
            )
        if sent:
            tell("Packets that are already written keep the plane that they were cut from.")
        return len(stacks)

    def set_pixel_size(self, images: Names, mpp: float) -> int:
        """Correct the pixel size of images, and return how many. Points stay on their pixels."""
        store = self._store
        with all_or_nothing(store):
            found = repairs.images_named(store, name_list(images))
            repairs.set_pixel_size(store, [image.id for image in found], mpp)
            deal_again(store)  # the margin that hides the controls depends on the pixel sizes
        return len(found)
