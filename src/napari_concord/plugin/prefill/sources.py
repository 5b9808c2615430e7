"""Where proposals can come from, and what the window calls each source."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from napari_concord.detector.model_info import SHIPPED_MODEL
from napari_concord.detector.protocol import installed_detectors
from napari_concord.detector.states import States
from napari_concord.model.entities import Kind
from napari_concord.plugin.workspace import Workspace

SHIPPED = "the shipped model (breast H&E)"
MODEL_FILES = {"Models": [".safetensors"]}


@dataclass(frozen=True)
class Source:
    """As `propose` and `prefill_all` take it. With nothing set, it is the study's usual one."""

    model: Path | str | None = None  # a file, or an installed detector
    rater: str | None = None  # a model whose points are stored
    class_map: Mapping[str, str] | None = None


def named_sources(workspace: Workspace) -> dict[str, Source]:
    """The shipped model, the installed detectors, and other models' stored points."""
    assert workspace.study
    states, anchor_id = States(workspace.study), workspace.settings.anchor_id
    models = [r for r in workspace.raters.values() if r.kind == Kind.MODEL and r.id != anchor_id]
    stored = [r.name for r in models if not (states.of_rater(r.name) or _is_shipped(r.name))]
    return {
        f"The {SHIPPED.removeprefix('the ')}": Source(SHIPPED_MODEL),
        **{f"The detector {name}": Source(name) for name in installed_detectors()},
        **{f"The stored points of {name}": Source(rater=name) for name in stored},
    }


def model_text(workspace: Workspace, model_id: int) -> str:
    name = workspace.raters[model_id].name if model_id in workspace.raters else "a model"
    return SHIPPED if _is_shipped(name) else name


def _is_shipped(rater_name: str) -> bool:
    return rater_name.startswith(f"{SHIPPED_MODEL.stem}-")
