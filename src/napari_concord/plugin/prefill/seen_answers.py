"""A model's answers that were seen in Review sway a later reading, as its proposals do."""

import json
from contextlib import suppress
from pathlib import Path

import platformdirs
from qtpy.QtCore import QObject, Qt
from qtpy.QtWidgets import QMessageBox

from napari_concord.model.entities import Kind
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.plugin.context import WindowContext

_QUESTION = (
    "A model's answers on some patches of this study were shown in Review on this computer. Did "
    "you see them?\n\nIf so, your readings of those patches are recorded as assisted."
)


class SeenAnswers(QObject):
    """One for each window. The lead has no name, so what was seen is kept on this computer.

    It counts for whoever the lead annotates as. An annotator at the same computer may be someone
    else, and is asked once; but not in a campaign, where the question would give a control away.
    """

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self._context, self._workspace = context, context.workspace
        self._models: dict[int, int] = {}  # by patch
        self._saw: dict[int, bool] = {}  # by annotator
        context.workspace.opened.connect(self._load, priority=1)
        context.workspace.editor_changed.connect(self._apply)
        self._load()

    @classmethod
    def of(cls, context: WindowContext) -> "SeenAnswers":
        return context.findChild(cls) or cls(context)

    def note(self, patch_id: int, *rater_ids: int) -> None:
        """These raters' points on a patch are being shown. Only a model's matter here."""
        for model_id in filter(self._is_model, rater_ids):
            if patch_id not in self._models:
                self._models[patch_id] = model_id
                self._save()
                self._apply()

    def _is_model(self, rater_id: int | None) -> bool:
        rater = self._workspace.raters.get(rater_id or 0)
        return rater is not None and rater.kind == Kind.MODEL

    def _apply(self) -> None:
        workspace, editor = self._workspace, self._workspace.editor
        model_id = self._models.get(editor.patch.id) if editor else None
        if editor is None or editor.reading.assisted or not self._is_model(model_id):
            return
        if annotator := workspace.annotator:
            if workspace.settings.campaign:
                return
            if annotator.id not in self._saw:
                self._ask(annotator.id)
            if not self._saw.get(annotator.id):
                return
        editor.swayed_by = model_id
        workspace.hint.emit(
            "You have seen a model's answers on this patch, so marking it counts as assisted."
        )

    def _ask(self, rater_id: int) -> None:
        answers = QMessageBox.StandardButton
        box = QMessageBox(
            QMessageBox.Icon.Question,
            "Concord",
            _QUESTION,
            answers.Yes | answers.No,
            self._context.window,
        )
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

        def answered(_: int) -> None:
            self._saw[rater_id] = box.clickedButton() is box.button(answers.Yes)
            self._save()
            self._apply()

        self._saw[rater_id] = False  # so that it is asked once
        box.finished.connect(answered)
        box.open()

    def _file(self) -> Path:
        assert self._workspace.study
        folder = platformdirs.user_data_path("napari-concord") / "seen"
        return folder / f"{self._workspace.study.uuid}.v1.json"

    def _load(self) -> None:
        self._models, self._saw = {}, {}
        if self._workspace.study:
            with suppress(OSError, ValueError, LookupError, TypeError):
                stored = json.loads(self._file().read_text(encoding="utf-8"))
                self._models, self._saw = dict(stored["models"]), dict(stored["saw"])

    def _save(self) -> None:
        """If it cannot be written, it still holds until the study is closed."""
        if self._workspace.study:
            stored = {"models": list(self._models.items()), "saw": list(self._saw.items())}
            with suppress(ConcordError), replacing(self._file()) as draft:
                draft.parent.mkdir(parents=True, exist_ok=True)
                draft.write_text(json.dumps(stored), encoding="utf-8")
