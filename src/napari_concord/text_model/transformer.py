"""A pretrained encoder from `transformers`, with that library's head for tagging words."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModelForTokenClassification, AutoTokenizer
from transformers.utils import logging

from napari_concord.detector.devices import fast_dtype, pick_device
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.text_model.network import Arrays, Batch, Schedule
from napari_concord.text_model.tags import IGNORED
from napari_concord.text_model.words import MAX_WORD_PIECES

_LEARNING_RATE = 1.3e-4
_HEAD_LEARNING_RATE = 1e-3
_CACHED_WORDS = 2**15
_ATTENTION_DROPOUTS = ("attention_dropout", "attention_probs_dropout_prob")


class Transformer:
    schedule = Schedule(epochs=3, least_updates=200, batch_pieces=1000)

    def __init__(self, model: Any, tokenizer: Tokenizer, device: str) -> None:
        self.device = pick_device(device)
        self.model, self.tokenizer = model.to(self.device), tokenizer
        tokenizer.no_truncation()
        tokenizer.no_padding()
        # "[SEP]" in a note is text like any other.
        tokenizer.encode_special_tokens = True
        framed = tokenizer.encode("a")
        own = [at for at, special in enumerate(framed.special_tokens_mask) if not special]
        self._opening, self._closing = framed.ids[: own[0]], framed.ids[own[-1] + 1 :]
        self._pieces = lru_cache(_CACHED_WORDS)(self._split)
        self._dtype = fast_dtype(self.device)
        self._scaler = torch.amp.GradScaler(self.device.type, enabled=self._dtype == torch.float16)

    def size(self, form: str) -> int:
        return len(self._pieces(form))

    def _split(self, form: str) -> list[int]:
        """A word that the tokenizer drops, such as a control character, still needs a tag."""
        ids = self.tokenizer.encode(form, add_special_tokens=False).ids
        return ids[:MAX_WORD_PIECES] or self.tokenizer.encode("?", add_special_tokens=False).ids[:1]

    def _logits(self, batch: Batch) -> torch.Tensor:
        """A row for each word, which is that of its first piece."""
        pieces = [list(map(self._pieces, passage)) for passage in batch]
        rows = [[*self._opening, *chain.from_iterable(own), *self._closing] for own in pieces]
        # Few shapes, because the CPU's kernels are compiled and kept for each one.
        width = -(-max(map(len, rows)) // 8) * 8
        ids = np.full((len(rows), width), self.model.config.pad_token_id or 0)
        firsts: list[int] = []
        for at, (row, own) in enumerate(zip(rows, pieces, strict=True)):
            ids[at, : len(row)] = row
            firsts += accumulate(map(len, own[:-1]), initial=at * width + len(self._opening))
        mask = np.arange(width) < np.array(list(map(len, rows)))[:, None]
        with torch.autocast(self.device.type, self._dtype, enabled=self._dtype != torch.float32):
            logits = self.model(
                input_ids=torch.from_numpy(ids).to(self.device),
                attention_mask=torch.from_numpy(mask).to(self.device, torch.long),
            ).logits
        return logits.flatten(0, 1)[firsts].float()

    def probabilities(self, batch: Batch) -> list[np.ndarray]:
        self.model.eval()
        with torch.inference_mode():
            rows = self._logits(batch).softmax(dim=1).cpu().numpy()
        return np.split(rows, np.cumsum(list(map(len, batch)))[:-1])

    @cached_property
    def _optimiser(self) -> torch.optim.AdamW:
        _freeze_lower_third(self.model)
        body = [weight for weight in self.model.base_model.parameters() if weight.requires_grad]
        known = set(self.model.base_model.parameters())
        head = [weight for weight in self.model.parameters() if weight not in known]
        groups = [
            {"params": body, "peak": _LEARNING_RATE},
            {"params": head, "peak": _HEAD_LEARNING_RATE},
        ]
        return torch.optim.AdamW(groups, fused=True)

    def learn(self, batch: Batch, tags: Sequence[np.ndarray], pace: float, seed: int) -> None:
        optimiser = self._optimiser
        for group in optimiser.param_groups:
            group["lr"] = pace * group["peak"]
        torch.manual_seed(seed)
        self.model.train()
        wanted = torch.from_numpy(np.concatenate(tags)).to(self.device)
        loss = torch.nn.functional.cross_entropy(
            self._logits(batch), wanted, ignore_index=IGNORED, reduction="sum"
        )
        self._scaler.scale(loss / len(wanted)).backward()
        self._scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self._scaler.step(optimiser)
        self._scaler.update()
        optimiser.zero_grad()

    def settings(self) -> dict[str, Any]:
        config = json.loads(self.model.config.to_json_string(use_diff=False))
        return {"config": _public(config), "tokenizer": self.tokenizer.to_str()}

    def weights(self) -> Arrays:
        return {name: value.cpu().numpy() for name, value in self.model.state_dict().items()}

    def set_weights(self, weights: Arrays) -> None:
        self.model.load_state_dict({name: torch.from_numpy(a) for name, a in weights.items()})

    def moments(self) -> Arrays:
        return {
            f"{number}.{name}": value.cpu().numpy()
            for number, state in self._optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }

    def set_moments(self, moments: Arrays) -> None:
        state = self._optimiser.state_dict()
        for key, value in moments.items():
            number, name = key.split(".")
            state["state"].setdefault(int(number), {})[name] = torch.from_numpy(value)
        self._optimiser.load_state_dict(state)


def pretrained(encoder: str, tags: Sequence[str], device: str, seed: int) -> Transformer:
    """From a folder, the hub's cache or the hub. Only the encoder's name is ever sent there."""
    pick_device(device)
    torch.manual_seed(seed)
    try:
        with _quiet():
            config = AutoConfig.from_pretrained(encoder, trust_remote_code=False)
            config.id2label = dict(enumerate(tags))
            config.label2id = {tag: number for number, tag in enumerate(tags)}
            # Drawing these masks takes a CPU a fifth of the time, and bars the fused attention.
            config.update({key: 0.0 for key in _ATTENTION_DROPOUTS if hasattr(config, key)})
            tokenizer = AutoTokenizer.from_pretrained(encoder, trust_remote_code=False)
            model = AutoModelForTokenClassification.from_pretrained(
                encoder,
                config=config,
                dtype=torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
                ignore_mismatched_sizes=True,
            )
            return Transformer(model, tokenizer.backend_tokenizer, device)
    except Exception as error:  # The hub's client and each architecture raise their own kinds.
        cause = str(error).strip().partition("\n")[0]
        raise ConcordError(f"The encoder '{encoder}' cannot be fetched ({cause}).", Remedy("", "", "encoder")) from None


def rebuilt(settings: dict[str, Any], device: str) -> Transformer:
    """Only an architecture that `transformers` itself holds, whatever the settings ask for."""
    config = AutoConfig.for_model(**_public(settings["config"]))
    with _quiet():
        model = AutoModelForTokenClassification.from_config(config, trust_remote_code=False)
    return Transformer(model, Tokenizer.from_str(settings["tokenizer"]), device)


def _freeze_lower_third(model: Any) -> None:
    """Training changes those layers least, and an update then need not reach down to them."""
    getattr(model.base_model, "embeddings", model.get_input_embeddings()).requires_grad_(False)
    for module in model.base_model.modules():
        if isinstance(module, torch.nn.ModuleList):
            module[: len(module) // 3].requires_grad_(False)
            return


def _public(config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if not key.startswith("_")}


@contextmanager
def _quiet() -> Iterator[None]:
    """The library warns that the head is new, and advises training it."""
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)
