"""A study's results: the table of counts, and the sheet for one case."""

import os
from pathlib import Path
from typing import Any

from napari_concord.agreement.unit_counts import Unit, unit_names
from napari_concord.analyses.documents.case_sheet import case_sheet
from napari_concord.api.arguments import chosen
from napari_concord.api.counts import Counts, counts
from napari_concord.api.study_base import StudyBase
from napari_concord.model.entities import Patch, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.names import unknown_name
from napari_concord.model.outputs import check_output
from napari_concord.model.reporting import current_progress
from napari_concord.model.words import listed
from napari_concord.store.indexing import index_of


class CountActions(StudyBase):
    def counts(self, **options: Any) -> Counts:
        """Each rater's counts and indices. The keywords are those of `napari_concord.counts`."""
        return counts(self, **options)

    def write_case_sheet(
        self,
        path: str | os.PathLike[str],
        case: str,
        rater: str | None = None,
        *,
        by: str = "patch",
        round: int | None = None,
    ) -> None:
        """Write one HTML page on a patch or, as `by` says, on an image, a slide or a patient.

        It is of the rater's latest round unless one is given, and says if a reading is still open.
        The rater can be left out if only one has counted the case.
        """
        from napari_concord.render.html import check_destination, write_html  # loads matplotlib

        store, unit = self._store, chosen(Unit, by, "by")
        check_destination(target := Path(path))
        check_output(target)
        with store.connection():
            patches = store.patches()
            names = unit_names(index_of(store, [], patches), unit).tolist()
            own = [patch for patch, name in zip(patches, names, strict=True) if name == case]
            if not own:
                raise unknown_name(case, unit.value, dict.fromkeys(names))
            readings = self._case_readings(case, own, rater, round)
            document = case_sheet(store, unit, case, readings, len(own) - len(readings))
        write_html(document, target, current_progress())

    def _case_readings(
        self, case: str, patches: list[Patch], rater: str | None, round: int | None
    ) -> list[Reading]:
        store = self._store
        equal: dict[str, object] = {"repeat": 0, "state": (State.OPEN, State.FINISHED)}
        equal |= {} if rater is None else {"rater_id": store.rater(rater).id}
        equal |= {} if round is None else {"round": round}
        readings = [each for each in store.readings_on(patches, **equal) if each.head]
        if not readings:
            who = "Nobody has" if rater is None else f"'{rater}' has not"
            raise ConcordError(
                f"{who} counted '{case}'{f' in round {round}' if round else ' yet'}."
            )
        if len(ids := {each.rater_id for each in readings}) > 1:
            names = listed(each.name for each in store.raters() if each.id in ids)
            choose = Remedy(
                "Name one with --rater.", "Choose whose in “Annotate as…”.", about="rater"
            )
            raise ConcordError(f"Several raters counted '{case}': {names}.", choose)
        latest = max(each.round for each in readings)
        return [each for each in readings if each.round == latest]
