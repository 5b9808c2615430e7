"""Small pictures of single cells, cut from the images."""

import io
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from PIL import Image, ImageDraw

from napari_concord.formats.pattern import files_under
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.names import folded
from napari_concord.slides import Slide, is_image, open_slide
from napari_concord.store import Study

WIDTH_UM = 50.0
_SIDE_PX = 320
_RING_UM = 7.0


@dataclass(frozen=True)
class Ring:
    """A hollow marker around a position in image pixels, x first."""

    xy: tuple[float, float]
    colour: str = "#ffd400"


class CellPictures:
    """Cuts pictures by patch name. One image is open at a time, so ask patch by patch.

    An image that cannot be read gives no picture, and adds its reason to `problems`.
    """

    def __init__(self, paths: Mapping[str, Path]) -> None:
        self._paths = paths
        self._open: Slide | None = None
        self.problems: dict[Path, str] = {}

    @classmethod
    def of_study(cls, study: Study) -> Self:
        patches = study.patches(with_excluded=True)
        return cls({p.name: study.image_path(p.image) for p in patches if p.image.path})

    @classmethod
    def in_folder(cls, folder: Path, images: Iterable[str]) -> Self:
        """For tables, whose patches are named after their images. An ambiguous name gets none."""
        if not folder.is_dir():
            raise ConcordError(f"There is no folder {folder} to take the pictures from.")
        by_name: dict[str, list[Path]] = defaultdict(list)
        for path in filter(is_image, files_under(folder)):
            for name in {path.relative_to(folder).as_posix(), path.name, path.stem}:
                by_name[folded(name)].append(path)
        found = {name: by_name[folded(name.replace("\\", "/"))] for name in images}
        return cls({name: paths[0] for name, paths in found.items() if len(paths) == 1})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._close()

    def has(self, patch: str) -> bool:
        return patch in self._paths and self._paths[patch] not in self.problems

    def jpeg(
        self,
        patch: str,
        xy: tuple[float, float],
        mpp: tuple[float, float],
        rings: Iterable[Ring] | None = None,
        width_um: float = WIDTH_UM,
    ) -> bytes | None:
        """A square of tissue centred on `xy`; by default with one ring there."""
        if not self.has(patch):
            return None
        path, (width, height) = self._paths[patch], (width_um / mpp[0], width_um / mpp[1])
        left, top = xy[0] + 0.5 - width / 2, xy[1] + 0.5 - height / 2
        try:
            pixels = self._slide(path).read_scaled(left, top, width, height, (_SIDE_PX, _SIDE_PX))
        except ConcordError as error:
            self.problems[path] = message_of(error)
            return None
        picture, radius = Image.fromarray(pixels), _SIDE_PX * _RING_UM / width_um
        pen = ImageDraw.Draw(picture)
        for ring in [Ring(xy)] if rings is None else rings:
            x = (ring.xy[0] + 0.5 - left) / width * _SIDE_PX
            y = (ring.xy[1] + 0.5 - top) / height * _SIDE_PX
            # The dark edge keeps a ring visible on any stain, and in black-and-white print.
            for colour, reach, line in (("black", radius + 1, 5), (ring.colour, radius, 3)):
                pen.ellipse((x - reach, y - reach, x + reach, y + reach), None, colour, line)
        buffer = io.BytesIO()
        picture.save(buffer, "JPEG", quality=88)
        return buffer.getvalue()

    def _slide(self, path: Path) -> Slide:
        if self._open is None or self._open.path != path:
            self._close()
            self._open = open_slide(path)
        return self._open

    def _close(self) -> None:
        if self._open is not None:
            self._open.close()
            self._open = None
