"""A study's classes, and the guideline pictures that go with them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import count
from typing import Any

from napari_concord.model import events
from napari_concord.model.entities import CellClass
from napari_concord.model.errors import ConcordError
from napari_concord.model.names import checked_name, folded
from napari_concord.store import schema
from napari_concord.store.events import record
from napari_concord.store.study import Study

MAX_CLASSES = 100

_RED, _BLUE, _GREEN = "#ff2b2b", "#1f7bff", "#12c24a"
# Saturated hues that stand out from pink and purple tissue.
_PALETTE = (_RED, _BLUE, _GREEN, "#ffd400", "#00dcdc", "#ff8c00", "#a4e600", "#ff3df2", "#9c6b30")
_USUAL_COLOURS = {"tumor": _RED, "tumour": _RED, "lymphocyte": _BLUE, "other": _GREEN}
_KEYS = "1234567890"
CLASS_KEYS = _KEYS + "BDEGIJKLMOQRTVY"
"""The Annotate dock has a use for the other letters."""

_TUMOR = CellClass("tumor", code="CL:0001064")
PRESETS: dict[str, tuple[tuple[CellClass, ...], dict[str, str]]] = {
    "three": (
        (
            _TUMOR,
            CellClass("lymphocyte", code="CL:0000542"),
            CellClass("other", code="CL:0000000"),
        ),
        {},
    ),
    "paper": (
        (
            _TUMOR,
            CellClass("lymphoplasma", _BLUE, code="CL:0000542"),
            CellClass("macrophage", code="CL:0000235"),
            CellClass("fibroblast", code="CL:0000057"),
            CellClass("endothelial", code="CL:0000115"),
            CellClass("other", code="CL:0000000", scored=False),
        ),
        {"macrophage": "other", "fibroblast": "other", "endothelial": "other"},
    ),
}
"""Name → the classes, and which of them are scored as which."""


@dataclass(frozen=True)
class Example:
    id: int
    class_id: int
    png: bytes
    caption: str


def checked_classes(classes: Iterable[CellClass | str]) -> list[CellClass]:
    """Classes that can stand together in one study."""
    given = [CellClass(each) if isinstance(each, str) else each for each in classes]
    if len(given) > MAX_CLASSES:
        raise ConcordError(f"A study has at most {MAX_CLASSES} classes, not {len(given):,}.")
    checked = [replace(each, name=checked_name(each.name, "class")) for each in given]
    for position, each in enumerate(checked):
        if each.colour and not re.fullmatch("#[0-9a-fA-F]{6}", each.colour):
            raise ConcordError(f"The colour of '{each.name}' must look like #ff8800.")
        for earlier in checked[:position]:
            if folded(earlier.name) == folded(each.name):
                raise ConcordError(f"There is already a class '{earlier.name}'.")
            if each.key and folded(earlier.key) == folded(each.key):
                raise ConcordError(f"The key {each.key} already chooses '{earlier.name}'.")
    return checked


def checked_key(key: str) -> str:
    """An empty key is none."""
    key = key.strip().upper()
    if key not in ("", *CLASS_KEYS):
        raise ConcordError(f"The key '{key}' cannot choose a class. Take one of {CLASS_KEYS}.")
    return key


def add_classes(study: Study, classes: Iterable[CellClass | str]) -> list[CellClass]:
    """Add classes, giving each a free colour and key unless it has its own."""
    with study.transaction() as db:
        old = study.classes()
        together = with_colours_and_keys(checked_classes([*old, *classes]))
        for each in together[len(old) :]:
            row = {name: value for name, value in asdict(each).items() if name != "id"}
            db.execute(schema.cell_class.insert().values(row))
            record(study, events.AddClass(each.name))
        return study.classes()[len(old) :]


def with_colours_and_keys(classes: Sequence[CellClass]) -> list[CellClass]:
    colours = [each.colour for each in classes]
    for position, each in enumerate(classes):
        usual = _USUAL_COLOURS.get(folded(each.name))
        if not each.colour and usual and usual not in colours:
            colours[position] = usual
    free_colours = [colour for colour in _PALETTE if colour not in colours]
    # Stepping by the golden ratio keeps the further colours apart.
    further = (f"#{step * 0x9E3779 % 0x1000000:06x}" for step in count(1))
    free_keys = [key for key in _KEYS if all(each.key != key for each in classes)]
    return [
        replace(
            each,
            colour=colour or (free_colours.pop(0) if free_colours else next(further)),
            key=each.key or (free_keys.pop(0) if free_keys and not each.id else ""),
        )
        for each, colour in zip(classes, colours, strict=True)
    ]


def update_class(study: Study, class_id: int, **changes: Any) -> None:
    """Change a class's name, colour, key, code, definition, scored or merged_into."""
    with study.transaction() as db:
        classes = {each.id: each for each in study.classes()}
        changed = replace(classes.pop(class_id), **changes)
        changed = checked_classes([*classes.values(), changed])[-1]
        if changed.merged_into is not None and (
            changed.merged_into not in classes
            or classes[changed.merged_into].merged_into is not None
            or any(each.merged_into == class_id for each in classes.values())
        ):
            raise ConcordError(
                f"'{changed.name}' can only be scored as another class that is scored as itself, "
                "and only if no class is scored as it."
            )
        table = schema.cell_class
        db.execute(table.update().where(table.c.id == class_id).values(asdict(changed)))
        record(study, events.ChangeClass(class_id, changes))


def add_example(study: Study, class_id: int, png: bytes, caption: str = "") -> None:
    with study.transaction() as db:
        db.execute(
            schema.class_example.insert().values(class_id=class_id, png=png, caption=caption)
        )
        record(study, events.AddExample(class_id))


def remove_example(study: Study, example_id: int) -> None:
    with study.transaction() as db:
        db.execute(schema.class_example.delete().where(schema.class_example.c.id == example_id))
        record(study, events.RemoveExample(example_id))


def examples(study: Study) -> list[Example]:
    table = schema.class_example
    with study.connection() as db:
        return [Example(*row) for row in db.execute(table.select().order_by(table.c.id))]
