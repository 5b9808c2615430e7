"""A study's indices. Its settings keep them by class id, so a class can be renamed."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict

from napari_concord.model.entities import CellClass
from napari_concord.model.errors import ConcordError
from napari_concord.model.indices import MAX_INDICES, Index
from napari_concord.store.records import Records, Settings


def counted_as(classes: Iterable[CellClass]) -> dict[int, str]:
    """By class id, the name that its cells are counted under: that of the class it is scored as."""
    known = {each.id: each for each in classes}
    return {id_: known[own.merged_into or id_].name for id_, own in known.items()}


def counts_by_name(classes: Iterable[CellClass], by_id: Mapping[int, int]) -> dict[str, int]:
    """Every class that is counted as itself, with zero where it has no cells."""
    counts: Counter[str] = Counter()
    for class_id, name in counted_as(classes).items():
        counts[name] += by_id.get(class_id, 0)
    return dict(counts)


def indices_of(settings: Settings, classes: Iterable[CellClass]) -> list[Index]:
    """In the names of `counted_as`."""
    return _named(settings, counted_as(classes))


def stored_indices(study: Records) -> list[Index]:
    """In the classes' own names, as `set_indices` takes them."""
    return _named(study.settings, {each.id: each.name for each in study.classes()})


def set_indices(study: Records, indices: Sequence[Index]) -> None:
    if len(indices) > MAX_INDICES:
        raise ConcordError(f"A study has at most {MAX_INDICES} indices.")
    with study.transaction():
        ids = {each.name: each.id for each in study.classes()}
        study.configure(
            indices=[
                asdict(index)
                | {"numerator": [ids[name] for name in index.numerator]}
                | {"denominator": [ids[name] for name in index.denominator]}
                for index in indices
            ]
        )


def move_indices(study: Records, class_name: str, into: str) -> None:
    """Before a class is merged into another."""
    indices = stored_indices(study)
    if any(class_name in index.classes for index in indices):
        set_indices(study, [index.with_classes({class_name: into}) for index in indices])


def indexed_class_ids(settings: Settings) -> set[int]:
    """The classes that must not be removed."""
    return {id_ for own in settings.indices for id_ in (*own["numerator"], *own["denominator"])}


def _named(settings: Settings, names: Mapping[int, str]) -> list[Index]:
    return [
        Index(
            own["name"],
            tuple(dict.fromkeys(names[id_] for id_ in own["numerator"])),
            tuple(dict.fromkeys(names[id_] for id_ in own["denominator"])),
            own["per_mm2"],
            own["cut_off"],
        )
        for own in settings.indices
        if names.keys() >= {*own["numerator"], *own["denominator"]}
    ]
