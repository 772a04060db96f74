"""True components of each family, and rows drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import ClassVar, Literal, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Labels = NDArray[np.int64]
Kind = Literal["location", "spread", "weight"]

# The label of a row that belongs to no component, such as a structural zero.
NO_COMPONENT = -1


class Truth(NamedTuple):
    """A parameter's true value. `{}` in its name stands for the number of the fitted component."""

    kind: Kind
    name: str
    component: int
    value: float


@dataclass
class Sample:
    """Simulated rows, and the truth behind them."""

    values: Floats  # a row for each observation
    labels: Labels
    truths: list[Truth]
    separation: float  # between the closest two components, in sds
    sizes: dict[str, Floats] = field(default_factory=dict)  # exposures or trials, by their flag


class Family(Protocol):
    @property
    def name(self) -> str:
        """What `--family` calls it."""

    @property
    def components(self) -> int: ...

    def sample(self, labels: Labels, rng: Generator) -> Sample: ...


def each(kind: Kind, name: str, values: Sequence[float] | Floats) -> list[Truth]:
    return [Truth(kind, name, component, float(value)) for component, value in enumerate(values)]


def separation(means: Floats, covariances: Floats) -> float:
    """The least Mahalanobis distance between two components, under the mean of their covariances."""

    def distance(a: int, b: int) -> float:
        gap = means[a] - means[b]
        return float(np.sqrt(gap @ np.linalg.solve((covariances[a] + covariances[b]) / 2, gap)))

    return min((distance(a, b) for a, b in combinations(range(len(means)), 2)), default=np.inf)


def separation_on_a_line(means: Floats, variances: Floats) -> float:
    return separation(means[:, None], variances[:, None, None])


def rounded(values: Floats, step: float) -> Floats:
    return np.round(np.round(values / step) * step, 12) if step else values


def rounding_variance(step: float) -> float:
    """Sheppard's correction. A normal's true spread is taken to be that of the recorded values."""
    return step**2 / 12


def one_column(values: Floats | Labels) -> Floats:
    return values.astype(np.float64)[:, None]


@dataclass(frozen=True)
class Normal:
    name: ClassVar[str] = "normal"
    means: Sequence[float]
    sds: Sequence[float]
    step: float = 0

    @property
    def components(self) -> int:
        return len(self.means)

    def sample(self, labels: Labels, rng: Generator) -> Sample:
        means, sds = np.array(self.means, float), np.array(self.sds, float)
        values = rounded(rng.normal(means[labels], sds[labels]), self.step)
        variances = sds**2 + rounding_variance(self.step)
        truths = each("location", "mean[{}]", means) + each("spread", "sd[{}]", np.sqrt(variances))
        return Sample(one_column(values), labels, truths, separation_on_a_line(means, variances))


@dataclass(frozen=True)
class Multivariate:
    """Clusters in random directions, of which the closest two are `gap` sds apart."""

    name: ClassVar[str] = "multivariate-normal"
    columns: int
    sds: Sequence[float]  # of each cluster, in every column
    gap: float
    correlation: float = 0  # between columns i and j, to the power |i - j|
    turned: bool = False  # whether each cluster is rotated at random
    units: float = 1  # the last column's unit over the first's
    step: float = 0

    @property
    def components(self) -> int:
        return len(self.sds)

    def sample(self, labels: Labels, rng: Generator) -> Sample:
        d, index = self.columns, np.arange(self.columns)
        shape = np.linalg.cholesky(float(self.correlation) ** abs(index[:, None] - index))
        turns = [np.linalg.qr(rng.normal(size=(d, d)))[0] if self.turned else np.eye(d) for _ in self.sds]
        units = np.geomspace(1, self.units, d)
        roots = units[:, None] * np.array(
            [sd * turn @ shape for sd, turn in zip(self.sds, turns, strict=True)]
        )
        covariances = roots @ roots.transpose(0, 2, 1) + rounding_variance(self.step) * np.eye(d)
        means = rng.normal(size=(self.components, d)) * units
        if self.components > 1:
            means *= self.gap / separation(means, covariances)
        noise = np.einsum("rij,rj->ri", roots[labels], rng.normal(size=(len(labels), d)))

        truths = []
        for i in range(d):
            truths += each("location", f"mean[{{}},{i + 1}]", means[:, i])
            # Each variance, and the covariance of neighbouring columns, which are the most correlated.
            for j in range(i, min(i + 2, d)):
                truths += each("spread", f"cov[{{}},{i + 1},{j + 1}]", covariances[:, i, j])
        apart = self.gap if self.components > 1 else np.inf
        return Sample(rounded(means[labels] + noise, self.step), labels, truths, apart)


@dataclass(frozen=True)
class Counts:
    """Poisson counts; negative binomial if they have `sizes`; zero-inflated if they have a `zero_weight`."""

    rates: Sequence[float]
    sizes: Sequence[float] = ()
    zero_weight: float = 0
    exposure: float = 0  # the median of exposures that vary from row to row

    @property
    def name(self) -> str:
        return "zero-inflated-" * bool(self.zero_weight) + ("negative-binomial" if self.sizes else "poisson")

    @property
    def components(self) -> int:
        return len(self.rates)

    def sample(self, labels: Labels, rng: Generator) -> Sample:
        rates, rows = np.array(self.rates, float), len(labels)
        exposures = self.exposure * rng.lognormal(0, 0.5, rows) if self.exposure else np.ones(rows)
        expected, means = rates[labels] * exposures, rates * (self.exposure or 1)
        truths, variances = each("location", "rate[{}]", rates), means
        if self.sizes:
            sizes = np.array(self.sizes, float)
            expected *= rng.gamma(sizes[labels], 1 / sizes[labels])
            truths, variances = truths + each("spread", "size[{}]", sizes), means + means**2 / sizes
        if self.zero_weight:
            labels = np.where(rng.random(rows) < self.zero_weight, NO_COMPONENT, labels)
            expected[labels == NO_COMPONENT] = 0
            truths.append(Truth("weight", "zero_weight", 0, self.zero_weight))
            means, variances = np.append(means, 0), np.append(variances, 0)
        columns = {"exposure": exposures} if self.exposure else {}
        apart = separation_on_a_line(means, variances)
        return Sample(one_column(rng.poisson(expected)), labels, truths, apart, columns)


@dataclass(frozen=True)
class Binomial:
    name: ClassVar[str] = "binomial"
    probs: Sequence[float]
    trials: int  # each row has from half to one and a half times as many

    @property
    def components(self) -> int:
        return len(self.probs)

    def sample(self, labels: Labels, rng: Generator) -> Sample:
        probs = np.array(self.probs, float)
        trials = rng.integers(self.trials // 2, self.trials * 3 // 2, len(labels), endpoint=True)
        apart = separation_on_a_line(probs, probs * (1 - probs) / self.trials)
        values, truths = one_column(rng.binomial(trials, probs[labels])), each("location", "prob[{}]", probs)
        return Sample(values, labels, truths, apart, {"trials": trials.astype(np.float64)})


@dataclass(frozen=True)
class Exponential:
    name: ClassVar[str] = "exponential"
    rates: Sequence[float]
    step: float = 0

    @property
    def components(self) -> int:
        return len(self.rates)

    def sample(self, labels: Labels, rng: Generator) -> Sample:
        means = 1 / np.array(self.rates, float)
        values = one_column(rounded(rng.exponential(means[labels]), self.step))
        truths = each("location", "rate[{}]", self.rates)
        return Sample(values, labels, truths, separation_on_a_line(means, means**2))
