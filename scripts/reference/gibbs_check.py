"""A plain Gibbs sampler that checks the other methods. No reference value comes from it."""

import math
from typing import Any

import numpy as np
from numba import njit

from cases import Array, Case, Data, conjugate_prior, normal_prior
from moments import Moments, rounded


@njit
def split_count(rng: np.random.Generator, count: int, log_p: Array, out: Array) -> None:
    top = log_p.max()
    for j in range(len(log_p)):
        log_p[j] = math.exp(log_p[j] - top)
    for j in range(len(log_p) - 1):
        out[j] = 0
        if count > 0:
            p = min(1.0, log_p[j] / log_p[j:].sum())
            if count < 8:
                for _ in range(count):
                    out[j] += rng.random() < p
            else:
                out[j] = np.random.binomial(count, p)
        count -= out[j]
    out[-1] = count


@njit
def gibbs(
    rng: np.random.Generator,
    seed: int,
    kind: int,
    s: Array,
    e: Array,
    f: Array,
    prior: Array,
    k: int,
    sweeps: int,
) -> Array:
    """kind 0: gamma prior, 1: beta prior, 2: normal components (data in s)."""
    np.random.seed(seed)
    draws = np.empty((sweeps, 3 * k if kind == 2 else 2 * k))
    theta, tau, w, A, B = np.zeros(k), np.ones(k), np.ones(k), np.zeros(k), np.zeros(k)
    n, S, E, log_p, share = np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(k, np.int64)
    log_w = np.zeros(k)
    for sweep in range(sweeps):
        n[:], S[:], E[:] = 0.0, 0.0, 0.0
        for i in range(len(s)):
            for j in range(k):
                log_p[j] = log_w[j] + (
                    A[j] - 0.5 * B[j] * (s[i] - theta[j]) ** 2 if kind == 2 else s[i] * A[j] - e[i] * B[j]
                )
            split_count(rng, f[i], log_p, share)
            for j in range(k):
                n[j] += share[j]
                S[j] += share[j] * s[i]
                E[j] += share[j] * e[i]
        for j in range(k):
            w[j] = rng.standard_gamma(1 + n[j])
            log_w[j] = math.log(w[j])
            if kind == 0:
                theta[j] = rng.standard_gamma(prior[0] + S[j]) / (prior[1] + E[j])
                A[j], B[j] = math.log(theta[j]), theta[j]
            elif kind == 1:
                theta[j] = rng.beta(prior[0] + S[j], prior[1] + E[j])
                A[j], B[j] = math.log(theta[j]), -math.log1p(-theta[j])
            else:
                precision = prior[1] ** -2 + n[j] * tau[j]
                theta[j] = rng.normal((prior[0] / prior[1] ** 2 + tau[j] * S[j]) / precision, precision**-0.5)
                squares = E[j] - 2 * theta[j] * S[j] + n[j] * theta[j] ** 2
                tau[j] = rng.standard_gamma(prior[2] + n[j] / 2) / (prior[3] + squares / 2)
                A[j], B[j] = 0.5 * math.log(tau[j]), tau[j]
        total = w.sum()
        for j in range(k):
            rank = 0
            for other in range(k):
                rank += theta[other] < theta[j]
            draws[sweep, rank], draws[sweep, rank - k] = theta[j], w[j] / total
            if kind == 2:
                draws[sweep, k + rank] = tau[j] ** -0.5
    return draws


def gibbs_check(case: Case, d: Data, k: int, reference: Moments) -> dict[str, Any]:
    sweeps = int(min(2e6, 3e7 / len(d.x)) // 1000 * 1000)
    rng, warmup = np.random.default_rng(7), sweeps // 20
    if d.family == "normal":
        args = 2, d.x, d.x**2, d.f, np.array(normal_prior(case))
    else:
        args = int(d.family == "binomial"), d.s, d.e, d.f, np.array(conjugate_prior(case))
    draws = gibbs(rng, 7, *args, k, sweeps + warmup)[warmup:]
    mcse = draws.reshape(50, -1, draws.shape[1]).mean(1).std(0, ddof=1) / np.sqrt(50)
    z = (draws.mean(0) - reference["mean"]) / np.hypot(mcse, reference["error"])
    ratio = draws.std(0) / reference["sd"]
    return {
        "sweeps": sweeps,
        "largest_abs_z_of_means": rounded(abs(z).max(), 3),
        "sd_ratio_range": [rounded(ratio.min(), 4), rounded(ratio.max(), 4)],
        "sweeps_per_effective_draw": rounded((sweeps * (mcse / draws.std(0)) ** 2).max(), 2),
    }
