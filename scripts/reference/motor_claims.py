#!/usr/bin/env python3
"""Posterior means of two Poisson components on the motor claims, under the default prior, without MCMC.

The data pin the rates' mean and variance, so importance sampling in those and a weight is efficient.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammaln

DATA = Path(__file__).parents[2] / "tests/fixtures/hard-cases/verdicts/motor_claims.csv"
POINTS = 600_000
SHAPE, HYPER_SHAPE = 0.5, 2.0

Vector = NDArray[np.float64]


def main() -> None:
    table = np.genfromtxt(DATA, delimiter=",", names=True)
    claims, exposure, policies = table["claims"], table["exposure"], table["policies"]
    events, years = claims @ policies, exposure @ policies
    hyper_rate = HYPER_SHAPE * (8 * events + 20) / years

    def log_scale_integral(total: Vector, sharers: int) -> Vector:
        power = HYPER_SHAPE + sharers * SHAPE
        constant = HYPER_SHAPE * np.log(hyper_rate) + gammaln(power) - gammaln(HYPER_SHAPE)
        return np.asarray(constant - power * np.log(hyper_rate + SHAPE * total))

    rng = np.random.default_rng(0)
    noise = rng.normal(size=(2, POINTS))
    mean, variance = events / years + 0.003 * noise[0], np.maximum(0.011 + 0.004 * noise[1], 1e-12)
    weight = expit(rng.uniform(-13, 3, POINTS))
    gap = np.sqrt(variance / (weight * (1 - weight)))
    points = np.array([mean - weight * gap, mean + (1 - weight) * gap, weight])
    inside = (points[0] > 0) & (variance > 1e-12)
    low, high, weight = points = points[:, inside]

    def log_likelihood(point: Vector) -> float:
        terms = [claims * np.log(rate) - rate * exposure for rate in point[:2]]
        return float(np.logaddexp(np.log1p(-point[2]) + terms[0], np.log(point[2]) + terms[1]) @ policies)

    apart = log_scale_integral(low, 1) + log_scale_integral(high, 1)
    log_prior = (SHAPE - 1) * np.log(low * high) + np.logaddexp(log_scale_integral(low + high, 2), apart)
    log_jacobian = np.log(weight * (1 - weight) * (gap / variance)[inside])
    log_weights = np.array([log_likelihood(point) for point in points.T]) + log_prior + log_jacobian
    log_weights += 0.5 * (noise[:, inside] ** 2).sum(axis=0)
    shares = np.exp(log_weights - log_weights.max())
    shares /= shares.sum()
    for name, values in zip(["rate[1]", "rate[2]", "weight[2]"], points, strict=True):
        centre = shares @ values
        print(f'("{name}", {centre:.4f}, {np.sqrt(shares**2 @ (values - centre) ** 2):.4f})')


if __name__ == "__main__":
    main()
