"""Changes to a reading's points, and the bytes that store them."""

import struct
import zlib
from dataclasses import dataclass, field

import numpy as np

from napari_concord.model.errors import ConcordError
from napari_concord.model.points import POINT_DTYPE, Points, new_points
from napari_concord.store.database import RESTORE_IT, Damaged

PACKING_VERSION = 2  # version 1 had no checksum, and is still read
_HEADER = struct.Struct("<BI")  # the version, and how many of the points are removed ones
CHECKSUM_BYTES = 4  # at the end: the CRC-32 of all before it, little-endian
_CRC_OF_WHOLE = 0x2144DF1C  # what any bytes that end in their own CRC-32 add up to


@dataclass(frozen=True)
class Change:
    """Points taken out and points put in. A moved point is in both, under one id."""

    removed: Points = field(default_factory=new_points)
    added: Points = field(default_factory=new_points)

    def inverse(self) -> "Change":
        return Change(self.added, self.removed)

    def pack(self) -> bytes:
        header = _HEADER.pack(PACKING_VERSION, len(self.removed))
        return sealed(header + self.removed.tobytes() + self.added.tobytes())

    @classmethod
    def unpack(cls, packed: bytes) -> "Change":
        """The arrays are read-only views of `packed`."""
        points, removed = _unpacked(packed)
        return cls(points[:removed], points[removed:])


def pack_points(points: Points) -> bytes:
    """A snapshot is the change that makes its points out of nothing."""
    return Change(added=points).pack()


def unpack_points(packed: bytes) -> Points:
    points, removed = _unpacked(packed)
    return points[removed:]


def with_checksum(packed: bytes) -> bytes:
    """Bytes of version 1 as today's. Any others stay as they are."""
    is_old = isinstance(packed, bytes) and packed[:1] == b"\1"
    return sealed(bytes([PACKING_VERSION]) + packed[1:]) if is_old else packed


def sealed(content: bytes) -> bytes:
    return content + zlib.crc32(content).to_bytes(CHECKSUM_BYTES, "little")


def is_whole(packed: bytes) -> bool:
    """Whether bytes are as `sealed` left them."""
    return zlib.crc32(packed) == _CRC_OF_WHOLE


def _unpacked(packed: bytes) -> tuple[Points, int]:
    if isinstance(packed, bytes) and len(packed) >= _HEADER.size:
        version, removed = _HEADER.unpack_from(packed)
        if version == 1 or is_whole(packed):
            if version > PACKING_VERSION:
                raise ConcordError("These points are from a newer version. Upgrade napari-concord.")
            size = len(packed) - _HEADER.size - CHECKSUM_BYTES * (version > 1)
            count, rest = divmod(size, POINT_DTYPE.itemsize)
            if not rest and removed <= count:
                return np.frombuffer(packed, POINT_DTYPE, count, _HEADER.size), removed
    raise Damaged("Its stored points are damaged.", RESTORE_IT)


class PointBuffer:
    """Points with room to grow, so that a click among a million copies none of them."""

    def __init__(self, points: Points) -> None:
        self._size = len(points)
        self._rows = self._with_room(points, 0)

    @property
    def points(self) -> Points:
        """A read-only view, in no set order, that holds until the next change."""
        view = self._rows[: self._size]
        view.flags.writeable = False
        return view

    def apply(self, change: Change) -> None:
        if len(change.removed):
            gone = np.isin(self.points["id"], change.removed["id"])
            self._size -= int(gone.sum())
            holes = np.flatnonzero(gone[: self._size])
            self._rows[holes] = self._rows[self._size + np.flatnonzero(~gone[self._size :])]
        end = self._size + len(change.added)
        if end > len(self._rows):
            self._rows = self._with_room(self.points, len(change.added))
        self._rows[self._size : end] = change.added
        self._size = end

    @staticmethod
    def _with_room(points: Points, more: int) -> Points:
        rows = np.empty((len(points) + more) * 5 // 4 + 256, POINT_DTYPE)
        rows[: len(points)] = points
        return rows
