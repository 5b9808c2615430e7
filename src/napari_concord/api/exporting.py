"""A study's readings and its patches' outlines: as tables, for other tools, or to train on."""

import os
from pathlib import Path

import pandas as pd

from napari_concord.api.arguments import Names, chosen, name_list
from napari_concord.api.points import editable_table
from napari_concord.api.study_base import StudyBase
from napari_concord.dataset.cells import chosen_annotations
from napari_concord.dataset.labels import Request, choose_for_points
from napari_concord.dataset.options import FORMAT, DatasetOptions, MaskStyle
from napari_concord.dataset.signed import signed_consensus
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.outputs import check_output
from napari_concord.model.reporting import current_progress, tell
from napari_concord.model.words import counted
from napari_concord.store import Study, exporting
from napari_concord.store.decisions import left_out_notices
from napari_concord.store.groups import group_readings
from napari_concord.store.records import counting_rejected
from napari_concord.store.releases import version_notices


class ExportActions(StudyBase):
    def points(
        self,
        *,
        raters: Names = (),
        round: int | None = None,
        labels: str | None = None,
        with_rejected: bool = False,
    ) -> pd.DataFrame:
        """The finished readings as a points table; by default of all raters and rounds.

        `labels` keeps one set of points for each patch, as in `export`.
        """
        store, request = self._store, Request(labels, name_list(raters), round)
        with counting_rejected(with_rejected):
            if labels is None:
                readings = exporting.finished_readings(store, request.raters, round)
                return editable_table(exporting.annotations_of(store, readings).points)
            choice, signed = choose_for_points(store, request), signed_consensus(store, request)
            return editable_table(
                chosen_annotations(store, choice, current_progress(), signed)[0].points
            )

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        format: str | None = None,
        labels: str | None = None,
        raters: Names = (),
        round: int | None = None,
        group: str | None = None,
        outlines: bool = False,
        with_rejected: bool = False,
        mpp: float | None = None,
        tile_px: int | None = None,
        masks: str | None = None,
        disk_radius_um: float | None = None,
        with_controls: bool = False,
        with_names: bool = False,
        mask_raters: bool = False,
    ) -> str:
        """Write the finished readings, in the format that the suffix or `format` names.

        `labels` keeps one set of points for each patch: "consensus", "adjudicated", "best" or a
        rater's name. `group` is a conformity group, such as "p25-100". To a folder and with no
        `format`, it is written for training: images, points and a manifest. `outlines` writes the
        patches' rectangles and no points. Work that the lead rejected is left out, unless
        `with_rejected`. Returns what was written, such as "12 readings".

        `format="dataset"` writes a folder to train on, by default with the labels that `train`
        takes, and the same call resumes it. The arguments from `mpp` on are for that format:
        `masks` is "dots" or "disks", and `with_names` adds those of patients, slides and patches.
        """
        store, target = self._store, Path(path)
        check_output(target)
        request = Request(labels, name_list(raters), round, group)
        options = DatasetOptions(
            mpp=mpp,
            tile_px=tile_px,
            masks=None if masks is None else chosen(MaskStyle, masks, "masks"),
            disk_radius_um=disk_radius_um,
            with_controls=with_controls,
            with_names=with_names,
            mask_raters=mask_raters,
        )
        as_dataset = (format or "").strip().lower() == FORMAT
        _check_together(request, outlines, as_dataset, options)
        if outlines:
            tell(*exporting.export_outlines(store, target, format))
            return "the outlines"
        with counting_rejected(with_rejected):
            if as_dataset:
                written = _export_dataset(store, target, request, options)
            else:
                written = _export_readings(store, target, format, request)
        tell(*left_out_notices(store, with_rejected), *version_notices(store))
        return written


def _check_together(
    request: Request, outlines: bool, as_dataset: bool, options: DatasetOptions
) -> None:
    if request.group is not None and (request.raters or request.round or outlines):
        raise ConcordError(
            "A group chooses the readings itself.",
            Remedy("Drop --rater, --round and --outlines, or --group.", "", about="group"),
        )
    if outlines and (as_dataset or request.labels is not None):
        raise ConcordError(
            "Outlines hold no points, so they have no labels and make no data set.",
            Remedy("Drop --outlines.", "", about="outlines"),
        )
    if not as_dataset and options != DatasetOptions():
        raise ConcordError(
            "A pixel size, tiles, masks, and the choices of controls and names are for a data set.",
            Remedy("Add --format dataset.", "", about="format"),
        )


def _export_readings(store: Study, target: Path, format: str | None, request: Request) -> str:
    if request.group is not None and not format and (target.is_dir() or not target.suffix):
        from napari_concord.experiment.export import export_group  # slow to import

        count = export_group(store, request.group, target, current_progress(), request.labels)
        return f"{counted(count, 'reading')}, the images and a manifest"
    count = _export_points(store, target, format, request)
    if request.group is not None:
        advice = Remedy(
            "For the images and a manifest too, name a folder and no --format.",
            "For the images and a manifest too, choose “A folder of images and points”.",
        )
        tell(Message(advice))
    return counted(count, "reading")


def _export_points(store: Study, target: Path, format: str | None, request: Request) -> int:
    progress = current_progress()
    if request.labels is not None:
        choice, signed = choose_for_points(store, request), signed_consensus(store, request)
        annotations, readings = chosen_annotations(store, choice, progress, signed)
        tell(*exporting.export_annotations(store, annotations, target, format), *choice.notices())
        return len(readings)
    readings = (
        group_readings(store, request.group)
        if request.group is not None
        else exporting.finished_readings(store, request.raters, request.round)
    )
    notices = exporting.export_readings(store, readings, target, format, progress)
    tell(*notices, f"Took {exporting.rounds_text(readings)}.")
    return len(readings)


def _export_dataset(store: Study, target: Path, request: Request, options: DatasetOptions) -> str:
    from napari_concord.dataset.writing import write_dataset  # slow to import

    splits = write_dataset(store, target, request, options, current_progress())["splits"]
    examples = sum(each["examples"] for each in splits)
    cells = sum(sum(each["cells"].values()) for each in splits)
    sizes = ", ".join(f"{each['examples']:,} {each['split']}" for each in splits)
    return f"{counted(examples, 'example')} ({sizes}) with {counted(cells, 'cell')}"
