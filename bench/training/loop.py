"""The training loop."""

import math
from collections.abc import Iterator

import torch

from bench.errors import DetreproError
from bench.models.detector import Detector, Targets
from bench.training.batches import TrainingBatches
from bench.training.machine import loader_workers
from bench.training.optimiser import learning_rate, make_optimiser


def train_steps(
    model: Detector, batches: TrainingBatches, device: torch.device
) -> Iterator[dict[str, float]]:
    """Train `model` in place, yielding the rate and the losses of each step."""
    model.train()
    optimiser = make_optimiser(model, batches.recipe)
    for step, batch in enumerate(batches.load(loader_workers(device))):
        rate = learning_rate(batches.recipe, step, len(batches))
        for group in optimiser.param_groups:
            group["lr"] = rate

        targets = Targets(*(tensor.to(device) for tensor in batch.targets))
        losses = model.losses(model(batch.images.to(device)), targets)
        terms = torch.stack(list(losses.values()))
        optimiser.zero_grad()
        terms.sum().backward()

        values = dict(zip(losses, terms.tolist(), strict=True))
        if broken := [name for name, value in values.items() if not math.isfinite(value)]:
            images = ", ".join(batches.split.images.id[batch.indices.numpy()])
            raise DetreproError(
                f"the {broken[0]} loss is {values[broken[0]]} at step {step + 1} "
                f"(learning rate {rate:.3g}, images {images})"
            )
        optimiser.step()
        yield {"step": step + 1, "learning_rate": rate, **values}
