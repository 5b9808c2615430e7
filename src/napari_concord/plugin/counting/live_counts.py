"""The counts of the reading being edited, kept up to date one edit at a time."""

import math
from collections import Counter

import numpy as np
from psygnal import Signal
from qtpy.QtCore import QObject

from napari_concord.agreement.measures import CountSummary, summarise
from napari_concord.campaign.blindness import told_mpps
from napari_concord.campaign.plan import packet_of
from napari_concord.model.entities import Patch
from napari_concord.model.points import Points, new_points, xy_of
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.counting.region_picture import RegionPicture
from napari_concord.store.changes import Change
from napari_concord.store.indices import counts_by_name, indices_of

_OUTSIDE = "That point is in the hatched area. It is kept, but not counted."


class LiveCounts(QObject):
    """Also shows the regions, and crosses out the points that they leave out.

    It lasts as long as the window, so regions show whichever dock is in front.
    """

    changed = Signal()

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self.counts: Counter[int] = Counter()  # by class id, within the counted area
        self.outside = new_points()
        self.area_mm2 = math.nan
        self.is_rounded = False  # the area is from a pixel size that several scanners share
        self._workspace = workspace = context.workspace
        self._crosses = context.canvas.markers("not counted")
        self._picture = RegionPicture(context)
        self._told_mpps: dict[float, float] = {}
        workspace.closing.connect(self._forget_study)
        workspace.editor_changed.connect(self._recount)
        workspace.regions_changed.connect(self._recount)
        workspace.structure_changed.connect(self._on_structure_changed)
        workspace.edited.connect(self._on_edited)
        self._recount()

    @classmethod
    def of(cls, context: WindowContext) -> "LiveCounts":
        """The window's live counts, made on first use."""
        return context.findChild(cls) or cls(context)

    def summary(self) -> CountSummary:
        classes, settings = self._workspace.classes, self._workspace.settings
        counts = counts_by_name(classes, self.counts)
        return summarise(counts, self.area_mm2, indices_of(settings, classes))

    def _recount(self) -> None:
        editor = self._workspace.editor
        self.counts, self.outside = Counter(), new_points()
        self._measure()
        self._follow(Change(added=editor.points) if editor else Change())
        self._cross_out()

    def _on_structure_changed(self) -> None:
        self._measure()
        self.changed.emit()

    def _on_edited(self, change: Change) -> None:
        before = self.outside
        self._follow(change)
        if self.outside is not before:
            self._cross_out()
            if len(change.added) == 1 and len(self.outside) > len(before):
                self._workspace.hint.emit(_OUTSIDE)

    def _follow(self, change: Change) -> None:
        (gone, gone_outside), (new, new_outside) = map(self._split, (change.removed, change.added))
        self.counts.subtract(_by_class(gone))
        self.counts.update(_by_class(new))
        if len(gone_outside) or len(new_outside):
            kept = self.outside[~np.isin(self.outside["id"], gone_outside["id"])]
            self.outside = np.concatenate([kept, new_outside])
        self.changed.emit()

    def _split(self, points: Points) -> tuple[Points, Points]:
        """Those that are counted, and the others."""
        area = self._workspace.area
        if not (area and area.regions and len(points)):
            return points, points[:0]
        inside = area.holds(xy_of(points))
        return points[inside], points[~inside]

    def _cross_out(self) -> None:
        self._crosses.show(xy_of(self.outside), "#e6e6e6", "x", size=0.6)

    def _measure(self) -> None:
        workspace = self._workspace
        patch, area = workspace.patch, workspace.area
        self.is_rounded = not workspace.is_in_charge
        self.area_mm2 = area.area_mm2(*self._mpp(patch)) if patch and area else math.nan

    def _mpp(self, patch: Patch) -> list[float]:
        """An exact density gives away the scanner, which controls often share.

        So an annotator in a team gets the pixel size that a packet would state.
        """
        workspace, mpp = self._workspace, [patch.image.mpp_x, patch.image.mpp_y]
        if not (self.is_rounded and workspace.study) or packet_of(workspace.settings):
            return mpp
        if not self._told_mpps.keys() >= set(mpp):
            self._told_mpps = told_mpps([*workspace.study.patches(), patch])
        return [self._told_mpps[each] for each in mpp]

    def _forget_study(self) -> None:
        self._told_mpps = {}


def _by_class(points: Points) -> dict[int, int]:
    class_ids, counts = np.unique(points["class_id"], return_counts=True)
    return dict(zip(class_ids.tolist(), counts.tolist(), strict=True))
