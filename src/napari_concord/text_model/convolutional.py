"""spaCy's small convolutional network over hashed words, which needs no download."""

import shutil
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import spacy
from spacy.attrs import IDS
from spacy.tokens import Doc
from thinc.api import Adam, Model, NumpyOps, get_ops, set_dropout_rate, use_ops
from thinc.compat import has_cupy_gpu
from thinc.util import to_numpy

from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.reporting import tell
from napari_concord.text_model.network import Arrays, Batch, Schedule
from napari_concord.text_model.tags import IGNORED

_LEARNING_RATE = 3e-3
_DROPOUT = 0.2
_WORD_DROPOUT = 0.15
"""The share of words known only by their ends and shape, as a new note's rare words are."""
_WIDTH, _ROWS = 96, [8000, 250, 2000, 500]
_ATTRS = ["NORM", "PREFIX", "SUFFIX", "SHAPE"]
_TAGGER = {
    "@architectures": "spacy.Tagger.v2",
    "normalize": True,
    "tok2vec": {
        "@architectures": "spacy.Tok2Vec.v2",
        "embed": {
            "@architectures": "spacy.MultiHashEmbed.v2",
            "width": _WIDTH,
            "attrs": _ATTRS,
            "rows": _ROWS,
            "include_static_vectors": False,
        },
        "encode": {
            "@architectures": "spacy.MaxoutWindowEncoder.v2",
            "width": _WIDTH,
            "window_size": 1,
            "maxout_pieces": 3,
            "depth": 4,
        },
    },
}
"""Fixed by the model file's version. A file's own spaCy configuration could name code to run."""


class Convolutional:
    schedule = Schedule(epochs=16, least_updates=600, batch_pieces=1000)

    def __init__(self, tags: Sequence[str], device: str, seed: int = 0) -> None:
        self._tags = list(tags)
        self._ops = get_ops("cupy") if uses_gpu(device) else NumpyOps()
        self.pipeline = spacy.blank("xx")
        # Working out a word's other attributes would take a quarter of the time to mark a note.
        vocab: Any = self.pipeline.vocab  # whose stub leaves the getters out
        vocab.lex_attr_getters = {IDS[name]: vocab.lex_attr_getters[IDS[name]] for name in _ATTRS}
        self._seed(seed)
        with use_ops(self._ops.name):
            tagger: Any = self.pipeline.add_pipe("tagger", config={"model": _TAGGER})
            for tag in tags:
                tagger.add_label(tag)
            self._model: Model = tagger.model
            self._model.initialize(X=self._docs([["a"]]), Y=[self._ops.alloc2f(1, len(tags))])
        set_dropout_rate(self._model, _DROPOUT)
        self._optimiser = Adam(_LEARNING_RATE, use_averages=False)

    def _seed(self, seed: int) -> None:
        self._ops.xp.random.seed(seed)  # thinc draws from the global generator

    def size(self, form: str) -> int:
        return 1

    def _docs(self, batch: Batch) -> list[Doc]:
        return [Doc(self.pipeline.vocab, words=[form.lstrip() for form in own]) for own in batch]

    def probabilities(self, batch: Batch) -> list[np.ndarray]:
        # Or the vocabulary would keep every word of every note.
        with self.pipeline.vocab.memory_zone():
            return list(map(to_numpy, self._model.predict(self._docs(batch))))

    def learn(self, batch: Batch, tags: Sequence[np.ndarray], pace: float, seed: int) -> None:
        self._seed(seed)
        docs, rng = self._docs(batch), np.random.default_rng(seed)
        for doc in docs:
            for at in np.flatnonzero(rng.random(len(doc)) < _WORD_DROPOUT).tolist():
                doc[at].norm_ = f"unknown {rng.integers(_ROWS[0])}"
        guesses, backpropagate = self._model.begin_update(docs)
        errors = []
        for guess, wanted in zip(guesses, tags, strict=True):
            error = to_numpy(guess) - np.eye(len(self._tags), dtype="f")[wanted.clip(0)]
            error[wanted == IGNORED] = 0
            errors.append(self._ops.asarray2f(error))
        backpropagate(errors)
        self._optimiser.learn_rate = pace * _LEARNING_RATE
        self._model.finish_update(self._optimiser)

    def settings(self) -> dict[str, Any]:
        return {}

    def _parameters(self) -> Iterator[tuple[str, Model, str]]:
        for number, node in enumerate(self._model.walk()):
            for name in node.param_names:
                yield f"{number}.{name}", node, name

    def weights(self) -> Arrays:
        return {key: to_numpy(node.get_param(name)) for key, node, name in self._parameters()}

    def set_weights(self, weights: Arrays) -> None:
        for key, node, name in self._parameters():
            own = weights[key].reshape(node.get_param(name).shape)
            node.set_param(name, self._ops.xp.array(own, "f"))

    def moments(self) -> Arrays:
        adam, moments = self._optimiser, {}
        for key, node, name in self._parameters():
            if (own := (node.id, name)) in adam.mom1:
                moments[f"{key}.first"] = to_numpy(adam.mom1[own])
                moments[f"{key}.second"] = to_numpy(adam.mom2[own])
                moments[f"{key}.updates"] = np.array([adam.nr_update[own]])
        return moments

    def set_moments(self, moments: Arrays) -> None:
        adam = self._optimiser
        for key, node, name in self._parameters():
            if f"{key}.first" in moments:
                shape, own = node.get_param(name).size, (node.id, name)
                adam.mom1[own] = self._ops.xp.array(moments[f"{key}.first"].reshape(shape))
                adam.mom2[own] = self._ops.xp.array(moments[f"{key}.second"].reshape(shape))
                adam.nr_update[own] = int(moments[f"{key}.updates"][0])


def uses_gpu(device: str) -> bool:
    """spaCy reaches a GPU through CuPy, and not through torch."""
    if (name := device.lower()) not in ("auto", "cpu", "cuda", "cuda:0"):
        choose = Remedy("Choose from 'auto', 'cpu' and 'cuda' with --device.", "", "device")
        raise ConcordError(f"The convolutional recipe cannot run on '{device}'.", choose)
    if name.startswith("cuda") and not has_cupy_gpu:
        raise ConcordError(
            "The convolutional recipe needs an NVIDIA GPU and CuPy to run on 'cuda'. Install CuPy "
            "from cupy.dev.",
            Remedy("Or give --device cpu.", "", "device"),
        )
    if name == "auto" and not has_cupy_gpu and shutil.which("nvidia-smi"):
        tell("The CPU does the work. For this recipe to use the GPU, install CuPy from cupy.dev.")
    return name != "cpu" and has_cupy_gpu
