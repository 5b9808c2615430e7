"""What a writer is given: one rater's work on one image, in the format's own coordinates."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, indent

import numpy as np
from numpy.typing import NDArray

from napari_concord.formats.options import ImageInfo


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

    def by_class(self) -> Iterator[tuple[str, NDArray[np.float64]]]:
        for label in sorted(set(self.labels)):
            yield label, self.xy[self.labels == label]

    def rgb(self, label: str) -> list[int]:
        return list(bytes.fromhex(self.colours[label][1:7]))


def write_json(value: object, path: Path) -> None:
    path.write_text(json.dumps(value, allow_nan=False) + "\n", encoding="utf-8")


def write_xml(root: Element, path: Path) -> None:
    indent(root)
    ElementTree(root).write(path, encoding="UTF-8", xml_declaration=True)
