"""The channels of a fluorescence or 16-bit image, and mixing them into one picture."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_concord.model.names import folded
from napari_concord.slides.colour import WHITE, Rgb

Intensities = NDArray[np.float32]
"""One channel, shape (height, width). 1 is the image's white level, whatever its bit depth."""

MAX_CHANNELS = 200
SHOWN_AT_FIRST = 8  # any more add up to white
HEADROOM = 4.0  # the white level is a guess, so this many times as much can still be told apart

_RED, _GREEN, _BLUE = "#ff0000", "#00ff00", "#0000ff"
_PALETTE = (_RED, _GREEN, _BLUE, "#ff00ff", "#00ffff", "#ffff00", "#ff8000", "#ffffff")
_NAME_LENGTH = 60
_NO_NAME = re.compile(r"(c|ch|channel)?[ :_#-]*(\d\d?(:\d+)?)?|red|green|blue|gr[ae]y|[rgb]")
_NUCLEAR = re.compile(r"dapi|hoechst")


@dataclass(frozen=True)
class Channel:
    name: str
    colour: str  # "#rrggbb"

    @property
    def is_named(self) -> bool:
        """Whether the name says more than "Channel 2" or "Red"."""
        return not _NO_NAME.fullmatch(folded(self.name))


Channels = tuple[Channel, ...]
GREY: Channels = (Channel("Grey", "#ffffff"),)
RGB: Channels = (Channel("Red", _RED), Channel("Green", _GREEN), Channel("Blue", _BLUE))


class Mix(NamedTuple):
    """One channel's part in a picture: black up to `low`, and its full colour from `high`."""

    source: int
    colour: str
    low: float = 0.0
    high: float = 1.0


def channels_of(count: int, stated: Sequence[tuple[object, object]] = ()) -> Channels:
    """From whatever a file states as each one's name and colour. No two get the same name."""
    stated = [*stated, *[(None, None)] * count][: min(count, MAX_CHANNELS)]
    names: dict[str, str] = {}
    for number, (name, _) in enumerate(stated, 1):
        own = _tidy(name) or (f"Channel {number}" if count > 1 else GREY[0].name)
        while folded(own) in names:
            own = f"{own} ({number})"
        names[folded(own)] = own
    colours = _colours(list(names), [colour for _, colour in stated])
    return tuple(map(Channel, names.values(), colours))


def _tidy(name: object) -> str:
    text = name if isinstance(name, str) else ""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())[:_NAME_LENGTH]


def _colours(folded_names: list[str], stated: list[object]) -> list[str]:
    colours = [_hex(each) for each in stated]
    if len(colours) == 1:
        return [colours[0] or GREY[0].colour]
    if len(set(colours)) == 1:  # formats write white for a colour that nobody chose
        colours = [None] * len(colours)
    nuclear = next((i for i, name in enumerate(folded_names) if _NUCLEAR.search(name)), None)
    if nuclear is not None and not colours[nuclear] and _BLUE not in colours:
        colours[nuclear] = _BLUE
    spare = cycle([each for each in _PALETTE if each not in colours] or _PALETTE)
    return [each or next(spare) for each in colours]


def _hex(colour: object) -> str | None:
    found = re.fullmatch("#?([0-9a-f]{6})", colour.lower()) if isinstance(colour, str) else None
    return f"#{found[1]}" if found and int(found[1], 16) else None  # black would show nothing


def is_plain_colour(channels: Channels) -> bool:
    """Whether they make an ordinary grey or RGB picture, as from a bright-field camera."""
    colours = [each.colour for each in channels]
    ordinary = colours in ([each.colour for each in own] for own in (GREY, RGB))
    return ordinary and not any(each.is_named for each in channels)


def usual_mix(channels: Channels) -> list[Mix]:
    return [Mix(source, each.colour) for source, each in enumerate(channels[:SHOWN_AT_FIRST])]


def mixed(read: Callable[[int], Intensities], mixes: Iterable[Mix], width: int, height: int) -> Rgb:
    """The channels' light added up. Only one of them is held at a time."""
    total = np.zeros((3, height, width), np.float32)
    for source, colour, low, high in mixes:
        level = read(source) - np.float32(low)
        level *= np.float32(1 / max(high - low, 1e-6))
        level.clip(0, 1, out=level)
        for primary, share in zip(total, bytes.fromhex(colour[1:]), strict=True):
            if share:
                primary += level * np.float32(share)
    np.rint(total.clip(0, WHITE, out=total), out=total)
    return np.stack(list(total.astype(np.uint8)), axis=2)


def intensities(samples: NDArray[np.generic], white: float) -> Intensities:
    scaled = samples.astype(np.float32)
    scaled *= np.float32(1 / white)
    return np.nan_to_num(scaled, copy=False, posinf=HEADROOM, neginf=0)


def on_glass(values: Intensities, opacity: Intensities) -> Intensities:
    """What is transparent is white."""
    return 1 - (1 - values) * opacity.clip(0, 1)
