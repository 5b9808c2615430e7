"""A study's settings, and looking after it: checking, backing up, restoring and moving."""

import os
from pathlib import Path

from napari_concord.api.releases import ReleaseActions
from napari_concord.api.study_base import StudyBase, store_of
from napari_concord.api.transaction import all_or_nothing
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import weighted
from napari_concord.model.reporting import current_progress, tell
from napari_concord.model.words import listed
from napari_concord.store.backups import back_up
from napari_concord.store.checking import check_study
from napari_concord.store.copying import copy_study
from napari_concord.store.logins import shared_login_notices
from napari_concord.store.records import SettingsChanges
from napari_concord.store.release_checks import check_releases
from napari_concord.store.repairs import missing_images, relink_images
from napari_concord.store.restoring import restore_backup


class UpkeepActions(ReleaseActions):
    def settings(self) -> dict[str, float | str | None]:
        """What `configure` can change. The anchor is None while it is chosen automatically."""
        with self._store.connection():
            settings, anchor = self._store.settings, self._store.anchor_name()
        return {
            "radius_um": settings.radius_um,
            "anchor": anchor,
            "quorum": settings.quorum,
            "margin_um": settings.margin_um,
        }

    def configure(
        self,
        *,
        radius_um: float | None = None,
        anchor: str | None = None,
        quorum: float | None = None,
        margin_um: float | None = None,
    ) -> None:
        """Change the settings that are given. An `anchor` of "" is chosen automatically.

        A consensus cell needs more than the share `quorum` of the people. Annotators see
        `margin_um` of tissue around a patch.
        """
        store, changes = self._store, SettingsChanges()
        if radius_um is not None:
            changes["radius_um"] = float(radius_um)
        if quorum is not None:
            changes["quorum"] = float(quorum)
        if margin_um is not None:
            changes["margin_um"] = float(margin_um)
        with all_or_nothing(store):
            if anchor is not None:
                changes["anchor_id"] = store.rater(anchor).id if anchor else None
            if changes:
                store.configure(**changes)

    def check(self) -> list[str]:
        """What is wrong with the database, readings, image files and releases; empty if nothing.

        For each release that is as signed, a notice says what work has gone on since.
        """
        first, then = weighted(current_progress(), 3, 1)
        problems = check_study(self._store, first)
        try:
            checked = check_releases(self._store, then)
        except ConcordError as error:
            return problems or [error.cause]
        tell(*shared_login_notices(self._store))
        tell(*(str(each) for each in checked if not each.problems))
        return problems + [problem for each in checked for problem in each.problems]

    def back_up(self, path: str | os.PathLike[str]) -> None:
        """Write the study as it is now to a new file, even while people work. Without images."""
        back_up(self._store, os.fspath(path), current_progress())

    def copy(self, location: str | os.PathLike[str]) -> None:
        """Copy the study to a new file or an empty PostgreSQL database. It finds its images."""
        copy_study(self._store, os.fspath(location), current_progress())

    def relink(self, folder: str | os.PathLike[str]) -> int:
        """Find moved images under a folder, and return how many were found.

        For a study on PostgreSQL, this computer remembers the folder as the images' root.
        """
        found = relink_images(self._store, Path(folder), current_progress())
        if missing := missing_images(self._store):
            tell(f"Still missing: {listed(image.name for image in missing)}.")
        return found


def restore(
    backup: str | os.PathLike[str], study: StudyBase | str | os.PathLike[str]
) -> Path | None:
    """Put a backup in the place of a study, which may be open, missing or too damaged to open.

    Returns the file that keeps what was replaced, or None if there was nothing.
    """
    target = store_of(study) if isinstance(study, StudyBase) else os.fspath(study)
    return restore_backup(os.fspath(backup), target, current_progress())
