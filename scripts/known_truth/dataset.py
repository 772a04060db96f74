"""A true mixture, and the data sets that it makes."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .families import NO_COMPONENT, Family, Sample, each


@dataclass(frozen=True)
class Dataset:
    name: str
    family: str
    components: int
    sample: Sample

    def value_columns(self) -> list[str]:
        return [f"x{column + 1}" for column in range(self.sample.values.shape[1])]

    def csv(self) -> str:
        rows = np.column_stack([self.sample.values, *self.sample.sizes.values()]).tolist()
        lines = [[*self.value_columns(), *self.sample.sizes], *([f"{x:.15g}" for x in row] for row in rows)]
        return "".join(",".join(line) + "\n" for line in lines)


@dataclass(frozen=True)
class Cell:
    name: str
    rows: int
    family: Family
    weights: Sequence[float] = ()  # in proportion; equal if left out
    # A value for every column of the last row. An outlier is so far from every component that the right
    # fit gives it one of its own, whose parameters are not scored. A stray is too near to need one.
    outlier: float | None = None
    stray: float | None = None

    def simulate(self, seed: int, replicate: int) -> Dataset:
        """The same arguments give the same rows, whichever other cells there are."""
        rng = np.random.default_rng([zlib.crc32(self.name.encode()), seed, replicate])
        components = self.family.components
        weights = np.array(self.weights or [1] * components, float)
        weights /= weights.sum()
        sample = self.family.sample(rng.choice(components, self.rows, p=weights), rng)
        if self.stray is not None:
            sample.values[-1] = self.stray
        if self.outlier is not None:
            sample.values[-1], sample.labels[-1] = self.outlier, NO_COMPONENT
            weights *= 1 - 1 / self.rows
        if components > 1:
            sample.truths += each("weight", "weight[{}]", weights)
        components += self.outlier is not None
        return Dataset(f"{self.name}-{seed}-{replicate}", self.family.name, components, sample)

    def describe(self) -> str:
        extras = {"weights": self.weights or None, "outlier": self.outlier, "stray": self.stray}
        given = "".join(f", {name} {value}" for name, value in extras.items() if value is not None)
        return f"{self.rows} rows of {self.family}{given}"
