"""Making a new study."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path

import sqlalchemy as sa

from napari_concord.model.entities import CellClass
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.model.units import DEFAULT_RADIUS_UM, checked_radius_um
from napari_concord.store import schema
from napari_concord.store.classes import PRESETS, add_classes, checked_classes, update_class
from napari_concord.store.database import Database, is_url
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


@contextmanager
def new_database(location: str | Path) -> Iterator[sa.Connection]:
    """A transaction on fresh, empty tables. If it fails, nothing is left behind."""
    if not is_url(location) and Path(location).exists():
        raise ConcordError(f"{location} already exists. Choose another name for the new study.")
    with nullcontext(location) if is_url(location) else replacing(Path(location)) as draft:
        database = Database(draft)
        if database.path:
            database.label = str(location)  # errors should name the study, not its draft
        with closing(database), database.transaction(write=True) as db:
            database.create_tables()
            yield db
