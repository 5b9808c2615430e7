"""The optimisation loop, and the state that lets it resume."""

import itertools
import math
import time
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, distributed, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from napari_concord.detector.crops import Batch, Crops
from napari_concord.detector.devices import fast_dtype, training_layout
from napari_concord.detector.losses import centres_loss, dice_loss
from napari_concord.detector.processes import rank_and_count
from napari_concord.detector.recipes import Recipe
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy

_WARM_UP = 0.03  # the share of the run over which the learning rate rises
_READERS = {"cuda": 8, "mps": 2}  # processes that cut crops


def batches_of(
    crops: Crops,
    device: torch.device,
    seed: int,
    rank: int = 0,
    first_step: int = 0,
    ahead: bool = True,
) -> Iterator[Batch]:
    """Without end. A CPU has no core to spare for reading ahead, and a GPU must never wait."""
    readers = _READERS.get(device.type, 0) if ahead else 0
    loader = DataLoader(
        crops.cutter,
        batch_size=None,
        sampler=(crops.order(seed, rank, step) for step in itertools.count(first_step)),
        num_workers=readers,
        # A fork would share the open slides' file positions, and the window's threads' locks.
        multiprocessing_context="spawn" if readers else None,
        generator=torch.Generator(),  # or it would draw on the seed that dropout uses
    )
    for images, *maps in loader:
        images = images.to(device).contiguous(memory_format=training_layout(device))
        yield Batch(images, *(each.to(device) for each in maps))


def autocast(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Unlike float16, it cannot overflow."""
    if device.type == "cuda":
        enabled = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        enabled = fast_dtype(device) == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


def cosine_rate(done: float) -> float:
    return min(0.05 + done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)


class Fitting:
    """A network on its way through a recipe. `average` is the network to keep.

    `alone` leaves the other processes of `torchrun` out of it.
    """

    def __init__(
        self, network: nn.Module, recipe: Recipe, device: torch.device, alone: bool = False
    ) -> None:
        self.rank, self.processes = (0, 1) if alone else rank_and_count()
        self._layout = training_layout(device)
        network = network.to(device, memory_format=self._layout)  # type: ignore[call-overload]
        self._averaged = AveragedModel(network, multi_avg_fn=self._blend, use_buffers=True).eval()
        self._averaged.update_parameters(network)  # the first call only copies
        self.average = self._averaged.module
        if self.processes > 1 and device.type == "cuda":
            network = nn.SyncBatchNorm.convert_sync_batchnorm(network)
        self.network = network.train()
        self.step, self.elapsed_s = 0, 0.0
        self.curve: list[tuple[int, float]] = []  # steps, and the validation mF1 after them
        self._recipe, self._device = recipe, device
        parameters = list(network.parameters())
        groups: list[dict] = [
            {"params": [p for p in parameters if p.ndim > 1]},
            {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self._optimiser = torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)

    def run(self, crops: Crops, seed: int, budget_s: float = math.inf) -> Iterator[float]:
        """Train until the steps or the time are used up, yielding the share done at each step."""
        network = self.network
        if self.processes > 1:
            network = nn.parallel.DistributedDataParallel(network)
        rank = self.rank
        batches = batches_of(crops, self._device, seed, rank, self.step)
        class_weights = torch.tensor(crops.class_weights, dtype=torch.float32, device=self._device)
        start_s = time.monotonic() - self.elapsed_s
        done = self._share_done(budget_s)
        while done < 1:
            torch.manual_seed(hash((seed, rank, self.step)))  # for dropout
            self._descend(self._loss(network, next(batches), class_weights), done)
            self.step, self.elapsed_s = self.step + 1, time.monotonic() - start_s
            self._averaged.update_parameters(self.network)
            done = self._share_done(budget_s)
            yield done

    def _share_done(self, budget_s: float) -> float:
        """The schedule follows whichever runs out first, so that a time budget ends it properly."""
        done = torch.tensor(max(self.step / self._recipe.steps, self.elapsed_s / budget_s))
        if self.processes > 1:
            distributed.broadcast(done, 0)  # clocks differ, and all must stop at the same step
        return min(done.item(), 1.0)

    def _loss(self, network: nn.Module, batch: Batch, class_weights: Tensor) -> Tensor:
        with autocast(self._device):
            logits = network(batch.images).float().contiguous()
        if self._recipe.loss == "dice":
            return dice_loss(logits, batch, self._recipe.radius_px)
        return centres_loss(logits, batch, self._recipe.radius_px, class_weights)

    def _descend(self, loss: Tensor, done: float) -> None:
        if not loss.isfinite():
            raise ConcordError(
                f"Training diverged at step {self.step}.",
                Remedy("Try another --seed.", "Try another seed.", "seed"),
            )
        rate = self._recipe.learning_rate
        if self._recipe.cosine:
            rate *= cosine_rate(done)
        for group in self._optimiser.param_groups:
            group["lr"] = rate
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.step()

    def _blend(self, means: Sequence[Tensor], latest: Sequence[Tensor], _: Tensor | int) -> None:
        # A short memory at first, or a brief run would keep its random start.
        decay = min(self._recipe.averaging, self.step / (self.step + 20))
        if means[0].is_floating_point():
            get_ema_multi_avg_fn(decay)(means, latest, self.step)

    def tensors(self) -> dict[str, Tensor]:
        """All that `restore` needs."""
        groups = {"network": self.network.state_dict(), "average": self.average.state_dict()}
        groups |= {str(i): state for i, state in self._optimiser.state_dict()["state"].items()}
        groups["clock"] = {"step": torch.tensor(self.step), "s": torch.tensor(self.elapsed_s)}
        if self.curve:
            groups["clock"]["curve"] = torch.tensor(self.curve, dtype=torch.float64)
        return {
            f"{group}/{name}": x for group, named in groups.items() for name, x in named.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            group, name = key.split("/")
            # The fused optimiser needs its state laid out as the parameters are.
            layout = self._layout if tensor.ndim == 4 else torch.contiguous_format
            groups.setdefault(group, {})[name] = tensor.clone(memory_format=layout)
        self.network.load_state_dict(groups.pop("network"))
        self.average.load_state_dict(groups.pop("average"))
        clock = groups.pop("clock")
        self.step, self.elapsed_s = int(clock["step"]), float(clock["s"])
        self.curve = [(int(step), float(mf1)) for step, mf1 in clock.get("curve", [])]
        state = {int(index): named for index, named in groups.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
