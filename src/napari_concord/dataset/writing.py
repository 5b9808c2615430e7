"""Writing a data set: a patch at a time, all or nothing, and resuming where it stopped."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from itertools import accumulate
from pathlib import Path
from typing import Any, TextIO

from napari_concord.dataset.card import card_of
from napari_concord.dataset.cells import CellReader, Outcome
from napari_concord.dataset.examples import ExampleWriter, Tile
from napari_concord.dataset.labels import Request
from napari_concord.dataset.manifest import agreement_of, manifest_of
from napari_concord.dataset.options import DatasetOptions
from napari_concord.dataset.pictures import KeptPictures
from napari_concord.dataset.plan import Plan, plan_of
from napari_concord.dataset.rows import Rows
from napari_concord.model.files import new_folder
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.progress import Progress, weighted
from napari_concord.model.regions import CountedArea
from napari_concord.model.reporting import tell
from napari_concord.model.words import counted
from napari_concord.slides.cutting import map_slides
from napari_concord.store import Study

_SUMS = "SHA256SUMS"


def write_dataset(
    study: Study, folder: Path, request: Request, options: DatasetOptions, progress: Progress
) -> dict[str, Any]:
    """Returns the manifest. The folder must be new or empty."""
    scoring, cutting = weighted(progress, 1, 19)
    with new_folder(folder) as draft:
        plan, kept = plan_of(study, request, options), KeptPictures(folder)
        run = _Run(study, plan, draft, kept)
        agreement = agreement_of(study, plan, scoring)
        try:
            with (draft / _SUMS).open("w", encoding="ascii", newline="\n") as sums:
                rows = run.write_examples(sums, cutting)
                manifest = manifest_of(study, plan, rows.totals, draft, agreement)
                text = json.dumps(manifest, indent=1, allow_nan=False)
                (draft / "manifest.json").write_bytes(f"{text}\n".encode())
                checksums = _checksums(draft, "*.*", "coco/*")
                _list(checksums | _checksums(draft, "guideline/*"), sums)
            card = card_of(manifest, checksums | _checksums(draft, _SUMS))
            (draft / "README.md").write_bytes(card.encode())
            progress(1, 1)
        except BaseException:
            if kept.folder.is_dir():
                tell(
                    f"The pictures so far are in {kept.folder}. The same export goes on from them."
                )
            raise
    kept.clear()
    tell(*run.notices(rows))
    return manifest


class _Run:
    def __init__(self, study: Study, plan: Plan, folder: Path, kept: KeptPictures) -> None:
        self._study, self._plan, self._folder = study, plan, folder
        self._writer = ExampleWriter(folder, kept, plan.options, study.settings.radius_um)
        # Which also refuses, before any is cut, a picture that would be too large.
        sizes = [math.prod(plan.grid(patch).counts) for patch in plan.patches]
        *starts, self._total = accumulate(sizes, initial=0)
        self._starts = dict(zip((patch.id for patch in plan.patches), starts, strict=True))
        self._resumed = self._uncounted = 0

    def write_examples(self, sums: TextIO, progress: Progress) -> Rows:
        with ExitStack() as closer:
            rows = Rows(self._folder, self._plan, closer)
            progress(0, self._total)
            for done in closer.enter_context(
                closing(map_slides(self._writer.write, self._tiles()))
            ):
                tile = done.tile
                for example in tile.examples:
                    rows.add(tile, example, self._writer.files(tile.split, example.name))
                _list(done.checksums, sums)
                self._resumed += done.resumed
                progress(self._starts[tile.patch.id] + tile.number + 1, self._total)
            rows.finish()
        return rows

    def _tiles(self) -> Iterator[tuple[Path, Tile]]:
        plan = self._plan
        reader = CellReader(self._study, plan.choice, plan.all_classes)
        for patch in plan.patches:
            area = plan.areas.get(patch.id) or CountedArea.of(patch)
            sets, split = reader.read(patch, area), plan.splits.split[patch.id].value
            self._uncounted += sum(each.uncounted for each in sets)
            path = self._study.image_path(patch.image)
            for tile in self._writer.tiles(patch, split, plan.grid(patch), area, sets):
                yield path, tile

    def notices(self, rows: Rows) -> Iterator[str]:
        plan, choice = self._plan, self._plan.choice
        if self._resumed:
            yield f"Resumed, with {counted(self._resumed, 'picture')} already cut."
        yield from choice.notices()
        if several := sum(len(own) > 1 for own in choice.sources.values()):
            yield Message(
                f"On {counted(several, 'patch')}, each of several readings is an example of its "
                "own.",
                Remedy("--labels consensus gives one.", "The consensus gives one.", "labels"),
            )
        if tied := rows.outcomes[Outcome.TIED]:
            yield f"Left out {counted(tied, 'cell')} on whose class the votes are tied."
        if self._uncounted:
            yield f"Left out {counted(self._uncounted, 'point')} outside the counted area."
        yield from plan.splits.notices(plan.patches)
        sizes = [size for patch in plan.patches for size in plan.grid(patch).mpp]
        if max(sizes) > 1.05 * min(sizes):
            yield Message(
                f"The pixel sizes range from {min(sizes):g} to {max(sizes):g} µm.",
                Remedy("--mpp gives them all one.", "“Pixel size” gives them all one.", "mpp"),
            )


def _checksums(folder: Path, *patterns: str) -> dict[str, str]:
    found = {}
    for path in sorted(path for pattern in patterns for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        found[path.relative_to(folder).as_posix()] = digest
    return found


def _list(checksums: Mapping[str, str], sums: TextIO) -> None:
    sums.writelines(f"{digest}  {name}\n" for name, digest in checksums.items())
