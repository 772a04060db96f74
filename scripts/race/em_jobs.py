"""The data on which k is chosen, what a contender is given, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import pandas as pd

from places import REPOSITORY
from workloads import exposure_20k, normal, normal_10d, simulate


@dataclass(frozen=True)
class Search:
    """A choice among k = 1 to `largest_k`."""

    name: str
    family: str
    largest_k: int
    source: Path | Callable[..., dict[str, object]]  # a file, or columns from a random generator

    def data(self, seed: int) -> pd.DataFrame:
        if isinstance(self.source, Path):
            return pd.read_csv(self.source).select_dtypes("number")
        return simulate(self.name, self.source, seed)

    def peers(self) -> list[str]:
        return ["flexmix"] if self.family == "poisson" else ["mclust", "scikit-learn"]


@dataclass(frozen=True)
class Trial:
    search: Search
    data: pd.DataFrame
    folder: Path  # scratch space; holds the data as data.csv
    seed: int
    time_limit: int  # CPU seconds, for gibbous
    auto: bool  # whether gibbous gets -k auto in place of the range


@dataclass(frozen=True)
class Choice:
    status: Literal["done", "unconverged", "over the limit"]
    cpu_s: float
    k: int | None


SEARCHES = {
    search.name: search
    for search in [
        Search("galaxies", "normal", 6, REPOSITORY / "configs/data/galaxies.csv"),
        Search("faithful", "multivariate-normal", 6, REPOSITORY / "configs/data/faithful.csv"),
        Search("iris", "multivariate-normal", 5, REPOSITORY / "tests/fixtures/hard-cases/priors/iris.csv"),
        Search("normal-1k", "normal", 6, partial(normal, rows=1000)),
        Search("normal-100k", "normal", 6, partial(normal, rows=100_000)),
        Search("normal-10d", "multivariate-normal", 8, normal_10d),
        Search("exposure-20k", "poisson", 5, exposure_20k),
    ]
}
