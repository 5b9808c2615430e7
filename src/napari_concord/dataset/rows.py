"""The rows of a data set's tables, and the totals that they add up to."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from napari_concord.dataset.cells import Outcome, VotedCells
from napari_concord.dataset.examples import Example, Tile
from napari_concord.dataset.labels import Rule
from napari_concord.dataset.plan import Plan
from napari_concord.dataset.splits import SECRET
from napari_concord.dataset.tables import CocoFile, Table

_TEXT, _WHOLE, _REAL, _FLAG = pa.string(), pa.int32(), pa.float64(), pa.bool_()
_DECIMALS = 4
_OUTCOMES = np.array([each.name.lower().replace("_", " ") for each in Outcome])


@dataclass
class Totals:
    """Of one split."""

    patches: set[int] = field(default_factory=set)
    examples: int = 0
    counted_mm2: float = 0.0
    cells: Counter[int] = field(default_factory=Counter)  # by label


class Rows:
    def __init__(self, folder: Path, plan: Plan, closer: ExitStack) -> None:
        self._folder, self._plan, self._closer = folder, plan, closer
        self._names = np.array([each.name for each in plan.classes], object)
        self._vote_columns = [f"votes_{name}" for name in self._names]
        place = {"example": _TEXT, "split": _TEXT, "image": _TEXT, "x": _REAL, "y": _REAL}
        votes = dict.fromkeys([*self._vote_columns, "not_marked", "voters"], _WHOLE)
        label = {"class": _TEXT, "class_id": _WHOLE}
        self._examples = Table(folder / "examples", _example_columns(plan), closer)
        self._points = Table(folder / "points", place | label | votes, closer)
        self._others = Table(folder / "other_cells", place | {"reason": _TEXT} | votes, closer)
        self._coco: dict[str, CocoFile] = {}
        self.totals: dict[str, Totals] = defaultdict(Totals)
        self.outcomes: Counter[int] = Counter()

    def add(self, tile: Tile, example: Example, files: Mapping[str, str]) -> None:
        labelled = example.cells.take(example.cells.labelled)
        others = example.cells.take(~example.cells.labelled)
        row = self._example_row(tile, example)
        row |= {"cells": len(labelled.xy), **files}
        self._examples.add(row)
        classes = {"class": self._names[labelled.labels], "class_id": labelled.labels + 1}
        self._points.add(self._cell_columns(row, tile, labelled) | classes, len(labelled.xy))
        reasons = {"reason": _OUTCOMES[others.outcomes]}
        self._others.add(self._cell_columns(row, tile, others) | reasons, len(others.xy))
        if tile.split not in self._coco:
            path = self._folder / "coco" / f"{tile.split}.json"
            self._coco[tile.split] = CocoFile(path, self._names.tolist(), self._closer)
        self._coco[tile.split].add(row, _on_tile(tile, labelled), labelled.labels)
        totals = self.totals[tile.split]
        totals.patches.add(tile.patch.id)
        totals.examples += 1
        totals.counted_mm2 += row["counted_mm2"]
        totals.cells.update(labelled.labels.tolist())
        self.outcomes.update(others.outcomes.tolist())

    def finish(self) -> None:
        for table in (self._examples, self._points, self._others):
            table.flush()
        for file in self._coco.values():
            file.finish()
        _write_readings(self._folder, self._plan, self._closer)

    def _example_row(self, tile: Tile, example: Example) -> dict[str, Any]:
        plan, patch, box, image = self._plan, tile.patch, tile.box, tile.patch.image
        source, (mpp_x, mpp_y) = plan.choice.sources[patch.id][example.source], tile.grid.mpp
        rater = plan.rater_names[source.readings[0].rater_id]
        source_x, source_y = tile.grid.to_image(box.x, box.y)
        # The table takes only those that it has columns for.
        return (
            {"example": example.name, "split": tile.split, "width": box.width, "height": box.height}
            | {"mpp_x": mpp_x, "mpp_y": mpp_y, "case": plan.splits.case[patch.id]}
            | {"patch": patch.id, "left": box.x, "top": box.y, "voters": example.cells.voters}
            | {"labels": Rule.CONSENSUS.value if source.by_vote else rater}
            | {"round": source.round, "assisted": source.assisted}
            | {"counted_mm2": round(tile.counted.area * mpp_x * mpp_y / 1e6, 12)}
            | {"patch_name": patch.name, "slide": image.slide, "patient": image.patient}
            | {"source": image.name, "source_x": source_x, "source_y": source_y}
            | {"source_mpp_x": image.mpp_x, "source_mpp_y": image.mpp_y}
            | {f"attribute_{key}": str(value) for key, value in patch.attributes.items()}
        )

    def _cell_columns(
        self, row: Mapping[str, Any], tile: Tile, cells: VotedCells
    ) -> dict[str, Any]:
        x, y = _on_tile(tile, cells).T
        return (
            {key: row[key] for key in ("example", "split", "image", "voters")}
            | {"x": x, "y": y, "not_marked": cells.voters - cells.votes.sum(axis=1)}
            | dict(zip(self._vote_columns, cells.votes.T, strict=False))
        )


def _on_tile(tile: Tile, cells: VotedCells) -> np.ndarray:
    return np.round(cells.xy - tile.box[:2], _DECIMALS)


def _example_columns(plan: Plan) -> dict[str, pa.DataType]:
    files = ["image", *["mask"] * bool(plan.options.masks), "ignore"]
    columns = (
        _typed(["example", "split", *files], _TEXT)
        | _typed(["width", "height"], _WHOLE)
        | _typed(["mpp_x", "mpp_y"], _REAL)
        | _typed(["case", "patch", "left", "top"], _WHOLE)
        | {"labels": _TEXT, "round": _WHOLE, "assisted": _FLAG, "voters": _WHOLE}
        | {"cells": _WHOLE, "counted_mm2": _REAL}
    )
    if not plan.options.with_names:
        return columns
    attributes = sorted({key for patch in plan.patches for key in patch.attributes})
    return (
        columns
        | _typed(["patch_name", "slide", "patient", "source"], _TEXT)
        | _typed(["source_x", "source_y", "source_mpp_x", "source_mpp_y"], _REAL)
        | _typed([f"attribute_{key}" for key in attributes], _TEXT)
    )


def _typed(names: Sequence[str], kind: pa.DataType) -> dict[str, pa.DataType]:
    return dict.fromkeys(names, kind)


def _write_readings(folder: Path, plan: Plan, closer: ExitStack) -> None:
    """A control that stays out is listed without its patch or its count, which are secret."""
    choice, names = plan.choice, plan.rater_names
    columns = {"patch": _WHOLE} | _typed(["patch_name"] * plan.options.with_names, _TEXT)
    columns |= {"split": _TEXT, "rater": _TEXT, "round": _WHOLE, "assisted": _FLAG}
    columns |= {"cells": _WHOLE, "use": _TEXT, "reason": _TEXT}
    table = Table(folder / "readings", columns, closer)

    def shown_id(patch_id: int) -> int:
        return 0 if plan.splits.barred.get(patch_id) == SECRET else patch_id

    for each in sorted(
        choice.readings, key=lambda r: (shown_id(r.patch_id), names[r.rater_id], r.round)
    ):
        row: dict[str, Any] = {"rater": names[each.rater_id], "use": choice.use(each).value}
        row |= {"round": each.round, "assisted": each.assisted}
        row |= {"reason": choice.reasons.get(each.uuid)}
        if shown_id(each.patch_id):
            row |= {"patch": each.patch_id, "patch_name": plan.patch_names[each.patch_id]}
            row |= {"cells": each.cells}
        if each.patch_id in choice.sources:
            row |= {"split": plan.splits.split[each.patch_id].value}
        table.add(row)
    table.flush()
