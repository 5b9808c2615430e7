"""Training a model on the study's finished training patches."""

from contextlib import suppress
from pathlib import Path

from qtpy.QtCore import Signal

from napari_concord.agreement.groups import PAPER_GROUPS
from napari_concord.detector.model_info import ModelInfo
from napari_concord.model.errors import ConcordError
from napari_concord.plugin.annotate.dock import AnnotateDock
from napari_concord.plugin.campaign.section import CampaignSection, spin
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.files import choose_target, home_of, stem_of, with_suffix
from napari_concord.plugin.launch import show_dock
from napari_concord.plugin.prefill.curve import Curve
from napari_concord.plugin.prefill.sources import Source
from napari_concord.plugin.study.model_parts import RecipeFields, add_below, give_to_everyone
from napari_concord.plugin.widgets.fields import PathField, choice, ignore_wheel
from napari_concord.plugin.widgets.text import button, confirm, row

_SUFFIX = ".safetensors"
_USUAL_MINUTES, _MOST_MINUTES = 30, 7 * 24 * 60


class TrainingSection(CampaignSection):
    _validated = Signal(int, float)  # these two come from the worker
    _ended = Signal()

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self.trained: Path | None = None
        self.recipe = RecipeFields(self.form, "shipped")
        self.minutes = spin(_MOST_MINUTES, _USUAL_MINUTES, " min", "It speeds up to end in time.")
        self.minutes.setSpecialValueText("No limit")
        groups = [(f"Conformity group {name}", name) for name in PAPER_GROUPS]
        self.group = choice([("Everyone's", None), *groups])
        ignore_wheel(self.group)
        self.output = PathField(self._browse, "Say where to save the model.")
        self.output.edit.textChanged.connect(self._show_whether_resumed)
        self.train_button = button("", self.bar.guarded(self._train))
        self.use_button = button(
            "Pre-fill with it", self.bar.guarded(self._use), "In this window, from now on."
        )
        self.give_button = button(
            "Give it to everyone",
            self.bar.guarded(lambda: give_to_everyone(self, Source(self.trained))),
            "It reads every patch, and then becomes everyone's pre-fill.",
        )
        self._uses = row(self.use_button, self.give_button)
        self.curve = Curve("Validation mF1, by step")
        self.form.addRow("At most", self.minutes)
        self.form.addRow("Readings", self.group)
        self.form.addRow("Save as", self.output)
        self.form.addRow(self.train_button)
        self.form.addRow(self._uses)
        add_below(self, self.curve)
        self._validated.connect(self._on_validated)
        self._ended.connect(self._show_whether_resumed)
        # A cancelled run saves its place only as it ends.
        self.bar.job.stopped.connect(lambda: self.bar.job.after(self._ended.emit))
        self.workspace.opened.connect(self._on_opened)
        self._on_opened()

    def _train(self) -> None:
        path, train = with_suffix(self.output.path(), _SUFFIX), self.workspace.actions.train
        if path.exists() and not confirm(
            self, f"{path.name} already exists. Replace it?", "Replace"
        ):
            return
        options = {
            **self.recipe.values,
            "init": self.recipe.init,
            "group": self.group.currentData(),
        }
        options |= {"minutes": self.minutes.value() or None, "on_validation": self._validated.emit}

        def on_done(info: ModelInfo | None) -> None:
            self._set_trained(path)
            by_radius = info.scores.get("by_radius") if info else None
            mf1 = by_radius[0]["mf1"] if by_radius else None
            score = "" if mf1 is None else f" Its mF1 on the validation patches is {mf1:.3f}."
            self.bar.say(f"Saved {path.name}.{score}")

        self._set_trained(None)
        self.curve.set_points([])
        self.bar.run("Training… Cancel keeps its place.", lambda _: train(path, **options), on_done)

    def _use(self) -> None:
        dock = show_dock(self.context, "Annotate").widget()
        assert isinstance(dock, AnnotateDock)
        dock.prefill.use(Source(self.trained))

    def _on_validated(self, step: int, mf1: float) -> None:
        self.curve.set_points([*(dict(self.curve.points) | {step: mf1}).items()])

    def _set_trained(self, path: Path | None) -> None:
        self.trained = path
        self._uses.setVisible(path is not None)

    def _show_whether_resumed(self, *_: object) -> None:
        begun = False
        with suppress(ConcordError, OSError, RuntimeError):  # it may be half typed
            begun = Path(f"{with_suffix(self.output.path(), _SUFFIX)}.unfinished").exists()
        self.train_button.setText("Resume training" if begun else "Train")

    def _usual_path(self) -> Path:
        return home_of(self.workspace) / f"{stem_of(self.workspace)}-model{_SUFFIX}"

    def _browse(self) -> Path | None:
        return choose_target(self, "Save the model as", self._usual_path())

    def _on_opened(self) -> None:
        self._set_trained(None)
        self.curve.set_points([])
        self.output.edit.setText(str(self._usual_path()) if self.workspace.study else "")
        self._show_whether_resumed()
