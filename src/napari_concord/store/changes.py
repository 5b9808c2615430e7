"""Changes to a reading's points, and the bytes that store them."""

import struct
from dataclasses import dataclass, field

import numpy as np

from napari_concord.model.errors import ConcordError
from napari_concord.model.points import POINT_DTYPE, Points, new_points

PACKING_VERSION = 1
_HEADER = struct.Struct("<BI")  # the version, and how many of the points are removed ones


@dataclass(frozen=True)
class Change:
    """Points taken out and points put in. A moved point is in both, under one id."""

    removed: Points = field(default_factory=new_points)
    added: Points = field(default_factory=new_points)

    def inverse(self) -> "Change":
        return Change(self.added, self.removed)

    def pack(self) -> bytes:
        header = _HEADER.pack(PACKING_VERSION, len(self.removed))
        return header + self.removed.tobytes() + self.added.tobytes()

    @classmethod
    def unpack(cls, packed: bytes) -> "Change":
        """The arrays are read-only views of `packed`."""
        if len(packed) < _HEADER.size or (len(packed) - _HEADER.size) % POINT_DTYPE.itemsize:
            raise ConcordError("Stored points are damaged. Restore the study from a backup.")
        version, removed = _HEADER.unpack_from(packed)
        if version != PACKING_VERSION:
            raise ConcordError("These points are from a newer version. Upgrade napari-concord.")
        points = np.frombuffer(packed, POINT_DTYPE, offset=_HEADER.size)
        return cls(points[:removed], points[removed:])


def pack_points(points: Points) -> bytes:
    """A snapshot is the change that makes its points out of nothing."""
    return Change(added=points).pack()


def unpack_points(packed: bytes) -> Points:
    return Change.unpack(packed).added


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
