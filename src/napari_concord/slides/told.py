"""An image's channels under the names and colours that annotators are told."""

import hashlib
from collections.abc import Mapping

from napari_concord.model.names import folded
from napari_concord.slides.channels import Channel, Channels

Listed = tuple[tuple[Channel, int | None], ...]
"""Each channel as it is told, with its place in the image, or None if the image lacks it."""

Told = Mapping[str, Listed]
"""By `layout_key`. An empty list makes the image a plain picture."""


def layout_key(channels: Channels) -> str:
    """Annotators can read it, so it does not spell out the names that it stands for."""
    names = "\n".join(folded(each.name) for each in channels)
    return hashlib.sha256(names.encode()).hexdigest()[:16]


def as_told(channels: Channels, told: Told) -> Listed:
    if channels and told and (listed := told.get(layout_key(channels))) is not None:
        return listed
    return tuple((each, source) for source, each in enumerate(channels))
