"""Mixtures chosen at random, far more varied than the grid's."""

import numpy as np
from numpy.random import Generator

from .dataset import Cell
from .families import Binomial, Counts, Exponential, Family, Multivariate, Normal


def log_uniform(low: float, high: float, size: int, rng: Generator) -> list[float]:
    return np.exp(rng.uniform(np.log(low), np.log(high), size)).tolist()


def family(k: int, rng: Generator) -> Family:
    [unit], sds = log_uniform(1e-3, 1e3, 1, rng), log_uniform(0.4, 2.5, k, rng)
    step = float(rng.choice([0, 0, 0.5]))
    rates = np.cumprod(log_uniform(0.3, 5, 1, rng) + log_uniform(2, 8, k - 1, rng)).tolist()
    means = unit * np.cumsum(rng.uniform(2, 15, k))
    normal = Normal(means.tolist(), [unit * sd for sd in sds], step * unit)
    multivariate = Multivariate(
        int(rng.choice([2, 2, 3, 5, 8])),
        sds,
        gap=rng.uniform(3, 10),
        correlation=float(rng.choice([0, 0.6, 0.95])),
        turned=bool(rng.integers(2)),
        step=step,
    )
    families: list[Family] = [
        normal,
        normal,
        multivariate,
        multivariate,
        Counts(rates),
        Counts([rate / unit for rate in rates], exposure=unit),
        Counts(rates, zero_weight=rng.uniform(0.1, 0.5)),
        Counts(rates, sizes=log_uniform(1, 50, k, rng)),
        Binomial(rng.beta(0.7, 1.5, k).tolist(), trials=int(rng.choice([15, 60, 1000]))),
        Exponential([unit * rate**1.5 for rate in rates]),
    ]
    return families[rng.integers(len(families))]


def varied(seed: int, index: int) -> tuple[Cell, int]:
    """A mixture, and the k to fit. Too small a k makes rival modes, and too large a k spare components."""
    rng = np.random.default_rng([seed, index])
    k = int(rng.choice([1, 2, 2, 3, 3, 4, 5]))
    rows = round(log_uniform(30, 1000, 1, rng)[0])
    cell = Cell(f"varied{index}", rows, family(k, rng), rng.dirichlet([3] * k).tolist())
    return cell, max(1, k + int(rng.choice([-2, -1, 0, 0, 0, 1])))
