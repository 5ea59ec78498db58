"""The training loop."""

import math
from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from bench.engine.batches import Batch, TrainingBatches
from bench.engine.execution import Execution
from bench.engine.optimiser import learning_rate
from bench.engine.start import TrainingState
from bench.errors import DetreproError
from bench.models.detector import Detector, Losses, Targets

Step = dict[str, float]  # its learning rate, and each term of its loss
_GPU_STEPS_AHEAD = 20  # reading a loss waits for the GPU, so several are read at once


class NonFiniteLossError(DetreproError):
    """Training has diverged."""


def train_steps(state: TrainingState, how: Execution, first: int = 0) -> Iterator[list[Step]]:
    """Train in place from step `first`. At each yield, the weights are whole and the losses finite.

    A step depends only on the weights, the optimiser, the seed and its number.
    """
    model, optimiser, batches, ema = state
    objective = _objective(model, how)
    unread: dict[int, dict[str, Tensor]] = {}
    model.train()
    for step, batch in enumerate(batches.load(how.workers, first=first, pinned=how.on_gpu), first):
        _seed_step(batches.seed, step, how)
        for group in optimiser.param_groups:
            group["lr"] = learning_rate(batches.recipe, step, len(batches))
        optimiser.zero_grad()
        unread[step] = _backpropagate(objective, batch, how)
        if limit := batches.recipe.max_gradient_norm:
            nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], limit, foreach=True)
        optimiser.step()
        ema.update(step)

        if not how.on_gpu or (step + 1) % _GPU_STEPS_AHEAD == 0 or step + 1 == len(batches):
            yield [_read(number, losses, batches) for number, losses in unread.items()]
            unread.clear()


class _Objective(nn.Module):
    """DistributedDataParallel watches only `forward`, so the losses have to be one."""

    def __init__(self, model: Detector) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor, targets: Targets) -> Losses:
        return self.model.losses(images, targets)


def _objective(model: Detector, how: Execution) -> nn.Module:
    if how.compiled:
        model.compile(dynamic=False)  # canvases come in at most two shapes
    return DistributedDataParallel(_Objective(model)) if how.processes > 1 else _Objective(model)


def _backpropagate(objective: nn.Module, batch: Batch, how: Execution) -> dict[str, Tensor]:
    """Leave the gradient of the whole batch's loss, however it is spread over passes and GPUs."""
    images = batch.images.to(how.device, non_blocking=True)
    passes, totals = how.passes(len(images)), []
    for part in passes:
        postponed = isinstance(objective, DistributedDataParallel) and part != passes[-1]
        with objective.no_sync() if postponed else nullcontext():  # type: ignore[operator]
            with torch.autocast(how.device.type, torch.bfloat16, enabled=how.bfloat16):
                sums, divisor = objective(images[part], batch.targets.at(part))
            terms = torch.stack(list(sums.values()))
            terms.sum().backward()
        totals.append(torch.cat([terms.detach(), terms.new_zeros(1) + divisor]))
    total = torch.stack(totals).sum(dim=0)
    if how.processes > 1:
        distributed.all_reduce(total)
    gradients = [each.grad for each in objective.parameters() if each.grad is not None]
    torch._foreach_mul_(gradients, how.processes / total[-1])  # the processes' were averaged
    return dict(zip(sums, total[:-1] / total[-1], strict=True))


def _seed_step(seed: int, step: int, how: Execution) -> None:
    """For dropout and sampling, so that a checkpoint need not hold a generator's state."""
    state = int(np.random.SeedSequence([seed, step, how.rank]).generate_state(1)[0])
    torch.default_generator.manual_seed(state)
    if how.on_gpu:
        torch.cuda.manual_seed(state)


def _read(step: int, losses: dict[str, Tensor], batches: TrainingBatches) -> Step:
    rate = learning_rate(batches.recipe, step, len(batches))
    values = {name: loss.item() for name, loss in losses.items()}
    for name, value in values.items():
        if not math.isfinite(value):
            images = ", ".join(batches.split.images.id[batches.members(step)])
            raise NonFiniteLossError(
                f"the {name} loss is {value} at step {step + 1} "
                f"(learning rate {rate:.3g}, images {images})"
            )
    return {"learning_rate": rate, **values}
