"""From voted documents to a model file, going on where an interrupted run stopped."""

import hashlib
import json
import math
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from napari_concord.agreement.json_values import json_value
from napari_concord.model.errors import Cancelled, ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.progress import Progress, weighted
from napari_concord.model.reporting import tell
from napari_concord.model.version import __version__
from napari_concord.text.majority import VotedDocument
from napari_concord.text.notes import MarkedText
from napari_concord.text_model.abbreviations import definitions, unmarked_uses
from napari_concord.text_model.codes import Codebook, learn_codes
from napari_concord.text_model.fitting import Example, Position, examples_of, fit, plan
from napari_concord.text_model.marking import mark_notes
from napari_concord.text_model.model_file import (
    CHECKPOINT,
    TextModel,
    fingerprint,
    read_arrays,
    save_model,
    stored_weights,
    write_arrays,
)
from napari_concord.text_model.network import Network
from napari_concord.text_model.recipes import TextRecipe, new_network
from napari_concord.text_model.tags import tags_of
from napari_concord.text_model.validation import Accuracy, accuracy
from napari_concord.text_model.words import split_words

MAX_LABELS = 200
CHECKPOINT_EVERY_S = 120
_TICKS = 1000
_MOMENT = "moment/"


@dataclass(frozen=True)
class TextSettings:
    recipe: TextRecipe
    encoder: str
    epochs: int | None = None
    seed: int = 0


@dataclass(frozen=True)
class TrainingOutcome:
    labels: list[str]
    spans: int
    unlearnt: dict[str, int]
    epochs: float
    seconds: float
    accuracy: Accuracy


def checkpoint_of(model: Path) -> Path:
    return model.with_name(f"{model.name}.checkpoint.safetensors")


def train(
    training: Sequence[VotedDocument],
    validation: Sequence[VotedDocument],
    path: Path,
    settings: TextSettings,
    minutes: float | None,
    device: str,
    progress: Progress,
) -> TrainingOutcome:
    """The validation documents choose nothing, so their F1 is not flattered."""
    notes = [note for document in training for note in document.notes]
    labels, spans, unlearnt = _lessons(notes)
    network = new_network(settings.recipe, settings.encoder, labels, device, settings.seed)
    examples = examples_of(notes, labels, network)
    epochs = plan(examples, network, settings.epochs, settings.seed)
    batches = [batch for epoch in epochs for batch in epoch]

    learning, measuring = weighted(progress, 30, 1)
    run = _Run(network, checkpoint_of(path), _identity(examples, labels, settings))
    run.complete(examples, batches, (minutes or math.inf) * 60, settings.seed, learning)
    weights = stored_weights(network)
    if not all(np.isfinite(own).all() for own in weights.values()):
        run.forget()
        other = Remedy("Try another --seed, or --device cpu.", "", "seed")
        raise ConcordError("Training went astray, and no model was written.", other)
    network.set_weights(weights)

    trained_on = sorted({fingerprint(note.text) for note in notes})
    model = TextModel(
        settings.recipe, labels, network, learn_codes(notes), marks_abbreviations(notes), trained_on
    )
    held = [note for document in validation for note in document.notes]
    try:
        marked = mark_notes(model, held, Codebook(model.codes), pause=lambda: measuring(0, 1))
        measured = accuracy([document.notes for document in validation], marked, settings.seed)
    except (Cancelled, KeyboardInterrupt):
        run.keep()
        raise
    passes = len(epochs) * run.position.updates / len(batches)
    outcome = TrainingOutcome(labels, spans, dict(unlearnt), passes, run.position.seconds, measured)
    record = {"version": __version__} | asdict(settings) | asdict(outcome)
    save_model(path, model, json_value(record))
    run.forget()
    if run.position.updates < len(batches):
        tell(f"To fit the time, the run was shortened to {passes:.1f} of {len(epochs)} epochs.")
    return outcome


def _lessons(notes: Sequence[MarkedText]) -> tuple[list[str], int, Counter[str]]:
    """The labels, how many spans can be learnt, and by cause how many cannot."""
    labels = sorted({span.label for note in notes for span in note.spans})
    if len(labels) > MAX_LABELS:
        raise ConcordError(
            f"The spans have {len(labels):,} labels, and a model learns at most {MAX_LABELS}. If "
            "those are concepts, give the spans one label and put the concepts in a look-up table."
        )
    unlearnt: Counter[str] = Counter()
    for note in notes:
        tags_of(split_words(note.text), note, labels, unlearnt)
    spans = sum(len(note.spans) for note in notes)
    causes = "; ".join(f"{cause}: {count:,}" for cause, count in sorted(unlearnt.items()))
    if spans == unlearnt.total():
        raise ConcordError(
            f"The model can learn none of the {spans:,} spans ({causes}). It marks runs of whole "
            "words that do not overlap."
        )
    if unlearnt:
        tell(f"Spans that the model cannot learn: {unlearnt.total():,} of {spans:,} ({causes}).")
    return labels, spans - unlearnt.total(), unlearnt


def marks_abbreviations(notes: Sequence[MarkedText]) -> bool:
    """Whether the raters marked most uses of the abbreviations of their spans."""
    uses = missed = 0
    for note in notes:
        defined = definitions(note.text, note.spans)
        ends = {own.end for own in defined.values()}
        long_forms = [span for span in note.spans if span.end in ends]
        uses += len(list(unmarked_uses(note.text, long_forms, defined)))
        missed += len(list(unmarked_uses(note.text, [*note.disputed, *note.spans], defined)))
    return missed < uses / 2


def _identity(examples: Sequence[Example], labels: list[str], settings: TextSettings) -> str:
    digest = hashlib.sha256(json.dumps([labels, asdict(settings)]).encode())
    for example in examples:
        digest.update(json.dumps(example.forms).encode() + example.tags.tobytes())
    return digest.hexdigest()


class _Run:
    """A network in training, and its checkpoint."""

    def __init__(self, network: Network, path: Path, identity: str) -> None:
        self._network, self._path, self._identity = network, path, identity
        self.position = Position()
        if path.exists():
            self._resume()

    def _resume(self) -> None:
        try:
            arrays, stored = read_arrays(self._path, CHECKPOINT)
        except ConcordError:
            tell(f"{self._path} is damaged, so training starts again.")
            return
        if stored["identity"] != self._identity:
            tell(f"{self._path} is from other notes or settings, so training starts again.")
            return
        moments = {name: arrays.pop(name) for name in list(arrays) if name.startswith(_MOMENT)}
        self._network.set_weights(arrays)
        self._network.set_moments({name.removeprefix(_MOMENT): a for name, a in moments.items()})
        self.position = Position(**stored["position"])
        tell(f"Resuming an interrupted run, at {self.position.share:.0%}.")

    def complete(
        self,
        examples: Sequence[Example],
        batches: Sequence[np.ndarray],
        seconds: float,
        seed: int,
        progress: Progress,
    ) -> None:
        left, kept_at = seconds - self.position.seconds, time.monotonic()
        try:
            for _ in fit(self._network, examples, batches, self.position, left, seed):
                progress(int(self.position.share * _TICKS), _TICKS)
                if time.monotonic() - kept_at >= CHECKPOINT_EVERY_S:
                    self.keep()
                    kept_at = time.monotonic()
        except (Cancelled, KeyboardInterrupt):
            self.keep()
            tell(f"Stopped at {self.position.share:.0%}. Train again in the same way to resume.")
            raise

    def keep(self) -> None:
        moments = {_MOMENT + name: own for name, own in self._network.moments().items()}
        stored = {"identity": self._identity, "position": asdict(self.position)}
        write_arrays(self._path, CHECKPOINT, self._network.weights() | moments, stored)

    def forget(self) -> None:
        with suppress(OSError):
            self._path.unlink()
