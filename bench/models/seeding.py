"""Initial weights that depend on the seed and on a layer's name, and not on the other layers."""

import zlib
from collections.abc import Callable

import torch
from torch import nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from bench.models.detector import Detector


def build_seeded(build: Callable[[], Detector], seed: int) -> Detector:
    """Two models then start alike in the layers that they share, so their runs pair by seed.

    A layer is initialised before it has a name, so a first build only finds out the names.
    """
    layers: list[nn.Module] = []
    torch.manual_seed(seed)
    with register_module_parameter_registration_hook(lambda layer, *_: layers.append(layer)):
        names = {layer: name for name, layer in build().named_modules()}
    keys = [f"{seed} {names.get(layer, number)}" for number, layer in enumerate(layers)]

    def reseed(*_: object) -> None:
        if keys:  # a user's part may build something only once
            torch.default_generator.manual_seed(zlib.crc32(keys.pop(0).encode()))

    torch.manual_seed(seed)
    with register_module_parameter_registration_hook(reseed):
        return build()
