"""The channels of a study's images, and what annotators are told of them."""

from collections import defaultdict
from collections.abc import Mapping

import sqlalchemy as sa

from napari_concord.slides.channels import Channel, Channels
from napari_concord.slides.told import Listed, Told
from napari_concord.store import schema
from napari_concord.store.records import Records

_PLAIN = Channel("", "")  # the one row of a layout that is told as a plain picture


def record_channels(study: Records, by_image: Mapping[int, Channels]) -> None:
    """For new images. Plain ones need no row."""
    rows = [
        {"image_id": id_, "channels": [[each.name, each.colour] for each in channels]}
        for id_, channels in by_image.items()
        if channels
    ]
    if rows:
        with study.transaction() as db:
            db.execute(schema.image_channels.insert(), rows)


def recorded_channels(study: Records) -> dict[int, Channels]:
    """By image id, as they were when the image was added."""
    with study.connection() as db:
        rows = db.execute(schema.image_channels.select()).all()
    return {id_: tuple(Channel(*each) for each in channels) for id_, channels in rows}


def told_channels(study: Records) -> dict[str, Listed]:
    table = schema.told_channel
    told: dict[str, list[tuple[Channel, int | None]]] = defaultdict(list)
    with study.connection() as db:
        for _, name, colour, sources in db.execute(table.select().order_by(table.c.position)):
            for key, source in sources.items():
                told[key] += [(Channel(name, colour), source)] * bool(name)
    return {key: tuple(listed) for key, listed in told.items()}


def set_told_channels(study: Records, told: Told) -> None:
    """Layouts that are told alike share their rows, so that none can be seen to be the odd one."""
    alike: dict[Channels, list[str]] = defaultdict(list)
    for key in sorted(told):
        alike[tuple(channel for channel, _ in told[key])].append(key)
    rows = [
        {"name": channel.name, "colour": channel.colour}
        | {"sources": {key: told[key][place][1] if channels else None for key in keys}}
        for channels, keys in alike.items()
        for place, channel in enumerate(channels or [_PLAIN])
    ]
    with study.transaction() as db:
        db.execute(sa.delete(schema.told_channel))
        if rows:
            numbered = [row | {"position": position} for position, row in enumerate(rows)]
            db.execute(schema.told_channel.insert(), numbered)
