"""What the window must ask before it can show a study on PostgreSQL."""

from pathlib import Path

from qtpy.QtWidgets import QDialog, QFormLayout, QLineEdit, QWidget

from napari_concord.api.study import around
from napari_concord.campaign.queue import RaterQueue
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.messages import for_window
from napari_concord.model.places import long_path
from napari_concord.model.reporting import reporting
from napari_concord.plugin.files import choose_folder
from napari_concord.plugin.widgets.text import button, label, row
from napari_concord.store import Study
from napari_concord.store.postgres import EXAMPLE_URL, image_root, url_with


class ServerDialog(QDialog):
    """Once accepted, `url` leads to the study. Its password is kept only in memory."""

    def __init__(self, parent: QWidget, address: str = "", problem: str = "") -> None:
        super().__init__(parent, windowTitle="Connect to a study")
        self.url = ""
        self.address = QLineEdit(address, placeholderText=EXAMPLE_URL)
        self.password = QLineEdit(placeholderText="Not needed if it is in .pgpass")
        self.password.setEchoMode(QLineEdit.EchoMode.Password)
        self.advice = label(problem or "The study's lead gives you the address.")
        self.connect_button = button("Connect", self._on_connect)
        self.connect_button.setDefault(True)
        layout = QFormLayout(self)
        layout.addRow(self.advice)
        layout.addRow("Address", self.address)
        layout.addRow("Password", self.password)
        layout.addRow(row(self.connect_button, button("Cancel", self.reject)))
        self.setMinimumWidth(460)
        (self.password if address else self.address).setFocus()

    def _on_connect(self) -> None:
        try:
            self.url = url_with(self.address.text(), self.password.text())
        except ConcordError as error:
            self.advice.setText(for_window(message_of(error)))
        else:
            self.accept()


def locate_images(parent: QWidget, study: Study) -> None:
    """Each computer reaches a server's images in its own way, so ask once where they are."""
    if study.path:
        return
    if study.is_blind:  # whose login shows no image's path until its patch is claimed
        RaterQueue(study, study.rater(study.actor)).resume()
    root, paths = image_root(study.uuid), [image.path for image in study.images() if image.path]
    if study.is_blind:
        # Patches may be dealt while the window is open, so ask before the folder can be checked.
        if root and (not paths or any(long_path(root / path).exists() for path in paths)):
            return
    elif (root and root.is_dir()) or not paths:
        return
    title = "Choose the folder that holds the study's images"
    while folder := choose_folder(parent, title, Path.home()):
        try:
            with reporting(notify=lambda _: None):  # a notice names images too
                around(study).relink(folder)
        except ConcordError:  # whose message names an image, which an annotator must not see
            title = "That folder holds none of the study's images. Choose another"
        else:
            return
