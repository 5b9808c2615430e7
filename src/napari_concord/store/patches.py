"""Adding, changing and removing a study's patches."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import sqlalchemy as sa

from napari_concord.model import events
from napari_concord.model.entities import Image, Patch, PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.model.names import checked_name
from napari_concord.store import schema
from napari_concord.store.events import record
from napari_concord.store.regions import pass_on_regions
from napari_concord.store.study import Study, batches

Rectangle = tuple[int, int, int, int]  # x, y, width, height


@dataclass(frozen=True)
class NewPatch:
    image: Image
    rectangle: Rectangle | None = None  # None for the whole image
    name: str = ""
    set: PatchSet | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)


def qualified_name(image: Image, name: str) -> str:
    """What a patch is called if another image's patch already has its name."""
    return f"{image.name} · {name}"


def free_name(taken: set[str], *wishes: str) -> str:
    """Take the first wish that is free, else the last one with a number."""
    name = next((wish for wish in wishes if wish not in taken), "")
    name = name or next(n for i in count(2) if (n := f"{wishes[-1]} ({i})") not in taken)
    taken.add(name)
    return name


def add_patches(study: Study, wanted: Sequence[NewPatch]) -> list[Patch]:
    """Add the patches that are not there yet, and return them.

    An image starts as one whole patch. That gives way to the first rectangles on it, which take
    over its set, attributes and regions, unless someone has read it.
    """
    table = schema.patch
    with study.transaction() as db:
        images = batches(sorted({new.image.id for new in wanted}))
        old = [p for ids in images for p in study.patches(with_excluded=True, image_id=ids)]
        there = {(p.image.id, p.x, p.y, p.width, p.height) for p in old}
        wholes = {patch.image.id: patch for patch in old if patch.is_whole}
        siblings = {patch.image.id: patch for patch in old} | wholes
        names = set(db.scalars(sa.select(table.c.name)))
        rows: list[dict[str, Any]] = []
        for new in wanted:
            x, y, width, height = _on_image(new)
            place = (new.image.id, x, y, width, height)
            # Without a picture there are no rectangles, and only a name tells patches apart.
            if place in there and (width is not None or not new.name):
                continue
            there.add(place)
            own = (
                f"{new.image.name}_x{x}_y{y}_{width}x{height}" if new.rectangle else new.image.name
            )
            name = checked_name(new.name, "patch") if new.name else own
            whole, sibling = wholes.get(new.image.id), siblings.get(new.image.id)
            rows.append(
                {
                    "name": free_name(names, name, qualified_name(new.image, name)),
                    **dict(zip(("image_id", "x", "y", "width", "height"), place, strict=True)),
                    "set": new.set or (whole and whole.set),
                    "attributes": {**(sibling.attributes if sibling else {}), **new.attributes},
                }
            )
        if not rows:
            return []
        added = sorted(db.scalars(table.insert().returning(table.c.id), rows))
        replaced = {row["image_id"] for row in rows} & wholes.keys()
        patches = [patch for ids in batches(added) for patch in study.patches(id=ids)]
        pass_on_regions(study, [wholes[image_id] for image_id in replaced], patches)
        for ids in batches([wholes[image_id].id for image_id in replaced]):
            read = sa.exists().where(schema.reading.c.patch_id == table.c.id)
            db.execute(table.delete().where(table.c.id.in_(ids), ~read))
        record(study, events.AddPatches(len(rows)))
        return patches


def _on_image(new: NewPatch) -> tuple[int, int, int | None, int | None]:
    image = new.image
    if new.rectangle is None:
        return 0, 0, image.width, image.height
    x, y, width, height = map(int, new.rectangle)
    right, bottom = min(x + width, image.width or x + width), y + height
    bottom = min(bottom, image.height or bottom)
    x, y = max(x, 0), max(y, 0)
    if right <= x or bottom <= y:
        raise ConcordError(f"The rectangle {new.rectangle} does not lie on '{image.name}'.")
    return x, y, right - x, bottom - y


def patches_named(study: Study, names: Iterable[str]) -> list[Patch]:
    """Excluded ones too, each once."""
    wanted = list(dict.fromkeys(names))
    if not wanted:
        raise ConcordError("Name at least one patch.")
    with study.connection():
        found = {
            p.name: p
            for some in batches(wanted)
            for p in study.patches(with_excluded=True, name=some)
        }
        return [found.get(name) or study.patch(name) for name in wanted]


def update_attributes(study: Study, patches: Iterable[Patch], changes: Mapping[str, str]) -> None:
    """Each patch keeps its other attributes. An empty value removes one."""
    changes = {checked_name(k, "patch attribute"): str(v).strip() for k, v in changes.items()}
    alike = defaultdict(list)
    for patch in patches:
        merged = {**patch.attributes, **changes}
        alike[tuple(item for item in merged.items() if item[1] != "")].append(patch.id)
    with study.transaction():
        for attributes, ids in alike.items():
            update_patches(study, ids, attributes=dict(attributes))


def update_patches(study: Study, patch_ids: Iterable[int], **changes: Any) -> None:
    """Change the `set`, `attributes`, `excluded` or `exposed` of patches."""
    ids = list(patch_ids)
    with study.transaction() as db:
        for batch in batches(ids):
            db.execute(schema.patch.update().where(schema.patch.c.id.in_(batch)).values(changes))
        record(study, events.ChangePatches(ids, changes))


def remove_patches(study: Study, patch_ids: Iterable[int]) -> None:
    """Remove patches that nobody has begun. An image left with none is one whole patch again."""
    table, reading = schema.patch, schema.reading
    with study.transaction() as db:
        doomed = [
            p for ids in batches(list(patch_ids)) for p in study.patches(with_excluded=True, id=ids)
        ]
        for ids in batches([patch.id for patch in doomed]):
            found = study.readings(patch_id=ids, with_trials=True)
            if begun := [each for each in found if each.head]:
                name = study.patch(begun[0].patch_id).name
                raise ConcordError(f"'{name}' has readings, so it can only be excluded.")
            db.execute(reading.delete().where(reading.c.patch_id.in_(ids)))
            db.execute(table.delete().where(table.c.id.in_(ids)))
        covered = set(db.scalars(sa.select(table.c.image_id).distinct()))
        bare = [patch for patch in doomed if patch.image.id not in covered]
        add_patches(study, [NewPatch(p.image, set=p.set, attributes=p.attributes) for p in bare])
        record(study, events.RemovePatches([patch.name for patch in doomed]))
