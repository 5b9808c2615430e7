"""What imported files and added images held and was not used. It is shown with every score."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from napari_concord.model.annotations import Caveat, ColumnMapping
from napari_concord.model.events import Event, UndoImport
from napari_concord.model.words import counted
from napari_concord.store.events import entries
from napari_concord.store.study import Study


@dataclass(frozen=True)
class ImportNotes(Event):
    """Kept apart from the import's own event, which lists every edit and is slow to load."""

    action = "import notes"
    import_id: int
    caveats: Sequence[str]
    image_sizes: Mapping[str, Sequence[int]]  # as the files state them, for images with no picture
    mappings: Sequence[Sequence]  # the fields of each `ColumnMapping`
    supersedes: Sequence[int]  # the imports of which this one replaced the last reading
    version: int = 1


@dataclass(frozen=True)
class ImageNotes(Event):
    action = "image notes"
    unshown: Mapping[str, Sequence[int]]  # the ids of the images to which each sentence applies
    version: int = 1


def caveats(study: Study) -> list[str]:
    """For the imports whose readings still count, and the images that are still there."""
    with study.connection():
        found = _summed([text for notes in notes_in_force(study) for text in notes.caveats])
        if logged := entries(study, ImageNotes):
            present, images = {image.id for image in study.images()}, Counter[str]()
            for entry in logged:
                for text, ids in entry.event.unshown.items():
                    images[text] += len(present.intersection(ids))
            found += [Caveat(f"In {counted(n, 'image')}:", text) for text, n in images.items() if n]
    return [*found]


def notes_in_force(study: Study) -> list[ImportNotes]:
    """Newest first, without those of imports that were undone or wholly replaced."""
    logged = [entry.event for entry in entries(study, ImportNotes)]
    undone = {entry.event.id for entry in entries(study, UndoImport)} if logged else set()
    kept = [notes for notes in logged if notes.import_id not in undone]
    replaced = {import_id for notes in kept for import_id in notes.supersedes}
    return [notes for notes in kept if notes.import_id not in replaced]


def stated_sizes(study: Study) -> dict[str, tuple[int, int]]:
    """The size of each pictureless image, where the file of its points gave one."""
    sizes = (item for notes in notes_in_force(study) for item in notes.image_sizes.items())
    return {name: (width, height) for name, (width, height) in sizes}


def remembered_mappings(study: Study) -> list[ColumnMapping]:
    """Newest first. That of an import which was undone may have been the reason."""
    return [ColumnMapping(*each) for notes in notes_in_force(study) for each in notes.mappings]


def _summed(texts: Sequence[str]) -> list[Caveat]:
    """Files imported one at a time give the same caveat with many counts."""
    totals, others = Counter[str](), []
    for text in texts:
        what, _, count = text.removesuffix(".").rpartition(": ")
        if count.replace(",", "").isdecimal():
            totals[what] += int(count.replace(",", ""))
        else:
            others.append(text)
    summed = [*(f"{what}: {count:,}." for what, count in totals.items()), *dict.fromkeys(others)]
    return [Caveat("In imported files:", text) for text in summed]
