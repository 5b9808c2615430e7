"""What a model file says about itself. Reading it needs no torch."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from napari_concord.detector.recipes import Architecture
from napari_concord.model.errors import ConcordError
from napari_concord.model.units import MAX_MPP, MIN_MPP
from napari_concord.store.prefill import state_name

SHIPPED_MODEL = Path(__file__).with_name("breast-he.safetensors")
FORMAT_VERSION = 1
_KEY = "napari-concord"
_MAX_CLASSES = 256
# Other names could make the library fetch something, or break the folding of normalisations.
_ENCODERS = re.compile(r"tu-(test_resnet|resnet(18|34|50|101))")


@dataclass(frozen=True)
class ModelInfo:
    classes: tuple[str, ...]
    mpp: float
    architecture: Architecture
    thresholds: tuple[float, ...]
    recipe: Mapping[str, Any]  # its settings, and the seed, steps and patches of the run
    scores: Mapping[str, Any]  # on the validation set; empty if there was none
    checksum: str = ""  # SHA-256 of the stored weights

    @property
    def appearances(self) -> Sequence[Sequence[float]]:
        """Of some images that it learned from. Older models have none."""
        return self.recipe.get("appearances", ())

    def metadata(self) -> dict[str, str]:
        return {_KEY: json.dumps({"version": FORMAT_VERSION, **asdict(self)}, allow_nan=False)}

    def rater_name(self, path: Path) -> str:
        """A model trained again under the same file name is another rater."""
        own = state_name(self.checksum)
        return own if path.stem == own else f"{path.stem}-{self.checksum[:6]}"


@contextmanager
def reading_model(path: Path) -> Iterator[None]:
    """Turn any sign of a missing, damaged or foreign file into one message."""
    from safetensors import SafetensorError

    if not path.is_file():
        raise ConcordError(f"There is no model file at {path}. Check the path.")
    try:
        yield
    except (SafetensorError, OSError, ValueError, TypeError, KeyError, RuntimeError) as error:
        cause = str(error).partition("\n")[0].rstrip(".:")
        raise ConcordError(
            f"{path} is damaged, or is not a model made by concord train ({cause}). "
            "Copy it again from its source, or choose another file."
        ) from error


def read_info(path: Path) -> ModelInfo:
    from safetensors import safe_open

    with reading_model(path), safe_open(path, "numpy") as file:
        text = (file.metadata() or {}).get(_KEY)
        if text is None:
            raise ValueError("it lists no classes or pixel size")
        stored = dict(json.loads(text))
        if (version := stored.pop("version")) > FORMAT_VERSION:
            raise ConcordError(
                f"{path} is a version {version} model, and this napari-concord reads up to "
                f"version {FORMAT_VERSION}. Upgrade napari-concord."
            )
        architecture = stored["architecture"]
        architecture["atrous_rates"] = tuple(architecture["atrous_rates"])
        stored["recipe"] = dict(stored["recipe"])
        stored["architecture"] = Architecture(**architecture)
        stored |= {key: tuple(stored[key]) for key in ("classes", "thresholds")}
        return _checked(ModelInfo(**stored))


def _checked(info: ModelInfo) -> ModelInfo:
    built = info.architecture
    sizes = (built.context_px, built.stride_px, built.spacing_px, built.views, built.tile_px)
    believable = {
        "classes": 0 < len(set(info.classes)) == len(info.classes) <= _MAX_CLASSES
        and all(isinstance(name, str) for name in info.classes),
        "pixel size": MIN_MPP <= info.mpp <= MAX_MPP,
        "thresholds": len(info.thresholds) == len(info.classes)
        and all(0 < threshold <= 1 for threshold in info.thresholds),
        "network": _ENCODERS.fullmatch(built.encoder)
        and all(isinstance(size, int) for size in (*sizes, built.margin_px))
        and built.decoder_channels <= 1024
        and 0 <= built.context_px <= 4096
        and built.stride_px in (2, 4),
        "tiling": 0 <= 4 * built.margin_px <= built.tile_px and 64 <= built.tile_px <= 4096,
        "peak finding": 0 < built.smoothing_px <= 16 and 0 < built.spacing_px <= 32,
        "record of its images": all(
            len(each) == 6 and all(map(math.isfinite, each)) for each in info.appearances
        ),
        "number of views": 1 <= built.views <= 8,
    }
    for subject, sound in believable.items():
        if not sound:
            raise ValueError(f"its {subject} cannot be right")
    return info
