"""Which focal plane or projection of each z-stack a study shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from napari_concord.model.entities import Image
from napari_concord.model.errors import ConcordError, message_of, refuse_all
from napari_concord.model.events import Event
from napari_concord.model.places import long_path
from napari_concord.model.planes import at_plane
from napari_concord.model.progress import Progress, tracked
from napari_concord.slides import open_slide
from napari_concord.store import schema
from napari_concord.store.events import record
from napari_concord.store.study import Study, batches


@dataclass(frozen=True)
class SetPlane(Event):
    action = "set plane"
    images: Sequence[int]
    plane: str


def record_planes(study: Study, by_image: Mapping[int, str]) -> None:
    table = schema.image_plane
    with study.transaction() as db:
        for plane in sorted(set(by_image.values())):
            ids = [id_ for id_, own in by_image.items() if own == plane]
            for batch in batches(ids):
                db.execute(table.delete().where(table.c.image_id.in_(batch)))
            db.execute(table.insert(), [{"image_id": id_, "plane": plane} for id_ in ids])
            record(study, SetPlane(ids, plane))


def stacks_among(
    study: Study, images: Sequence[Image], plane: str, progress: Progress
) -> list[Image]:
    """Those that have several planes. It refuses if any of them lacks this one."""
    stacks, problems = [], []
    for image in tracked([each for each in images if each.path], progress):
        path = long_path(study.root / (image.path or ""))
        try:
            with open_slide(path) as slide:
                if slide.planes == 1:
                    continue
            open_slide(at_plane(path, plane)).close()
            stacks.append(image)
        except ConcordError as error:
            problems.append(message_of(error))
    refuse_all(problems, "No plane was changed.")
    return stacks
