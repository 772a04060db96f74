#!/usr/bin/env python3
"""Prints the answers that tests/suite/hard_densities.rs holds, by quadrature and importance sampling.

Usage: hard_densities.py tests/fixtures/hard-cases/modes
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import linalg, optimize, special, stats

from cases import Array

FOLDER = Path(sys.argv[1])
IMPORTANCE_DRAWS = 8192


def columns(name: str) -> Array:
    return np.loadtxt(FOLDER / f"{name}.csv", delimiter=",", skiprows=1, ndmin=2).T


def show(case: str, log_weight: Array, **values: Array) -> None:
    weight = special.softmax(log_weight)
    for name, value in values.items():
        mean = np.sum(weight * value)
        print(f"{case}: {name} has mean {mean:.6g} and sd {np.sum(weight * (value - mean) ** 2) ** 0.5:.5g}")


def cau() -> None:
    m = np.linspace(-50, 200, 50_001)
    show("cau", stats.t.logpdf(columns("cau").T - m, 4).sum(0) - m**2 / 2e4, m=m)


def cens2() -> None:
    y, censored = columns("cens2")[..., None, None]
    mu, s = np.meshgrid(np.linspace(-0.4, 0.4, 61), np.linspace(0.9, 1.5, 61))
    z = (y - mu) / s
    show("cens2", np.where(censored > 0, special.log_ndtr(-z), -(z**2) / 2 - np.log(s)).sum(0), s=s)


def under() -> None:
    y = columns("under")[0][:, None, None]
    mu, s = np.meshgrid(np.linspace(-0.2, 0.15, 31), np.linspace(1.36, 1.63, 31))
    rows = np.logaddexp(stats.norm.logpdf(y, mu, s), stats.norm.logpdf(y, mu + 0.1, s))
    show("under", rows.sum(0), mu=mu, s=s)


def schools() -> None:
    """The schools' effects are integrated out."""
    y, error = np.array([[28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]])[..., None, None]
    mu, tau = np.meshgrid(np.linspace(-20, 30, 101), np.arange(0.01, 150, 0.02))
    likelihood = stats.norm.logpdf(y, mu, np.hypot(error, tau)).sum(0)
    show("schools", likelihood - mu**2 / 50 - np.log1p(tau**2 / 25), mu=mu, tau=tau)


def period() -> None:
    """The amplitudes are integrated out, and the grid is even in the frequency."""
    t, y = columns("period")
    frequency, s = np.linspace(0.02, 1, 20_001)[:, None], np.linspace(0.25, 1.2, 60)
    sine, cosine = np.sin(2 * np.pi * t * frequency), np.cos(2 * np.pi * t * frequency)
    products = [sine * sine, sine * cosine, cosine * cosine, sine * y, cosine * y]
    a, b, d, u, v = (product.sum(1)[:, None] / s**2 for product in products)
    a, d = a + 1 / 4, d + 1 / 4
    determinant = a * d - b**2
    fitted = (d * u**2 - 2 * b * u * v + a * v**2) / determinant
    likelihood = -len(y) * np.log(s) + (fitted - y @ y / s**2 - np.log(determinant)) / 2
    show("period", likelihood - s - 2 * np.log(frequency), P=1 / frequency)


def process_posterior(x: Array, y: Array) -> tuple[Array, Callable[[Array], float]]:
    """The default priors' meanlogs, and the log posterior of the logs, for one evenly spaced input."""
    residuals = y - np.polyval(np.polyfit(x - x.mean(), y, 1), x - x.mean())
    total, line = np.log(y.var()), np.log(min(y.var(), residuals @ residuals / (len(y) - 2)))
    near = min(line, np.log(np.mean(np.diff(residuals) ** 2) / 2))
    w, slope = np.log(4 / x.var()), y.var() / x.var()
    height = y.mean() ** 2 + y.var() + slope * x.mean() ** 2
    meanlog = np.array([w, (total + line) / 2, np.log(height), np.log(slope), (line + near) / 2 - np.log(10)])
    w_sdlog = max(2, (-2 * np.log(x[1] - x[0]) - w) / 2.5)
    sdlog = np.array([w_sdlog, 2 + (total - line) / 4, 1.5, 1.5, 3 + (line - near) / 4])

    def log_posterior(logs: Array) -> float:
        w, v0, a0, a1, noise = np.exp(logs)
        root = np.linalg.cholesky(v0 * np.exp(-w * (x - x[:, None]) ** 2 / 2) + noise * np.eye(len(x)))
        # The line's coefficients are integrated out apart, since far from zero they would swamp the rest.
        white = linalg.solve_triangular(root, np.c_[np.full(len(x), a0**0.5), a1**0.5 * x, y], lower=True)
        first, second, rest = np.abs(np.diag(np.linalg.qr(np.r_[white, np.eye(2, 3)], mode="r")))
        likelihood = -np.log(np.diag(root)).sum() - np.log(first * second) - rest**2 / 2
        return float(likelihood - np.sum(((logs - meanlog) / sdlog) ** 2) / 2)

    return meanlog, log_posterior


def process(name: str) -> None:
    """Importance sampling around the mode at a length of three spacings, which holds all the mass."""
    x, y = columns(name)
    start, log_posterior = process_posterior(x, y)
    start[0] = -2 * np.log(3 * (x[1] - x[0]))
    mode = optimize.minimize(lambda logs: -log_posterior(logs), start, method="Nelder-Mead").x
    steps = 0.05 * np.eye(5)
    bend = [
        [sum(-i * j * log_posterior(mode + i * a + j * b) for i in (-1, 1) for j in (-1, 1)) for a in steps]
        for b in steps
    ]
    shape = 1.3 * np.linalg.inv(np.array(bend) / 0.1**2)
    logs = stats.qmc.MultivariateNormalQMC(mode, shape, seed=1).random(IMPORTANCE_DRAWS)
    log_proposal = stats.multivariate_normal.logpdf(logs, mode, shape)
    show(name, np.array([log_posterior(each) for each in logs]) - log_proposal, noise_var=np.exp(logs[:, 4]))


if __name__ == "__main__":
    for case in (cau, cens2, under, schools, period):
        case()
    for name in ("week", "gpts"):
        process(name)
