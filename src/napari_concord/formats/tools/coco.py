"""COCO's JSON, with boxes, outlines or key points; and MIDOG's, whose boxes are corners."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from napari_concord.formats.columns import renamed
from napari_concord.formats.drawing import (
    NOT_A_CELL,
    Drawing,
    Sheet,
    number,
    text,
)
from napari_concord.formats.geometry import (
    CORNER,
    XY,
    Outline,
    box,
    outline,
)
from napari_concord.formats.pages import Page, size_notices, write_json
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Annotations, Caveat
from napari_concord.model.entities import Kind
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.words import listed

AGREED = "agreed"  # the rater of MIDOG's final classes
_BOX_UM, _BOX_PX = 10.0, 20.0  # the side of the box that is written around a point
_MAX_VOTES = 100
_OWN_KEYS = {
    *("id", "image_id", "category_id", "bbox", "area", "iscrowd", "segmentation"),
    *("keypoints", "num_keypoints", "score", "attributes", "labels", "name"),
}
_CVAT_FLAGS = ("occluded", "rotation")


def recognises(source: Source) -> bool:
    return isinstance(source.json, dict) and {"images", "annotations"} <= source.json.keys()


def recognises_midog(source: Source) -> bool:
    return recognises(source) and _boxes_are_corners(source) is True


def _boxes_are_corners(source: Source) -> bool | None:
    """Whether a box is x1, y1, x2, y2, and not x, y, width, height. None if either could be."""
    entries = [each for each in source.json["annotations"] if _is_only_a_box(each)]
    boxes = np.array([list(map(number, each["bbox"])) for each in entries]).reshape(len(entries), 4)
    first, second = boxes[:, :2], boxes[:, 2:]
    if not entries or (second <= first).any():
        return False
    areas = np.array([each.get("area") or np.nan for each in entries], float)
    as_sizes, as_corners = (np.allclose(areas, s.prod(axis=1)) for s in (second, second - first))
    if as_sizes or as_corners:
        return not as_sizes
    images = {text(image["id"]): image for image in source.json["images"]}
    sizes = [
        [float(images[text(e["image_id"])].get(side) or np.inf) for side in ("width", "height")]
        for e in entries
    ]
    only_corners_fit = (first + second > np.add(sizes, 1)).any() and (
        second <= np.multiply(sizes, 1.1)
    ).all()
    return True if only_corners_fit or all("labels" in each for each in entries) else None


def _is_only_a_box(entry: Any) -> bool:
    return bool(entry.get("bbox")) and not _key_points(entry) and not _rings(entry)


def read(source: Source) -> Annotations:
    if not source.options.format and _boxes_are_corners(source) is None:
        raise ConcordError(
            f"{source.path} has boxes that could be x, y, width and height, as in COCO, "
            "or two corners, as in MIDOG.",
            Remedy(
                "Name its format, 'coco' or 'midog-coco', with --format, "
                "or --from in `concord convert`.",
                "Choose its “Format”.",
                "format",
            ),
        )
    return _read(source, corners=False)


def read_midog(source: Source) -> Annotations:
    return _read(source, corners=True)


def _read(source: Source, corners: bool) -> Annotations:
    drawing, entries = Drawing(source, CORNER), source.json["annotations"]
    classes = {text(each["id"]): text(each["name"]) for each in source.json.get("categories", ())}
    images = {text(each["id"]): each for each in source.json["images"]}
    names = {key: text(image["file_name"]) for key, image in images.items()}
    if len(set(names.values())) < len(source.json["images"]):
        raise ValueError("two of its images have one name or one id")
    votes = [len(each.get("labels") or ()) for each in entries]
    # Whoever names the rater wants the file as one reading.
    by_votes = any(votes) and not source.given("rater")
    source.leave_unused(["labels"] if any(votes) and not by_votes else [])
    if max(votes, default=0) > _MAX_VOTES:
        raise ValueError(f"a cell has more than {_MAX_VOTES} votes")

    def sheet_of(rater: str, image_id: str) -> Sheet:
        sheet = drawing.sheet(rater, names[image_id])
        if sheet.size is None:
            sheet.state_size(images[image_id].get("width"), images[image_id].get("height"))
        return sheet

    owner, shift = AGREED if by_votes else "", _key_point_shift(entries)
    for key, image in images.items():
        sheet_of(owner, key).finished = image.get("finished") is True
    for entry in source.each("annotation", entries):
        if (image_id := text(entry["image_id"])) not in images:
            raise ValueError("it lies on an image that is not listed")
        fields = {key: value for key, value in entry.items() if key not in _OWN_KEYS}
        fields |= {k: v for k, v in (entry.get("attributes") or {}).items() if k not in _CVAT_FLAGS}
        category = _class(classes, entry["category_id"])
        marks = {owner: drawing.class_among("category", fields | {"category": category})}
        for place, vote in enumerate((entry.get("labels") or ()) if by_votes else (), start=1):
            marks[f"expert_{place}"] = _class(classes, vote)
        for rater, label in marks.items():
            _add(source, sheet_of(rater, image_id), entry, label, corners, shift)
    result = drawing.annotations()
    if by_votes:
        _set_roles(source, result, asked_always=min(votes))
    return result


def _class(classes: dict[Any, str], key: Any) -> str:
    return classes.get(text(key)) or text(key)


def _set_roles(source: Source, result: Annotations, asked_always: int) -> None:
    """An expert who saw only some of the cells would seem to have missed the rest."""
    raters = result.points["rater"]
    kinds = renamed(raters, lambda name: Kind.REFERENCE if name == AGREED else Kind.PERSON)
    result.points["kind"] = kinds
    first = [AGREED, *(f"expert_{place + 1}" for place in range(asked_always))]
    if later := sorted(set(raters.unique()) - set(first)):
        result.points["round"] = np.where(raters.isin(later), 2, 1).astype(np.int32)
        source.notices.append(f"{listed(later)} voted on only some cells, and so is in round 2.")
    source.notices.append(
        Caveat("The experts voted on the same marked cells, so only their classes can differ.")
    )


def _key_points(entry: Any) -> list[XY]:
    values = entry.get("keypoints") or ()
    triples = zip(values[::3], values[1::3], values[2::3], strict=True)
    return [(number(x), number(y)) for x, y, shown in triples if number(shown)]


def _key_point_shift(entries: Any) -> float:
    """COCO's own key points are whole numbers that count pixels, unlike its boxes."""
    marked = [(xy, entry.get("bbox")) for entry in entries for xy in _key_points(entry)]
    whole = all(x.is_integer() and y.is_integer() for (x, y), _ in marked)
    centred = all(b and np.allclose(xy, _box(b, corners=False).centre) for xy, b in marked if whole)
    return 0.5 if whole and not centred else 0.0


def _rings(entry: Any) -> list[list[XY]]:
    outlines = entry.get("segmentation")
    return [
        list(zip(map(number, flat[::2]), map(number, flat[1::2]), strict=True))
        for flat in (outlines if isinstance(outlines, list) else ())  # else a run-length mask
        if flat
    ]


def _box(values: Any, corners: bool) -> Outline:
    x, y, third, fourth = map(number, values)
    return box((x, y), (third, fourth) if corners else (x + third, y + fourth))


def _add(source: Source, sheet: Sheet, entry: Any, label: str, corners: bool, shift: float) -> None:
    score = np.nan if entry.get("score") is None else number(entry["score"])
    points, rings = _key_points(entry), _rings(entry)
    if number(entry.get("iscrowd") or 0) or not (points or rings or entry.get("bbox")):
        source.counts[NOT_A_CELL] += 1
    elif points:
        source.counts[Caveat("Objects whose several key points each became a cell")] += (
            len(points) > 1
        )
        for x, y in points:
            sheet.point((x + shift, y + shift), label, score)
    elif corners and not rings:
        sheet.point(_box(entry["bbox"], corners).centre, label, score)
    else:
        shape = outline(*rings) if rings else _box(entry["bbox"], corners)
        sheet.shape(shape, label, text(entry.get("name")), score=score)


def write(pages: Sequence[Page], path: Path) -> list[str]:
    ids = {name: place for place, name in enumerate(pages[0].colours, start=1)}
    images = []
    entries: list[dict[str, Any]] = []
    for image_id, page in enumerate(pages, start=1):
        images.append(image_entry(image_id, page.image, *page.size, empty=not len(page.xy)))
        side = box_side_px(page.info.mpp_x)
        for (x, y), label, score in zip(page.xy.tolist(), page.labels, page.scores, strict=True):
            entry = cell_entry(len(entries) + 1, image_id, ids[label], x, y, side)
            entries.append(entry | ({} if np.isnan(score) else {"score": float(score)}))
    content = {"info": {}, "images": images, "categories": category_entries(ids)}
    write_json(content | {"annotations": entries}, path)
    return size_notices(pages)


def box_side_px(mpp: float | None) -> float:
    return round(_BOX_UM / mpp, 2) if mpp else _BOX_PX


def image_entry(
    image_id: int, file_name: str, width: int, height: int, empty: bool
) -> dict[str, Any]:
    """COCO itself cannot tell an image that holds no cell from one that nobody has read."""
    entry = {"id": image_id, "file_name": file_name, "width": width, "height": height}
    return entry | ({"finished": True} if empty else {})


def cell_entry(
    entry_id: int, image_id: int, category_id: int, x: float, y: float, side: float
) -> dict[str, Any]:
    """One key point in the middle of a box, so that both kinds of model can learn from it."""
    return {
        "id": entry_id,
        "image_id": image_id,
        "category_id": category_id,
        "bbox": [x - side / 2, y - side / 2, side, side],
        "area": side**2,
        "iscrowd": 0,
        "keypoints": [x, y, 2],
        "num_keypoints": 1,
    }


def category_entries(names: Iterable[str]) -> list[dict[str, Any]]:
    """With ids from 1."""
    usual = {"supercategory": "cell", "keypoints": ["centre"], "skeleton": []}
    return [{"id": place, "name": name} | usual for place, name in enumerate(names, start=1)]
