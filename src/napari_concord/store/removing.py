"""Taking back patches and images that were added by mistake."""

from collections.abc import Iterable

import sqlalchemy as sa

from napari_concord.model import events
from napari_concord.model.errors import ConcordError
from napari_concord.store import schema
from napari_concord.store.events import record
from napari_concord.store.patches import remove_patches
from napari_concord.store.study import Study, batches


def remove_unread(study: Study, patch_ids: Iterable[int]) -> None:
    """Remove patches that nobody has begun or been handed.

    An image whose only patch was the whole of it leaves the study too. No file is touched.
    """
    patch, image, handout = schema.patch, schema.image, schema.handout
    ids = list(patch_ids)
    with study.transaction() as db:
        doomed = [p for some in batches(ids) for p in study.patches(with_excluded=True, id=some)]
        for some in batches(ids):
            if out := db.scalar(sa.select(handout.c.patch_id).where(handout.c.patch_id.in_(some))):
                name = study.patch(out).name
                raise ConcordError(f"'{name}' was handed to a rater, so it can only be excluded.")
        places = db.execute(sa.select(patch.c.id, patch.c.image_id)).all()
        going = set(ids)
        staying = {image_id for patch_id, image_id in places if patch_id not in going}
        emptied = list({each.image.id for each in doomed if each.is_whole} - staying)
        remove_patches(study, ids)
        for some in batches(emptied):
            db.execute(patch.delete().where(patch.c.image_id.in_(some)))
            db.execute(image.delete().where(image.c.id.in_(some)))
        if emptied:
            record(study, events.RemoveImages(len(emptied)))
