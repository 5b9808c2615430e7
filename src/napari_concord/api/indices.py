"""A study's indices, and the number of cells that annotators aim for."""

import pandas as pd

from napari_concord.api.arguments import Names, name_list
from napari_concord.api.study_base import StudyBase
from napari_concord.api.transaction import all_or_nothing
from napari_concord.model.errors import ConcordError
from napari_concord.model.indices import PRESETS, parse_index
from napari_concord.model.names import folded, unknown_name
from napari_concord.model.words import listed
from napari_concord.store.classes import add_classes
from napari_concord.store.indices import counted_as, indices_of, set_indices, stored_indices


class IndexActions(StudyBase):
    def indices(self) -> pd.DataFrame:
        """One row an index: name, formula and cut_off."""
        with self._store.connection():
            found = indices_of(self._store.settings, self._store.classes())
        rows = [(each.name, each.formula, each.cut_off) for each in found]
        return pd.DataFrame(rows, columns=["name", "formula", "cut_off"])

    def set_index(
        self,
        name: str,
        formula: str,
        *,
        cut_off: str | float | None = None,
        replacing: str | None = None,
        new_classes: Names = (),
    ) -> None:
        """Add an index, in place of the one of that name or of the name in `replacing`.

        The formula is like "positive / (positive + negative)", "mitosis / 2 mm²" or "a + b".
        A share's cut-off is like 0.2 or "20%". `new_classes` are added to the study first.
        """
        store = self._store
        with all_or_nothing(store):
            add_classes(store, name_list(new_classes))
            classes = store.classes()
            index = parse_index(name, formula, [each.name for each in classes], cut_off)
            counted = counted_as(classes)
            for own in classes:
                if own.name in index.classes and counted[own.id] != own.name:
                    raise ConcordError(
                        f"'{own.name}' is scored as '{counted[own.id]}', and is counted as that "
                        "too. Use that class in the formula."
                    )
            if replacing is not None and folded(replacing) != folded(name):
                self.remove_index(replacing)
            by_name = {folded(each.name): each for each in (*stored_indices(store), index)}
            set_indices(store, list(by_name.values()))

    def add_index_preset(self, preset: str) -> None:
        """Add "ki-67", "mitotic-count" or "lymphocyte-density", with any class that it needs."""
        store, key = self._store, folded(preset).replace(" ", "-").replace("ki67", "ki-67")
        if key not in PRESETS:
            raise ConcordError(f"There is no preset '{preset}'. There are: {listed(PRESETS)}.")
        with all_or_nothing(store):
            has = [each.name for each in store.classes()]
            index = PRESETS[key].index_over(has)
            lacking = [name for name in index.classes if name not in has]
            self.set_index(index.name, index.formula, cut_off=index.cut_off, new_classes=lacking)
            if PRESETS[key].target_cells and self.target() is None:
                self.set_target(PRESETS[key].target_cells)

    def remove_index(self, name: str) -> None:
        with all_or_nothing(self._store):
            old = stored_indices(self._store)
            kept = [each for each in old if folded(each.name) != folded(name)]
            if len(kept) == len(old):
                raise unknown_name(name, "index", (each.name for each in old))
            set_indices(self._store, kept)

    def target(self) -> int | None:
        """See `set_target`."""
        return self._store.settings.target_cells

    def set_target(self, cells: int | None) -> None:
        """The number of cells to count on a patch, which annotators see their progress towards.

        They are those in the first proportion's denominator, or else all. None or 0 is no target.
        """
        with all_or_nothing(self._store):
            self._store.configure(target_cells=int(cells) if cells else None)
