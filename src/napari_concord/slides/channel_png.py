"""A PNG that carries its channels, as a packet's picture of a fluorescence image does.

Any viewer shows the picture. Each channel is a private chunk before it: the name, a zero byte,
the colour, a zero byte, and a 16-bit grey PNG of the same size.
"""

import io
import struct
from collections.abc import Iterable, Sequence
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from napari_concord.slides.channels import HEADROOM, Channel, Channels, Intensities, channels_of
from napari_concord.slides.colour import Rgb

STORED_WHITE = int(2**16 // HEADROOM) - 1
_CHUNK = b"chAn"
_HEADER = struct.Struct(">16xIIBB")  # width, height, bit depth and colour type
_GREY = 0


def png_header(png: bytes) -> tuple[int, int, int, int]:
    return _HEADER.unpack_from(png)


def with_channels(picture: Rgb, channels: Iterable[tuple[Channel, Intensities]]) -> bytes:
    chunks, file = PngInfo(), io.BytesIO()
    for channel, values in channels:
        stored = np.rint(values * STORED_WHITE).clip(0, 2**16 - 1).astype(np.uint16)
        png = bytes(imagecodecs.png_encode(stored, level=1))
        chunks.add(_CHUNK, b"\0".join([channel.name.encode(), channel.colour.encode(), png]))
    Image.fromarray(picture).save(file, "PNG", pnginfo=chunks, compress_level=1)
    return file.getvalue()


def carried_channels(
    private_chunks: Sequence[tuple[Any, ...]], size: tuple[int, int]
) -> tuple[Channels, list[bytes]]:
    """The channels, and the PNG of each."""
    stated, pngs = [], []
    for kind, content, *_ in private_chunks:
        if kind == _CHUNK:
            name, colour, png = content.split(b"\0", 2)
            if png_header(png) != (*size, 16, _GREY):
                raise ValueError("a channel does not fit its picture")
            stated.append((name.decode(), colour.decode()))
            pngs.append(png)
    return (channels_of(len(stated), stated) if stated else ()), pngs


def decoded_channel(png: bytes) -> NDArray[np.uint16]:
    return np.atleast_3d(imagecodecs.png_decode(png))[..., 0]
