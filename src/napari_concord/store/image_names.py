"""Finding the study's image that another tool's file speaks of."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from napari_concord.formats import ImageInfo
from napari_concord.model.entities import Image
from napari_concord.model.errors import ConcordError
from napari_concord.model.names import folded
from napari_concord.model.places import long_path
from napari_concord.model.words import listed
from napari_concord.store.study import Study


def _parts(path: str) -> list[str]:
    return folded(path).replace("\\", "/").split("/")


def _stems(file_name: str) -> set[str]:
    return {file_name.rpartition(".")[0], file_name.rpartition(".ome.")[0]} - {""}


def _shared_folders(ours: list[str], theirs: list[str]) -> int:
    """How many folders agree, counting back from the file."""
    pairs = list(zip(ours[-2::-1], theirs[-2::-1], strict=False))
    return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))


class ImageNames:
    """Matches by path, then by file name, then by file name without its suffix."""

    def __init__(self, images: Iterable[Image], root: Path | None = None) -> None:
        self._root = root
        self._by_path: dict[str, Image] = {}
        self._by_file: dict[str, list[Image]] = defaultdict(list)
        self._by_stem: dict[str, list[Image]] = defaultdict(list)
        for image in images:
            self._by_path[image.path or image.name] = image
            file_name = _parts(image.path or image.name)[-1]
            self._by_file[file_name].append(image)
            for stem in _stems(file_name):
                self._by_stem[stem].append(image)

    def find(self, name: str) -> Image | None:
        if name in self._by_path:
            return self._by_path[name]
        parts = _parts(name)
        found = self._by_file.get(parts[-1]) or self._by_stem.get(parts[-1], [])
        shared = [_shared_folders(_parts(image.path or image.name), parts) for image in found]
        most = max(shared, default=0)
        best = [image for image, count in zip(found, shared, strict=True) if count == most]
        if len(best) > 1:
            raise ConcordError(
                f"The image '{name}' could be any of {listed(each.path for each in best)}. "
                "Give its folder too."
            )
        return best[0] if best else None

    def shortest(self, image: Image) -> str:
        """A name that `find` takes back to this image."""
        shares_name = len(self._by_file[_parts(image.path or image.name)[-1]]) > 1
        return image.path if shares_name and image.path else image.name

    def info(self, name: str) -> ImageInfo | None:
        """For the formats that are in µm, or that start at the scanned area."""
        if (image := self.find(name)) is None:
            return None
        path = long_path(self._root / image.path) if self._root and image.path else None
        bounds = image.bounds_x, image.bounds_y
        return ImageInfo(image.width, image.height, image.mpp_x, image.mpp_y, bounds, path)


def names_in(study: Study) -> ImageNames:
    """The study's images, with their files where this computer knows their folder."""
    images = study.images()
    try:
        return ImageNames(images, study.root)
    except ConcordError:
        return ImageNames(images)
