"""The DeepLabv3+ network. Channel 0 of its output is the background, and the rest are classes."""

from collections.abc import Sequence
from itertools import pairwise

import segmentation_models_pytorch as smp
import torch
from torch import Tensor, nn

from napari_concord.detector.recipes import Architecture
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.names import folded

ENCODER_STRIDE_PX = 16
_DECODER_STRIDE_PX = 4
_BACKGROUND_LOGIT = 3.0
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_SD = (0.229, 0.224, 0.225)


def build_network(architecture: Architecture, classes: int, pretrained: bool = False) -> nn.Module:
    """A network from images (n, 3, h, w) to logits (n, classes + 1, h / stride, w / stride)."""
    subpixels = _DECODER_STRIDE_PX // architecture.stride_px
    try:
        network = smp.DeepLabV3Plus(
            architecture.encoder,
            encoder_depth=architecture.encoder_depth,
            encoder_weights=pretrained or None,
            decoder_channels=architecture.decoder_channels,
            decoder_atrous_rates=architecture.atrous_rates,
            decoder_aspp_dropout=0.1,
            classes=(classes + 1) * subpixels**2,
            upsampling=1,
        )
    except OSError as error:
        raise ConcordError(
            "Cannot download the encoder's ImageNet weights from huggingface.co.",
            Remedy(
                "Connect to the internet, or train with --init shipped or --init random, which "
                "need no network.",
                "Connect to the internet, or start from the shipped model, which needs no network.",
                "init",
            ),
        ) from error
    # Aligned corners would shift the features by an amount that depends on the tile's size.
    network.decoder.up.align_corners = False
    if architecture.context_px:
        # Pooling over a window lets a large tile look as the small training crops did.
        reach = architecture.context_px // ENCODER_STRIDE_PX // 2
        pooling = network.decoder.aspp[0].convs[-1]
        pooling[0] = nn.AvgPool2d(2 * reach + 1, 1, reach, count_include_pad=False)
    network.segmentation_head[1] = nn.PixelShuffle(subpixels)
    with torch.no_grad():
        network.segmentation_head[0].bias[: subpixels**2] = _BACKGROUND_LOGIT
    return network.to(memory_format=torch.channels_last)


def normalised(rgb: Tensor) -> Tensor:
    """Colours (n, 3, h, w) in 0…1 as the network takes them. What is off the image must be 0."""
    mean, sd = (rgb.new_tensor(values).view(3, 1, 1) for values in (_IMAGENET_MEAN, _IMAGENET_SD))
    return (rgb - mean).div_(sd)


def fold_batch_norms(network: nn.Module) -> None:
    """Merge each normalisation into the convolution before it, and rectify in place.

    Both save a pass over memory.
    """
    leaves = [
        (name, module) for name, module in network.named_modules() if not any(module.children())
    ]
    for (conv_name, conv), (norm_name, norm) in pairwise(leaves):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            network.set_submodule(conv_name, nn.utils.fuse_conv_bn_eval(conv, norm))
            network.set_submodule(norm_name, nn.Identity())
    for _, module in leaves:
        if isinstance(module, nn.ReLU):
            module.inplace = True


@torch.no_grad()
def adopt_weights(
    network: nn.Module, classes: Sequence[str], parent: nn.Module, parent_classes: Sequence[str]
) -> None:
    """Start from a network of the same architecture. Classes that it lacks start afresh."""
    known = {folded(name): channel for channel, name in enumerate(parent_classes, 1)}
    channels = {0: 0} | {
        channel: known[folded(name)]
        for channel, name in enumerate(classes, 1)
        if folded(name) in known
    }
    old = parent.state_dict()
    for name, weights in network.state_dict().items():
        if name.startswith("segmentation_head"):
            targets, sources = weights.chunk(len(classes) + 1), old[name].chunk(len(known) + 1)
            for channel, source in channels.items():
                targets[channel].copy_(sources[source])
        else:
            weights.copy_(old[name])
