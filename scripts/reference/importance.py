"""Normal mixtures, by importance sampling."""

import numpy as np
from scipy import optimize, special, stats
from scipy.special import gammaln, logsumexp

from cases import Array, Case, Data, normal_prior
from moments import Moments, central, result


def normal_importance(case: Case, d: Data, k: int, batches: int = 32, power: int = 15) -> Moments:
    """Scrambled Sobol points through an equal mixture of a Student t fitted to
    the posterior and a three times wider one. Only valid for well separated
    components; the Gibbs check guards against further modes.
    Coordinates: means, log precisions, log weight ratios."""
    m0, s0, a, b = normal_prior(case)
    dim, dof = 3 * k - 1, 5

    def evaluate(u: Array) -> tuple[Array, Array]:
        mu, log_tau = u[:, :k], u[:, k : 2 * k]
        log_w = special.log_softmax(np.c_[u[:, 2 * k :], np.zeros(len(u))], axis=1)
        tau = np.exp(np.minimum(log_tau, 300))
        out = (
            (stats.norm.logpdf(mu, m0, s0) + a * np.log(b) - gammaln(a) + a * log_tau - b * tau + log_w).sum(
                1
            )
            + gammaln(k)
            + gammaln(k + 1)
        )
        front = log_w + 0.5 * (log_tau - np.log(2 * np.pi))
        for x, f in zip(d.x, d.f, strict=True):
            out += f * np.logaddexp.reduce((front - 0.5 * tau * (x - mu) ** 2).T)
        out[(np.diff(mu, axis=1) <= 0).any(1)] = -np.inf
        return out, np.c_[mu, np.exp(np.minimum(-0.5 * log_tau, 300)), np.exp(log_w)]

    def draw(centre: Array, cov: Array, seed: int) -> tuple[Array, Array, Array]:
        v = stats.qmc.Sobol(dim + 1, seed=seed, bits=52).random_base2(power)
        z = special.ndtri(v[:, :dim]) / np.sqrt(stats.chi2.ppf(v[:, dim:], dof) / dof)
        u = centre + np.r_[z, 3 * z] @ np.linalg.cholesky(cov).T
        log_p, values = evaluate(u)
        log_q = np.logaddexp(*(stats.multivariate_t.logpdf(u, centre, c, dof) for c in (cov, 9 * cov)))
        return u, log_p - log_q + np.log(2), values

    parts = np.array_split(np.repeat(d.x, d.f), k)
    start = np.r_[[p.mean() for p in parts], [-np.log(p.var()) for p in parts], np.zeros(k - 1)]
    fit = optimize.minimize(lambda u: -evaluate(u[None])[0][0], start, method="BFGS")
    centre, cov = fit.x, fit.hess_inv + fit.hess_inv.T
    for seed in (1001, 1002):
        u, log_w, _ = draw(centre, cov, seed)
        p = special.softmax(log_w)
        centre, cov = p @ u, 1.2 * np.cov(u.T, aweights=p)
    raws, log_zs, efficiency = [], [], []
    for seed in range(batches):
        _, log_w, values = draw(centre, cov, seed)
        p = special.softmax(log_w)
        raws.append([p[p > 0] @ values[p > 0] ** m for m in (1, 2, 3, 4)])
        log_zs.append(logsumexp(log_w) - np.log(len(p)))
        efficiency.append(1 / (p @ p) / len(p))

    def se(v: Array | list[float]) -> Array:
        return np.std(v, axis=0, ddof=1) / np.sqrt(batches)

    each = np.array([central(np.array(r))[:2] for r in raws])
    method = (
        f"importance sampling, {batches} batches of 2^{power + 1} quasi-random points, "
        f"lowest batch efficiency {min(efficiency):.2f}"
    )
    return result(
        method,
        np.average(raws, 0, special.softmax(log_zs)),
        logsumexp(log_zs) - np.log(batches),
        se(each[:, 0]),
        se(each[:, 1]),
        se(log_zs),
    )
