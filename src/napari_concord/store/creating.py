"""Making a new study."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from napari_concord.model import indices
from napari_concord.model.entities import CellClass
from napari_concord.model.errors import ConcordError
from napari_concord.model.events import Event
from napari_concord.model.units import DEFAULT_RADIUS_UM, checked_radius_um
from napari_concord.model.words import listed
from napari_concord.store import classes as stored_classes
from napari_concord.store import schema
from napari_concord.store.classes import add_classes, checked_classes, update_class
from napari_concord.store.database import is_url, new_database
from napari_concord.store.indices import set_indices
from napari_concord.store.postgres import set_image_root
from napari_concord.store.study import Settings, Study, new_uuid

PRESETS: dict[str, tuple[tuple[CellClass, ...], dict[str, str]]] = {
    **stored_classes.PRESETS,
    "lymphocyte-density": stored_classes.PRESETS["three"],
    # Brown and blue markers would vanish on DAB and hematoxylin.
    "ki-67": ((CellClass("positive", "#ff2b2b"), CellClass("negative", "#12c24a")), {}),
    "mitotic-count": ((CellClass("mitosis", "#12c24a"),), {}),
}
"""Name → the classes, and which are scored as which. One that is named after an index has it."""


@dataclass(frozen=True)
class StartFromImage(Event):
    """The study is one person's own, with no lead, until it gains a team or a campaign."""

    action = "start from image"
    reader_id: int


def create_study(
    location: str | Path,
    classes: Iterable[CellClass | str] = (),
    *,
    radius_um: float = DEFAULT_RADIUS_UM,
    preset: str | None = None,
) -> Study:
    """Make a study and open it. With no classes, it takes those of its first import."""
    if preset is not None and preset not in PRESETS:
        raise ConcordError(f"There is no preset '{preset}'. There are: {listed(PRESETS)}.")
    preset_classes, merges = PRESETS[preset] if preset else ((), {})
    wanted, counting = (
        checked_classes([*preset_classes, *classes]),
        indices.PRESETS.get(preset or ""),
    )
    settings = Settings(
        radius_um=checked_radius_um(radius_um),
        target_cells=counting.target_cells if counting else None,
    )
    with new_database(location) as db:
        study_uuid = new_uuid()
        db.execute(schema.study.insert().values(uuid=study_uuid, settings=asdict(settings)))
    if is_url(location):
        set_image_root(study_uuid, Path.cwd())
    study = Study(location)
    with study.transaction():
        ids = {each.name: each.id for each in add_classes(study, wanted)}
        for name, target in merges.items():
            update_class(study, ids[name], merged_into=ids[target])
        if counting:
            set_indices(study, [counting.index])
    return study
