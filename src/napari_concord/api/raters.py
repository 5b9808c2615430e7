"""Who is in a study, and mending their names."""

import pandas as pd

from napari_concord.api.arguments import Names, chosen, name_list
from napari_concord.api.decisions import DecisionActions
from napari_concord.api.transaction import all_or_nothing
from napari_concord.campaign.planning import deal_again
from napari_concord.model.entities import Kind
from napari_concord.model.reporting import current_progress, tell
from napari_concord.model.words import counted
from napari_concord.store import repairs
from napari_concord.store.backups import keep_backup
from napari_concord.store.tallies import rater_tally


class RaterActions(DecisionActions):
    def raters(self) -> pd.DataFrame:
        """One row a rater: rater, kind, paused, and their finished readings and points."""
        return rater_tally(self._store).reset_index(drop=True)

    def add_raters(self, names: Names, *, kind: str = "person") -> int:
        """Add those that the study lacks, and return how many that were.

        `kind` is "person", "model" or "reference". Only people enter a kappa or a vote.
        """
        store, its_kind = self._store, chosen(Kind, kind, "kind")
        with all_or_nothing(store):
            known = {rater.id for rater in store.raters()}
            return len({store.ensure_rater(n, its_kind).id for n in name_list(names)} - known)

    def change_rater(self, rater: str, *, name: str | None = None, kind: str | None = None) -> None:
        """Give a rater another name, or another kind. A campaign's queues follow the kind."""
        store = self._store
        with all_or_nothing(store):
            found = store.rater(rater)
            if name is not None and name != found.name:
                repairs.rename_rater(store, found.id, name)
            if kind is not None and kind != found.kind:
                repairs.set_rater_kind(store, found.id, chosen(Kind, kind, "kind"))
                deal_again(store)

    def merge_raters(self, rater: str, into: str) -> None:
        """Give a rater's readings to another, and remove the first. A backup is made before.

        Where both read a patch in one round, the first's reading becomes a repeat.
        """
        store = self._store
        with all_or_nothing(store):
            going, staying = store.rater(rater), store.rater(into)
            repairs.check_rater_merge(going, staying)
            keep_backup(store, "before-merging-raters", current_progress())
            repeats = repairs.merge_raters(store, going.id, staying.id)
            deal_again(store)
        if repeats:
            tell(f"Kept {counted(repeats, 'reading as a repeat', 'readings as repeats')}.")
