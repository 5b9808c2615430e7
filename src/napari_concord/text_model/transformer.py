"""A pretrained encoder from `transformers`, with that library's head for tagging words."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import accumulate, chain
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import (
    AutoConfig,
    AutoModelForTokenClassification,
    AutoTokenizer,
    PreTrainedConfig,
)
from transformers.initialization import no_init_weights
from transformers.utils import logging

from napari_concord.detector.devices import device_notices, fast_dtype, pick_device
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.reporting import tell
from napari_concord.text_model.network import Arrays, Batch, Schedule
from napari_concord.text_model.tags import IGNORED
from napari_concord.text_model.words import MAX_WORD_PIECES

_LEARNING_RATE = 1.3e-4
_HEAD_LEARNING_RATE = 1e-3
_CACHED_WORDS = 2**15
_FAMILIES = (
    "bert",
    "camembert",
    "distilbert",
    "electra",
    "mpnet",
    "roberta",
    "xlm-roberta",
)
_ATTENTION_DROPOUTS = ("attention_dropout", "attention_probs_dropout_prob")


class Transformer:
    schedule = Schedule(epochs=3, least_updates=200, batch_pieces=1000)

    def __init__(self, model: Any, tokenizer: Tokenizer, device: str) -> None:
        self.device = pick_device(device)
        tell(*device_notices(device))
        self.model, self.tokenizer = model.to(self.device), tokenizer
        tokenizer.no_truncation()
        tokenizer.no_padding()
        # "[SEP]" in a note is text like any other.
        tokenizer.encode_special_tokens = True
        framed = tokenizer.encode("a")
        own = [at for at, special in enumerate(framed.special_tokens_mask) if not special]
        self._opening, self._closing = framed.ids[: own[0]], framed.ids[own[-1] + 1 :]
        self._pieces = lru_cache(_CACHED_WORDS)(self._split)
        # Older releases of torch cannot scale gradients on MPS, which half precision needs.
        self.dtype = torch.float32 if self.device.type == "mps" else fast_dtype(self.device)
        self._scaler = torch.amp.GradScaler(self.device.type, enabled=self.dtype == torch.float16)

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
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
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
        return torch.optim.AdamW(groups, fused=self.device.type != "mps")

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
        config.pop("_name_or_path", None)
        return {"config": config, "tokenizer": self.tokenizer.to_str()}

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
            config = _config(PreTrainedConfig.get_config_dict(encoder)[0], len(tags))
            config.id2label = dict(enumerate(tags))
            config.label2id = {tag: number for number, tag in enumerate(tags)}
            # Drawing these masks takes a CPU a fifth of the time, and bars the fused attention.
            config.update({key: 0.0 for key in _ATTENTION_DROPOUTS if hasattr(config, key)})
            tokenizer = AutoTokenizer.from_pretrained(encoder, trust_remote_code=False)
            if len(tokenizer) <= len(tokenizer.all_special_tokens):
                raise ValueError("it has no tokenizer")
            model, report = AutoModelForTokenClassification.from_pretrained(
                encoder,
                config=config,
                dtype=torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
                ignore_mismatched_sizes=True,  # a head for other labels is replaced
                output_loading_info=True,
            )
            lacking = [*report["missing_keys"], *(own[0] for own in report["mismatched_keys"])]
            if any("embeddings" in name or "layer" in name for name in lacking):
                raise ValueError("its weights do not fit its configuration")
            return Transformer(model, tokenizer.backend_tokenizer, device)
    except Exception as error:  # The hub's client and each architecture raise their own kinds.
        raise _unavailable(encoder, error) from error


def _unavailable(encoder: str, error: Exception) -> ConcordError:
    cause = str(error).strip().partition("\n")[0][:200].rstrip(". ")
    other = Remedy("Or give --recipe cnn, which needs no download.", "", "recipe")
    if os.path.isdir(encoder):  # noqa: PTH112 (pathlib's raises on an overlong name)
        return ConcordError(
            f"The folder {encoder} cannot be used as an encoder ({cause}). It needs config.json, "
            "model.safetensors and the tokenizer's files.",
            other,
        )
    return ConcordError(
        f"The encoder '{encoder}' cannot be fetched, and is no folder ({cause}). Check its name "
        "and the connection to huggingface.co, or download it elsewhere and name its folder.",
        other,
    )


def rebuilt(settings: dict[str, Any], tags: int, device: str) -> Transformer:
    with _quiet(), no_init_weights():
        model = AutoModelForTokenClassification.from_config(
            _config(settings["config"], tags), dtype=torch.float32, trust_remote_code=False
        )
    return Transformer(model, Tokenizer.from_str(settings["tokenizer"]), device)


def _config(given: dict[str, Any], tags: int) -> Any:
    """Only what describes the network's shape.

    A configuration can also name code to fetch and run: a class under `auto_map`, or a kernel as
    an `attn_implementation`. A few architectures fetch kernels by themselves.
    """
    if (family := given.get("model_type")) not in _FAMILIES:
        kind = f"it is a '{family}' model" if family else "it has no configuration"
        raise ValueError(f"{kind}, and these are supported: {', '.join(_FAMILIES)}")
    known = AutoConfig.for_model(family).to_dict()
    shape = {
        key: value
        for key, value in given.items()
        if key in known and not key.startswith(("_", "id2label", "label2id", "output_", "return_"))
    }
    return AutoConfig.for_model(**shape, num_labels=tags)


def _freeze_lower_third(model: Any) -> None:
    """Training changes those layers least, and an update then need not reach down to them."""
    getattr(model.base_model, "embeddings", model.get_input_embeddings()).requires_grad_(False)
    for module in model.base_model.modules():
        if isinstance(module, torch.nn.ModuleList):
            module[: len(module) // 3].requires_grad_(False)
            return


@contextmanager
def _quiet() -> Iterator[None]:
    """The library warns that the head is new, and draws a bar for reading a file."""
    level, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if has_bars:
            logging.enable_progress_bar()
