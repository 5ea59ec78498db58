"""A scale: what shrinks every experiment alike."""

from pydantic import Field, PositiveInt

from bench.spec.base import Settings, Spec


class Timing(Spec):
    warmup: PositiveInt
    passes: PositiveInt


class Scale(Spec):
    summary: str  # the report's first sentence
    generated: bool = False  # whether the data is drawn by bench.data.demo
    seeds: PositiveInt
    threads: PositiveInt | None  # for one run; null gives it every core, so that runs take turns
    cpu_timing: Timing
    datasets: dict[str, Settings] = Field(default_factory=dict)  # changes, by data set
    models: dict[str, Settings] = Field(default_factory=dict)  # changes, by family
    experiments: dict[str, Settings] = Field(default_factory=dict)  # changes, by data set
