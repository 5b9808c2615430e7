"""Moved to the store."""

from napari_concord.store.handouts import DONE, hand_out

__all__ = ["DONE", "hand_out"]
