"""The reference pictures that stand beside each class's definition."""

import io
from pathlib import Path

from PIL import Image, ImageOps, UnidentifiedImageError

from napari_concord.model.errors import ConcordError
from napari_concord.store import Study
from napari_concord.store.classes import add_example

MAX_SIDE_PX = 1024


def add_picture(study: Study, class_id: int, path: str | Path, caption: str = "") -> None:
    try:
        png = bare_png(Path(path))
    except (UnidentifiedImageError, Image.DecompressionBombError, SyntaxError, ValueError) as error:
        raise ConcordError(f"{path} is not a picture. Choose a PNG or JPEG file.") from error
    except OSError as error:
        raise ConcordError(f"Cannot read {path}: {error.strerror or error}.") from error
    add_example(study, class_id, png, caption.strip())


def bare_png(source: Path | io.BytesIO) -> bytes:
    """A picture at no more than `MAX_SIDE_PX`, without metadata that could name a patient."""
    with Image.open(source) as picture:
        picture.thumbnail((MAX_SIDE_PX, MAX_SIDE_PX))
        pixels = ImageOps.exif_transpose(picture).convert("RGB")
    pixels.info.clear()
    pixels.save(png := io.BytesIO(), "PNG")
    return png.getvalue()
