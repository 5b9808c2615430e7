"""Teaching a trained network a few patches, in seconds or in a minute or two.

The quick tier runs the encoder once over a few hundred crops, and fits the decoder to those
features. The slow tier moves every weight. Both keep the normalisations' statistics, which a few
patches would skew, unless the tissue is so foreign that the old ones are of no use.
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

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
_THRESHOLDS = 0.15, 0.45
_CLASS_THRESHOLDS = np.array([0.85, 1.15])  # as shares of the one for all classes

_Features = list[Tensor]
_DECODED = (2, -1)  # the encoder's stages that a DeepLabv3+ decoder reads


def tuned(
    parent: Model,
    sources: Sequence[int | None],
    data: TrainingData,
    rehearsal: Sequence[Example],
    quick: bool,
    device_name: str,
    progress: Progress,
) -> Model:
    """`sources` gives, for each of the data's classes, the parent's class to begin from.

    `rehearsal` is learned from as well, but has no say in thresholds.
    """
    tier, device, mpp = QUICK if quick else SLOW, pick_device(device_name), parent.info.mpp
    architecture, regions = parent.info.architecture, {e.region.name for e in data.train}
    recipe = Recipe(architecture=architecture, batch=tier.batch, crop_px=tier.crop_px)
    crops = Crops(
        [*data.train, *rehearsal], len(data.classes), replace(recipe, stain=tier.stain), mpp
    )
    network = _started(parent, sources).to(device, memory_format=training_layout(device))  # type: ignore[call-overload]
    samples = samples_of(data.train, mpp)
    steps = tier.steps + tier.steps_per_patch * min(len(regions), 10)
    # Other crops in every round, and the same ones if a round is repeated.
    batches = batches_of(crops, device, int(parent.info.checksum[:8] or "0", 16), ahead=False)
    preparing, fitting, choosing = weighted(progress, 3 * quick, 8 if quick else 50, 1)
    lessons: Iterable[tuple[Batch, _Features]]
    if quick:
        foreign = sum(bool(difference(parent.info, e.region)) for e in samples) > len(samples) / 2
        foreign |= not parent.info.appearances and None in sources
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

    record = {"name": "learn", "tier": "quick" if quick else "slow", "steps": steps}
    info = replace(
        parent.info,
        classes=tuple(data.classes),
        architecture=spaced(architecture, samples, mpp),
        thresholds=(UNTUNED_THRESHOLD,) * len(data.classes),
        recipe=record | {"init": parent.name},
        scores={},
    )
    model = Model("", info, network.eval().cpu())
    detector = Detector(with_one_view(model), device_name)
    return replace(model, info=replace(info, thresholds=_thresholds(detector, samples, choosing)))


def _thresholds(
    detector: Detector, samples: Sequence[Example], progress: Progress
) -> tuple[float, ...]:
    """Those at which it finds as many cells of each class as were marked.

    The best F1 on the patches that it has learned lies higher than on new ones, and skews shares.
    """
    classes = len(detector.info.classes)
    found = [detector.counted_peaks(e.region, _THRESHOLDS[0]) for e in tracked(samples, progress)]
    likelihoods = np.concatenate(found)[:, 2:]
    best, labels = likelihoods.max(axis=1), likelihoods.argmax(axis=1)
    marked = sum(np.bincount(example.points()[1], minlength=classes) for example in samples)

    def letting_through(count: int, values: np.ndarray) -> float:
        return np.sort(values)[-count] if count <= len(values) else 0.0

    if (total := int(np.sum(marked))) < _FEWEST_CELLS:
        return (UNTUNED_THRESHOLD,) * classes
    pooled = np.clip(letting_through(total, best), *_THRESHOLDS)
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
