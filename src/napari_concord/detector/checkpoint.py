"""The state of an unfinished training run, kept beside the model that it will become."""

import hashlib
from pathlib import Path

from safetensors import SafetensorError, safe_open

from napari_concord.detector.fitting import Fitting
from napari_concord.detector.model_file import write_tensors
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.version import __version__


class Checkpoint:
    """`run` is whatever must stay the same for the state to be of use."""

    def __init__(self, output: Path, run: object) -> None:
        self.path = output.with_name(f"{output.name}.unfinished")
        run_hash = hashlib.sha256(repr(run).encode()).hexdigest()
        self._metadata = {"version": __version__, "run": run_hash}

    def save(self, fitting: Fitting) -> None:
        write_tensors(self.path, fitting.tensors(), self._metadata)

    def restore(self, fitting: Fitting) -> None:
        afresh = "Delete that file to start afresh."
        try:
            with safe_open(self.path, "pt") as file:
                if file.metadata() != self._metadata:
                    raise ConcordError(
                        f"{self.path} holds an unfinished run with other settings, patches or "
                        "software.",
                        Remedy(
                            "Repeat that run's command to resume it.",
                            "Train with that run's settings to resume it.",
                        ),
                        afresh,
                    )
                fitting.restore({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
        except (SafetensorError, OSError) as error:
            raise ConcordError(f"{self.path} is damaged. {afresh}") from error
