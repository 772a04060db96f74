"""What a sampler is given, what it hands back, and how it is timed."""

import resource
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workloads import Workload

Array: TypeAlias = NDArray[Any]
Draws: TypeAlias = dict[str, Array]

CHAINS = 4


@dataclass
class Clock:
    """Times a with-block: CPU (user + system, finished children included) and wall seconds."""

    cpu: float = 0.0
    wall: float = 0.0

    def _tick(self, sign: int) -> "Clock":
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.cpu += sign * (time.process_time() + children.ru_utime + children.ru_stime)
        self.wall += sign * time.perf_counter()
        return self

    def __enter__(self) -> "Clock":
        return self._tick(-1)

    def __exit__(self, *_: object) -> None:
        self._tick(1)


@dataclass
class Job:
    workload: Workload
    data: pd.DataFrame
    folder: Path  # scratch space; holds the data as data.csv
    warmup: int | None  # None: the sampler chooses
    draws: int
    seed: int


@dataclass
class Run:
    draws: Draws  # "rate[1]" -> array of shape (chains, draws)
    sampling: Clock
    compiling: Clock = field(default_factory=Clock)
    divergences: int | None = None


def flatten(arrays: dict[str, Any]) -> Draws:
    """{"rate": (chains, draws, k)} -> {"rate[1]": (chains, draws), ...}"""
    draws: Draws = {}
    for name, x in arrays.items():
        x = np.asarray(x)
        draws.update({name: x} if x.ndim == 2 else {f"{name}[{j + 1}]": x[..., j] for j in range(x.shape[2])})
    return draws
