"""How many cells were found, and how densely they lie."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from napari_concord.model.names import folded


@dataclass(frozen=True)
class Count:
    name: str
    cells: Mapping[str, int]  # by class
    area_mm2: float

    @property
    def per_mm2(self) -> float:
        return sum(self.cells.values()) / self.area_mm2 if self.area_mm2 else math.nan

    @property
    def lymphocytes_per_tumor_cell(self) -> float:
        """Undefined without tumor cells, or if no class is named for either kind."""
        lymphocytes, tumor = (
            [count for name, count in self.cells.items() if folded(name).startswith(stem)]
            for stem in ("lympho", "tumo")
        )
        return sum(lymphocytes) / sum(tumor) if lymphocytes and sum(tumor) else math.nan


def total(counts: Sequence[Count]) -> Count:
    cells = {name: sum(count.cells[name] for count in counts) for name in counts[0].cells}
    return Count("all", cells, sum(count.area_mm2 for count in counts))
