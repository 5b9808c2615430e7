"""Keeping channels from telling controls apart.

Controls often come from one scanner, whose channels have their own order, spelling and colours.
So every image is told under the channels of patches that are no controls.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from napari_concord.model.entities import Patch, PatchSet
from napari_concord.model.names import folded
from napari_concord.model.reporting import tell
from napari_concord.model.words import counted, listed
from napari_concord.slides.channels import Channels, is_plain_colour
from napari_concord.slides.told import Listed, layout_key
from napari_concord.store import Study
from napari_concord.store.channels import recorded_channels, set_told_channels, told_channels

_REMEDY = "which is a giveaway. Choose controls that were imaged like the rest."


class Telling(NamedTuple):
    told: dict[str, Listed]
    notices: list[str]  # for the lead


def retell_channels(study: Study) -> None:
    """After images or their sets have changed, for annotators who work on the study itself."""
    if by_image := recorded_channels(study):
        told, notices = telling(study.patches(), by_image)
        if told != told_channels(study):
            set_told_channels(study, told)
            tell(*notices)


def telling(patches: Sequence[Patch], by_image: Mapping[int, Channels]) -> Telling:
    """An image that is not listed is plain. With no controls, nothing needs hiding."""
    controls, others = Counter[Channels](), Counter[Channels]()
    for patch in patches:
        (controls if patch.set == PatchSet.CONTROL else others)[
            by_image.get(patch.image.id, ())
        ] += 1
    found = Telling({}, [])
    if not (controls and others):
        return found
    if () in controls or () in others:
        # Beside 8-bit pictures, switches would show which ones were stored with more bits.
        for counts in (controls, others):
            for layout in list(filter(is_plain_colour, counts)):
                found.told[layout_key(layout)] = ()
                counts[()] += counts.pop(layout)
    usual: dict[frozenset[str], Channels] = {}
    for layout, _ in others.most_common():
        if layout:
            like = usual.setdefault(_names(layout), layout)
            found.told[layout_key(layout)] = _in_place_of(like, layout)
    for layout, count in controls.most_common():
        if layout and usual:
            like = max(usual.values(), key=lambda each: _likeness(each, layout))
            found.told[layout_key(layout)] = told = _in_place_of(like, layout)
            found.notices.extend(_differences(told, layout, counted(count, "control")))
        elif layout or () not in others:
            unlike = (
                "channels, and no other patch has" if layout else "no channels, as all others do"
            )
            have = counted(count, "control has", "controls have")
            found.notices.append(f"{have} {unlike}, {_REMEDY}")
    return found


def _names(layout: Channels) -> frozenset[str]:
    return frozenset(folded(each.name) for each in layout)


def _likeness(usual: Channels, layout: Channels) -> tuple[bool, bool, int, int]:
    ours, theirs = _names(layout), _names(usual)
    return ours == theirs, ours > theirs, len(ours & theirs), -abs(len(ours) - len(theirs))


def _in_place_of(usual: Channels, layout: Channels) -> Listed:
    """Channels are paired by name, and those left over in their order."""
    places, wanted = {folded(c.name): place for place, c in enumerate(layout)}, _names(usual)
    spare = iter([place for name, place in places.items() if name not in wanted])
    return tuple(
        (each, places[name] if (name := folded(each.name)) in places else next(spare, None))
        for each in usual
    )


def _differences(told: Listed, layout: Channels, controls: str) -> list[str]:
    notices, used = [], {source for _, source in told}
    renamed = [
        f"'{layout[source].name}' as '{channel.name}'"
        for channel, source in told
        if source is not None and folded(layout[source].name) != folded(channel.name)
    ]
    if renamed:
        notices.append(
            f"On {controls}, annotators see the channel {', '.join(renamed)}, as on the other "
            "patches. Check that these are the same stains."
        )
    if extra := [each.name for place, each in enumerate(layout) if place not in used]:
        notices.append(f"On {controls}, annotators do not see {listed(extra)}, which others lack.")
    if lacking := [channel.name for channel, source in told if source is None]:
        notices.append(f"On {controls}, {listed(lacking)} is missing and so dark, {_REMEDY}")
    return notices
