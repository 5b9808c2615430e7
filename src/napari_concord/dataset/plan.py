"""All that is settled, and checked, before a data set's first picture is cut."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from napari_concord.adjudication.progress import RATER_NAME
from napari_concord.dataset import masks
from napari_concord.dataset.grid import Grid
from napari_concord.dataset.labels import Choice, Request, choose
from napari_concord.dataset.options import DatasetOptions
from napari_concord.dataset.splits import SECRET, Splits, splits_of
from napari_concord.detector.study_data import StudyExamples, check_pictures
from napari_concord.model.aliases import people_aliases
from napari_concord.model.entities import CellClass, Kind, Patch, PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.regions import CountedArea
from napari_concord.store import Study
from napari_concord.store.regions import counted_areas


@dataclass(frozen=True)
class Plan:
    request: Request
    options: DatasetOptions
    choice: Choice
    splits: Splits
    patches: Sequence[Patch]  # those with labels, image by image
    areas: Mapping[int, CountedArea]  # of the patches that have regions
    all_classes: Sequence[CellClass]
    classes: Sequence[CellClass]  # without those that are merged into another
    rater_names: Mapping[int, str]  # by id, as the data set calls them
    patch_names: Mapping[int, str]

    def grid(self, patch: Patch) -> Grid:
        return Grid.of(patch, self.options.mpp, self.options.tile_px)


def plan_of(study: Study, request: Request, options: DatasetOptions) -> Plan:
    with study.connection():
        everything = study.patches(with_excluded=True)
        patches = [patch for patch in everything if not patch.excluded]
        splits = splits_of(patches, StudyExamples(study, ()).training_set, options.with_controls)
        if not options.with_controls:  # an excluded one may be brought back
            splits.barred |= {p.id: SECRET for p in everything if p.set == PatchSet.CONTROL}
        _check_some_split(splits)
        areas = counted_areas(study, patches)
        choice = choose(study, request, _unusable(patches, areas) | splits.barred)
        every_class, names = study.classes(), _rater_names(study, options.mask_raters)
    classes = [each for each in every_class if each.merged_into is None]
    if options.masks and len(classes) > masks.MAX_CLASSES:
        raise ConcordError(
            f"A mask holds at most {masks.MAX_CLASSES} classes, and the study has "
            f"{len(classes):,}. Merge classes, or export without masks."
        )
    for sources in choice.sources.values():  # the order of their ids would give raters away
        sources.sort(key=lambda each: names[each.readings[0].rater_id])
    chosen = [patch for patch in patches if patch.id in choice.sources]
    chosen.sort(key=lambda patch: (patch.image.id, patch.y, patch.x))
    check_pictures(study, {patch.image.id: patch for patch in chosen}.values())
    patch_names = {patch.id: patch.name for patch in everything}
    return Plan(
        request, options, choice, splits, chosen, areas, every_class, classes, names, patch_names
    )


def _check_some_split(splits: Splits) -> None:
    if not splits.split and set(splits.barred.values()) == {SECRET}:
        raise ConcordError(
            "Every patch is a control, and controls stay out since their answers are secret.",
            Remedy("To export them, add --with-controls.", "Tick “Controls”.", "with_controls"),
        )


def _unusable(patches: Sequence[Patch], areas: Mapping[int, CountedArea]) -> dict[int, str]:
    empty = {id_ for id_, area in areas.items() if area.shape is not None and not area.shape.area}
    pictureless = (p.id for p in patches if not (p.image.path and p.width and p.height))
    return dict.fromkeys(empty, "nothing of the patch is counted") | dict.fromkeys(
        pictureless, "the study has no picture of the patch"
    )


def _rater_names(study: Study, masked: bool) -> dict[int, str]:
    """An imported reference is often named after whoever made it, so it is masked too."""
    raters, aliases = study.raters(), {}
    if masked:
        references = (r for r in raters if r.kind == Kind.REFERENCE and r.name != RATER_NAME)
        aliases = {each.name: f"Reference {number}" for number, each in enumerate(references, 1)}
        aliases |= people_aliases(study.uuid, raters)
    return {each.id: aliases.get(each.name, each.name) for each in raters}
