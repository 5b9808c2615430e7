"""Concord's icon: three raters' rings around one nucleus."""

from pathlib import Path

from PIL import Image, ImageDraw

_RINGS = (((512, 400), "#ffd23f"), ((415, 568), "#3fd0ff"), ((609, 568), "#ffffff"))


def write_icon(path: Path) -> None:
    picture = Image.new("RGBA", (1024, 1024))
    pen = ImageDraw.Draw(picture)
    pen.rounded_rectangle((24, 24, 1000, 1000), radius=190, fill="#4b2a7b")
    pen.circle((512, 512), 92, fill="#f49ac1")
    for centre, colour in _RINGS:
        pen.circle(centre, 290, outline=colour, width=56)
    picture.save(path, sizes=[(side, side) for side in (16, 24, 32, 48, 64, 256)])
