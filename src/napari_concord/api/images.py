"""A study's images."""

from napari_concord.api.arguments import Names, Paths, chosen_set, name_list, path_list
from napari_concord.api.study_base import StudyBase
from napari_concord.api.transaction import all_or_nothing
from napari_concord.campaign.planning import deal_again
from napari_concord.model.reporting import current_progress, tell
from napari_concord.store import repairs
from napari_concord.store.images import add_images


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
    ) -> NewPatchCount:
        """Add images, folders or image lists, all or none. Returns the number of new patches.

        `mpp` replaces every image's pixel size; `missing_mpp` is only for those that state none.
        """
        # Its own transaction begins once the files are measured, so that clicks do not wait.
        added = add_images(
            *(self._store, path_list(paths)),
            mpp=mpp,
            missing_mpp=missing_mpp,
            set=chosen_set(set),
            progress=current_progress(),
        )
        tell(*added.notices)
        count = NewPatchCount(added.patches)
        count.summary = str(added)
        return count

    def set_pixel_size(self, images: Names, mpp: float) -> int:
        """Correct the pixel size of images, and return how many. Points stay on their pixels."""
        store = self._store
        with all_or_nothing(store):
            found = repairs.images_named(store, name_list(images))
            repairs.set_pixel_size(store, [image.id for image in found], mpp)
            deal_again(store)  # the margin that hides the controls depends on the pixel sizes
        return len(found)
