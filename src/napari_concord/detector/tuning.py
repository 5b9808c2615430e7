"""Teaching a trained network a few patches, in seconds or in a minute or two.

The quick tier runs the encoder once over a few hundred crops, and fits the decoder to those
features. The slow tier moves every weight. Both keep the normalisations' statistics, which a few
patches would skew, unless the tissue is so foreign that the old ones are of no use.
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn

from napari_concord.detector.appearance import difference
from napari_concord.detector.crops import Batch, Crops
from napari_concord.detector.devices import pick_device, training_layout
from napari_concord.detector.fitting import autocast, batches_of, cosine_rate
from napari_concord.detector.inference import Detector, with_one_view
from napari_concord.detector.losses import centres_loss
from napari_concord.detector.model_file import Model
from napari_concord.detector.network import build_network, fold_batch_norms
from napari_concord.detector.recipes import Recipe
from napari_concord.detector.regions import Example, TrainingData, samples_of
from napari_concord.detector.spacing import spaced
from napari_concord.detector.validation import UNTUNED_THRESHOLD
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress, tracked, weighted


@dataclass(frozen=True)
class Tier:
    steps: int
    batch: int
    learning_rate: float
    stain: float
    encoder_rate: float = 0.0  # as a share of the learning rate
    cached_batches: int = 0
    steps_per_patch: int = 0  # further ones, for each of the first ten
    crop_px: int = 128


QUICK = Tier(64, 8, 5e-3, 0.4, cached_batches=16)
SLOW = Tier(150, 4, 2e-3, 0.6, encoder_rate=0.25, steps_per_patch=25)
_FOREIGN_RATE = 2.0  # times the quick tier's
_BATCHES_FOR_STATISTICS = 3
_FEWEST_CELLS = 30  # to set a threshold by
# Crowded cells that no threshold finds must not push it down, where sparse tissue is full of peaks.
_THRESHOLDS = 0.25, 0.36
_FAINTEST = 0.15
_STRICTER = 1.15  # the last peaks that make up the count are more often wrong than right
_CLASS_THRESHOLDS = np.array([0.85, 1.15])  # as shares of the one for all classes
_PATCHES, _ORIGIN_SHARES = (3, 10), (0.5, 0.0)  # of a blend, and in proportion between them

_Features = list[Tensor]
_DECODED = (2, -1)  # the encoder's stages that a DeepLabv3+ decoder reads


class Source(NamedTuple):
    """A model, and for each of the data's classes, its own class to begin from."""

    model: Model
    classes: Sequence[int | None]


def tuned(
    parent: Source,
    origin: Source,
    data: TrainingData,
    rehearsal: Sequence[Example],
    quick: bool,
    device_name: str,
    progress: Progress,
) -> Model:
    """Go on from `parent`, whose line began with `origin`.

    `rehearsal` is learned from as well, but has no say in thresholds.
    """
    tier, device, known = QUICK if quick else SLOW, pick_device(device_name), parent.model.info
    architecture, mpp = known.architecture, known.mpp
    regions = {e.region.name for e in data.train}
    recipe = Recipe(architecture=architecture, batch=tier.batch, crop_px=tier.crop_px)
    crops = Crops(
        [*data.train, *rehearsal], len(data.classes), replace(recipe, stain=tier.stain), mpp
    )
    network = _started(*parent).to(device, memory_format=training_layout(device))  # type: ignore[call-overload]
    samples = samples_of(data.train, mpp)
    steps = tier.steps + tier.steps_per_patch * min(len(regions), 10)
    # Other crops in every round, and the same ones if a round is repeated.
    batches = batches_of(crops, device, int(known.checksum[:8] or "0", 16), ahead=False)
    preparing, fitting, choosing = weighted(progress, 3 * quick, 8 if quick else 50, 1)
    lessons: Iterable[tuple[Batch, _Features]]
    if quick:
        foreign = sum(bool(difference(known, e.region)) for e in samples) > len(samples) / 2
        foreign |= not known.appearances and None in parent.classes
        lessons = cycle(
            _cached(network, list(islice(batches, tier.cached_batches)), foreign, preparing)
        )
        for module in network.get_submodule("decoder").modules():
            if isinstance(module, nn.BatchNorm2d):
                module.train(foreign)
        tier = replace(tier, learning_rate=tier.learning_rate * (_FOREIGN_RATE if foreign else 1))
    else:
        lessons = ((batch, _encoded(network.get_submodule("encoder"), batch)) for batch in batches)
    _fit(network, lessons, crops, tier, steps, fitting)
    network, has_new_class = network.eval().cpu(), None in origin.classes

    record: dict = {"name": "learn", "tier": "quick" if quick else "slow", "steps": steps}
    if not (quick or has_new_class):
        record["origin_share"] = _blend(network, _started(*origin), len(regions))
    info = replace(
        known,
        classes=tuple(data.classes),
        architecture=spaced(architecture, samples, mpp),
        thresholds=(UNTUNED_THRESHOLD,) * len(data.classes),
        recipe=record | {"init": parent.model.name},
        scores={},
    )
    model = Model("", info, network)
    detector = Detector(with_one_view(model), device_name)
    # The origin's own classes are in balance, which a few patches' counts would only upset.
    thresholds = _thresholds(detector, samples, has_new_class, choosing)
    return replace(model, info=replace(info, thresholds=thresholds))


@torch.no_grad()
def _blend(network: nn.Module, origin: nn.Module, patches: int) -> float:
    """Move every weight back towards the origin's, and say by what share of the way.

    It keeps a few patches from being learned by heart. Other normalisation statistics show foreign
    tissue or another line, and such weights have no useful mean with the origin's.
    """
    own, first = list(network.buffers()), list(origin.buffers())
    if len(own) != len(first) or not all(map(torch.equal, own, first)):
        return 0.0
    share = round(float(np.interp(patches, _PATCHES, _ORIGIN_SHARES)), 2)
    for weights, old in zip(network.parameters(), origin.parameters(), strict=True):
        weights.lerp_(old, share)
    return share


def _thresholds(
    detector: Detector, samples: Sequence[Example], by_class: bool, progress: Progress
) -> tuple[float, ...]:
    """A little above those at which it finds as many cells of each class as were marked.

    The best F1 on the patches that it has learned lies higher than on new ones, and skews shares.
    """
    classes = len(detector.info.classes)
    found = [detector.counted_peaks(e.region, _FAINTEST) for e in tracked(samples, progress)]
    likelihoods = np.concatenate(found)[:, 2:]
    best, labels = likelihoods.max(axis=1), likelihoods.argmax(axis=1)
    marked = sum(np.bincount(example.points()[1], minlength=classes) for example in samples)

    def letting_through(count: int, values: np.ndarray) -> float:
        return _STRICTER * np.sort(values)[-count] if count <= len(values) else 0.0

    if (total := int(np.sum(marked))) < _FEWEST_CELLS:
        return (UNTUNED_THRESHOLD,) * classes
    pooled = np.clip(letting_through(total, best), *_THRESHOLDS)
    if not by_class:
        return (round(float(pooled), 3),) * classes
    own = [
        letting_through(count, best[labels == label]) if count >= _FEWEST_CELLS else pooled
        for label, count in enumerate(np.asarray(marked))
    ]
    return tuple(np.clip(own, *(pooled * _CLASS_THRESHOLDS)).round(3).tolist())


@torch.no_grad()
def _started(parent: Model, sources: Sequence[int | None]) -> nn.Module:
    """A new class begins as the mean of the known ones, so that it finds cells from the start."""
    network = build_network(parent.info.architecture, len(sources))
    body = {k: x for k, x in parent.network.state_dict().items() if "segmentation_head" not in k}
    network.load_state_dict(body, strict=False)
    known = len(parent.info.classes)
    for new, old in zip(_head(network), _head(parent.network), strict=True):
        channels = old.unflatten(0, (known + 1, -1))
        rows = [channels[1:].mean(dim=0) if own is None else channels[1 + own] for own in sources]
        new.copy_(torch.cat([channels[0], *rows]))
    return network.eval()


def _head(network: nn.Module) -> Iterator[Tensor]:
    return network.get_submodule("segmentation_head").parameters()


def _encoded(encoder: Callable[[Tensor], _Features], batch: Batch) -> _Features:
    with autocast(batch.images.device):
        stages = encoder(batch.images)
    return [stages[number] for number in _DECODED]


@torch.no_grad()
def _cached(
    network: nn.Module, batches: list[Batch], foreign: bool, progress: Progress
) -> list[tuple[Batch, _Features]]:
    encoder = network.get_submodule("encoder")
    if foreign:
        update_bn([torch.cat([b.images for b in batches[:_BATCHES_FOR_STATISTICS]])], encoder)
    fold_batch_norms(frozen := copy.deepcopy(encoder))
    return [(batch, _encoded(frozen, batch)) for batch in tracked(batches, progress)]


def _fit(
    network: nn.Module,
    lessons: Iterable[tuple[Batch, _Features]],
    crops: Crops,
    tier: Tier,
    steps: int,
    progress: Progress,
) -> None:
    encoder, decoder, head = map(network.get_submodule, ("encoder", "decoder", "segmentation_head"))
    groups = [
        {"params": [*decoder.parameters(), *head.parameters()], "share": 1.0},
        {"params": list(encoder.parameters()), "share": tier.encoder_rate},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.0, fused=True)
    device = next(head.parameters()).device
    weights = torch.tensor(crops.class_weights, dtype=torch.float32, device=device)
    marked = np.flatnonzero(crops.class_counts).tolist()
    for step, (batch, (fine, coarse)) in zip(
        tracked(range(steps), progress), lessons, strict=False
    ):
        for group in optimiser.param_groups:
            group["lr"] = tier.learning_rate * group["share"] * cosine_rate(step / steps)
        # In float32: the decoder's depthwise layers are slower in bfloat16.
        logits = head(decoder([None, None, fine.float(), coarse.float()])).contiguous()
        loss = centres_loss(logits, batch, Recipe.radius_px, weights, marked)
        if not loss.isfinite():
            raise ConcordError("Learning diverged, so the pre-fill stays as it was.")
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
