"""Making a new study."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from napari_concord.model.entities import CellClass
from napari_concord.model.errors import ConcordError
from napari_concord.model.units import DEFAULT_RADIUS_UM, checked_radius_um
from napari_concord.store import schema
from napari_concord.store.classes import PRESETS, add_classes, checked_classes, update_class
from napari_concord.store.database import is_url, new_database
from napari_concord.store.postgres import set_image_root
from napari_concord.store.study import Settings, Study, new_uuid


def create_study(
    location: str | Path,
    classes: Iterable[CellClass | str] = (),
    *,
    radius_um: float = DEFAULT_RADIUS_UM,
    preset: str | None = None,
) -> Study:
    """Make a study and open it. With no classes, it takes those of its first import."""
    if preset is not None and preset not in PRESETS:
        raise ConcordError(f"There is no preset '{preset}'. Choose {' or '.join(PRESETS)}.")
    preset_classes, merges = PRESETS[preset] if preset else ((), {})
    wanted = checked_classes([*preset_classes, *classes])
    settings = Settings(radius_um=checked_radius_um(radius_um))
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
    return study
