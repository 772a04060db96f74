"""Posteriors that conjugacy reduces to a formula, a finite sum or one integral."""

import numpy as np
from scipy import special, stats
from scipy.special import betainc, betaln, gammaln, logsumexp

from cases import Array, Case, Data
from moments import Moments, refined, result, rounded


def one_component(d: Data, a: float, b: float) -> Moments:
    a1, b1 = a + d.f @ d.s, b + d.f @ d.e
    if d.family == "binomial":
        raw = [special.poch(a1, m) / special.poch(a1 + b1, m) for m in (1, 2, 3, 4)]
        log_z = betaln(a1, b1) - betaln(a, b)
    else:
        raw = [special.poch(a1, m) / b1**m for m in (1, 2, 3, 4)]
        log_z = gammaln(a1) - a1 * np.log(b1) - gammaln(a) + a * np.log(b)
    return result("closed form", np.c_[raw, np.ones(4)], log_z + d.const)


def allocation_counts(x: Array, f: Array) -> tuple[Array, Array, Array]:
    """log of the number of subsets of the sample, by (size, sum)."""
    table = np.zeros((int(f.sum()) + 1, int(f @ x) + 1), np.longdouble)
    table[0, 0], rows, cols = 1, 1, 1
    for v in np.repeat(x.astype(int), f):
        table[1 : rows + 1, v : cols + v] += table[:rows, :cols].copy()
        rows, cols = rows + 1, cols + v
    size, total = np.nonzero(table)
    return size, total, np.log(table[size, total]).astype(float)


def allocation_terms(
    d: Data, a: float, b: float, size: Array, total: Array, log_count: Array
) -> tuple[Array, ...]:
    n1, n2 = size + 1.0, d.n - size + 1.0
    a1, b1, a2, b2 = a + total, b + size, a + d.f @ d.x - total, b + d.n - size
    log_mass = (
        log_count
        + betaln(n1, n2)
        + gammaln(a1)
        - a1 * np.log(b1)
        + gammaln(a2)
        - a2 * np.log(b2)
        + 2 * (a * np.log(b) - gammaln(a))
        + d.const
    )
    return log_mass, n1, n2, a1, b1, a2, b2


def exact_poisson_pair(d: Data, a: float, b: float, extras: bool = False) -> Moments:
    """Two Poisson components, summed over all 2^n allocations.

    Given an allocation the rates are independent gammas, so each moment on the
    event rate_1 < rate_2 is an incomplete beta function; symmetry doubles it.
    """
    log_mass, *rest = allocation_terms(d, a, b, *allocation_counts(d.x, d.f))
    log_z = logsumexp(log_mass)
    keep = log_mass > log_z - 45
    mass = 2 * np.exp(log_mass[keep] - log_z)
    n1, n2, a1, b1, a2, b2 = (v[keep] for v in rest)
    cut, poch = b1 / (b1 + b2), special.poch
    ordered = mass * betainc(a1, a2, cut)
    raw = [
        [
            mass @ (poch(a1, m) / b1**m * betainc(a1 + m, a2, cut)),
            mass @ (poch(a2, m) / b2**m * betainc(a1, a2 + m, cut)),
            ordered @ poch(n1, m) / poch(d.n + 2, m),
            ordered @ poch(n2, m) / poch(d.n + 2, m),
        ]
        for m in (1, 2, 3, 4)
    ]
    out = result("exact summation over sufficient statistics", raw, log_z)
    if extras:
        member = []
        for i, v in enumerate(d.x):
            size, total, log_count = allocation_counts(d.x, d.f - (np.arange(len(d.x)) == i))
            lm, _, _, p1, q1, p2, q2 = allocation_terms(d, a, b, size + 1, total + v, log_count)
            member.append(2 * np.exp(lm - log_z) @ betainc(p1, p2, q1 / (q1 + q2)))
        assert abs((d.f @ member + 1) / (d.n + 2) - raw[0][2]) < 1e-9
        out["extras"] = {
            "membership": [
                {"value": int(v), "probability": rounded(p)} for v, p in zip(d.x, member, strict=True)
            ],
            "predictive_pmf": [
                {
                    "value": v,
                    "probability": rounded(mass @ (n1 / (d.n + 2) * stats.nbinom.pmf(v, a1, b1 / (b1 + 1)))),
                }
                for v in range(31)
            ],
        }
    return out


def hierarchical_rates(case: Case, d: Data) -> tuple[list[str], Moments]:
    """y_i ~ Poisson(rate_i t_i), rate_i ~ Gamma(alpha, beta), beta ~ Gamma."""
    (y, t), alpha, hyper = d.rows, case["prior"]["rate"]["shape"], case["prior"]["beta"]

    def rule(points: int) -> tuple[Array, float]:
        u, h = np.linspace(-12, 6, points, retstep=True)
        beta = np.exp(u)[:, None]
        log_mass = (
            stats.nbinom.logpmf(y, alpha, beta / (beta + t)).sum(1)
            + u
            + np.log(h)
            + stats.gamma.logpdf(beta[:, 0], hyper["shape"], scale=1 / hyper["rate"])
        )
        log_z = logsumexp(log_mass)
        p = np.exp(log_mass - log_z)
        return np.array(
            [p @ np.c_[special.poch(y + alpha, m) / (t + beta) ** m, beta**m] for m in (1, 2, 3, 4)]
        ), log_z

    names = [f"rate[{i + 1}]" for i in range(len(y))] + ["beta"]
    return names, refined("1-D quadrature over log beta", rule(1001), rule(4001))
