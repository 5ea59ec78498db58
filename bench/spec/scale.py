"""A scale: what shrinks every experiment alike."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from bench.spec.base import Settings, Spec


class Timing(Spec):
    warmup: PositiveInt
    passes: PositiveInt


class Curve(Spec):
    """How often, and on how many scored images, AP is measured while a run trains."""

    points: PositiveInt
    images: PositiveInt


class Scale(Spec):
    summary: str  # the report's first sentence
    generated: bool = False  # whether the data is drawn by bench.data.demo
    needs_gpu: bool = False
    on_request: tuple[str, ...] = ()  # data sets whose rows train only when only= names them
    seeds: PositiveInt
    threads: PositiveInt | None  # for one run; null shares the cores among the GPUs
    mixed_precision: bool = True  # bfloat16, where the device has it
    checkpoint_seconds: NonNegativeFloat | None = None  # by default, as often as costs under 1%
    curve: Curve
    cpu_timing: Timing
    datasets: dict[str, Settings] = Field(default_factory=dict)  # changes, by data set
    models: dict[str, Settings] = Field(default_factory=dict)  # changes, by family
    experiments: dict[str, Settings] = Field(default_factory=dict)  # changes, by data set
    # By experiment. One that is not listed has its parent's, if they share a data set.
    learning_rates: dict[str, PositiveFloat] = Field(default_factory=dict)
