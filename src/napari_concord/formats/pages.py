"""What a writer is given: one rater's work on one image, in the format's own coordinates."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, indent

import numpy as np
from numpy.typing import NDArray

from napari_concord.formats.options import ImageInfo


class Area(NamedTuple):
    """A region that is no upright rectangle."""

    name: str
    label: str
    polygons: list[list[list[list[float]]]]  # each is its closed outer ring, then its holes


@dataclass(frozen=True)
class Page:
    image: str
    info: ImageInfo
    xy: NDArray[np.float64]
    labels: NDArray[np.object_]
    scores: NDArray[np.float64]  # NaN where there is none
    rectangles: list[tuple[str, list[list[float]]]]  # name, and corners clockwise from top left
    colours: Mapping[str, str]  # "#rrggbb" for every class in the export
    finished: bool  # False for outlines that nobody has worked in yet
    areas: Sequence[Area] = ()
    codes: Mapping[str, str] = field(default_factory=dict)  # such as "CL:0000542", by class
    notes: Mapping[int, str] = field(default_factory=dict)  # by row: "unsure", a comment, or both

    @property
    def size(self) -> tuple[int, int]:
        """The image's width and height or, where a format must have them, the marks' extent."""
        drawn = [*self.xy.tolist(), *(corners[2] for _, corners in self.rectangles), [1, 1]]
        width, height = (math.ceil(max(axis)) for axis in zip(*drawn, strict=True))
        return self.info.width or width, self.info.height or height

    def by_class(self) -> Iterator[tuple[str, NDArray[np.float64]]]:
        for label in sorted(set(self.labels)):
            yield label, self.xy[self.labels == label]

    def rgb(self, label: str) -> list[int]:
        return list(bytes.fromhex(self.colours[label][1:7]))


def size_notices(pages: Sequence[Page]) -> list[str]:
    if all(page.info.width for page in pages):
        return []
    return ["Where an image's size is unknown, the extent of its points was written."]


def write_json(value: object, path: Path) -> None:
    path.write_text(json.dumps(value, allow_nan=False) + "\n", encoding="utf-8")


def write_xml(root: Element, path: Path) -> None:
    indent(root)
    ElementTree(root).write(path, encoding="UTF-8", xml_declaration=True)
