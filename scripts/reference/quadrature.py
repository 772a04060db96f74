"""Mixtures of one-parameter families, by Gauss-Legendre rules over the ordered region."""

import itertools
import math

import numpy as np
from numba import njit
from scipy import special, stats
from scipy.special import logsumexp

from cases import Array, Data
from moments import Moments, refined


def unit_rule(order: int) -> tuple[Array, Array]:
    x, w = special.roots_legendre(order)
    return (x + 1) / 2, w / 2


def simplex_rule(k: int, order: int) -> tuple[Array, Array]:
    """Product rule on the stick-breaking cube, Dirichlet(1) density included."""
    x, w = unit_rule(order)
    points, weights = np.ones((1, 1)), np.array([math.factorial(k - 1)], float)
    for _ in range(k - 1):
        rest = points[-1]
        points = np.vstack(
            [np.repeat(points[:-1], order, axis=1), np.outer(rest, x).ravel(), np.outer(rest, 1 - x).ravel()]
        )
        weights = np.outer(weights * rest, w).ravel()
    return np.ascontiguousarray(points), weights


def panel_edges(d: Data, a: float, b: float) -> Array:
    """Panels in a variance-stabilising coordinate, five of the smallest
    possible posterior sds wide where there are data and widening outside."""

    def widen(start: float, width: float, stop: float) -> list[float]:
        edges, sign = [], np.sign(stop - start)
        while (stop - start) * sign > 0:
            width *= 1.3
            start += sign * width
            edges.append(start)
        return edges

    if d.family == "binomial":
        return np.linspace(0, np.pi / 2, int(np.pi / 2 / 2.5 * np.sqrt(d.f @ (d.s + d.e))) + 2)
    top = stats.gamma.isf(1e-16, a, scale=1 / b)
    if d.family == "poisson":
        width, high = 2.5 / np.sqrt(d.f @ d.e), np.sqrt((d.s / d.e).max())
        core = np.arange(0, high + width, width)
        return np.r_[core, widen(core[-1], width, max(np.sqrt(top), 2 * high))]
    width = 5 / np.sqrt(d.n)
    core = np.arange(-np.log(d.e.max()), max(np.log(top), -np.log(d.e.min())) + 1, width)
    low = np.log(stats.gamma.ppf(1e-14, a, scale=1 / b))
    return np.r_[widen(core[0], width, low)[::-1], core]


def ordered_nodes(edges: Array, cells: Array, order: int) -> tuple[Array, Array, Array]:
    """Gauss-Legendre nodes of each cell, cut to t_1 < ... < t_k."""
    x, w = unit_rule(order)
    cell, log_w, t = np.arange(len(cells)), np.zeros(len(cells)), np.full((len(cells), 1), np.inf)
    for j in reversed(range(cells.shape[1])):
        lo = edges[cells[cell, j]]
        span = np.minimum(edges[cells[cell, j] + 1], t[:, 0]) - lo
        t = np.c_[(lo[:, None] + np.outer(span, x)).ravel(), np.repeat(t, order, axis=0)]
        log_w, cell = (log_w[:, None] + np.log(np.outer(span, w))).ravel(), np.repeat(cell, order)
    return t[:, :-1], log_w, cell


def natural_scale(d: Data, a: float, b: float, t: Array) -> tuple[Array, ...]:
    """theta, A, B and the log prior density of t."""
    if d.family == "binomial":
        theta = np.sin(t) ** 2
        return (
            theta,
            np.log(theta),
            -2 * np.log(np.cos(t)),
            (stats.beta.logpdf(theta, a, b) + np.log(np.sin(2 * t))).sum(1),
        )
    theta, log_jacobian = (t * t, np.log(2 * t)) if d.family == "poisson" else (np.exp(t), t)
    return (theta, np.log(theta), theta, (stats.gamma.logpdf(theta, a, scale=1 / b) + log_jacobian).sum(1))


@njit
def scaled_densities(A: Array, B: Array, s: Array, e: Array, f: Array, dens: Array) -> float:
    offset = 0.0
    for i in range(len(s)):
        top = -np.inf
        for j in range(len(A)):
            dens[i, j] = s[i] * A[j] - e[i] * B[j]
            top = max(top, dens[i, j])
        for j in range(len(A)):
            dens[i, j] = math.exp(dens[i, j] - top)
        offset += f[i] * top
    return offset


@njit
def likelihood_bound(A: Array, B: Array, s: Array, e: Array, f: Array) -> Array:
    """Upper bound on the log likelihood over all weights (Jensen after EM)."""
    nodes, k = A.shape
    out, dens, n = np.empty(nodes), np.empty((len(s), k)), f.sum()
    w, slope, mix = np.empty(k), np.empty(k), np.empty(len(s))
    for r in range(nodes):
        value = scaled_densities(A[r], B[r], s, e, f, dens)
        w[:], slope[:] = 1 / k, 1.0
        for _ in range(12):
            for j in range(k):
                w[j] *= slope[j]
                slope[j] = 0.0
            for i in range(len(s)):
                mix[i] = 1e-300
                for j in range(k):
                    mix[i] += w[j] * dens[i, j]
                for j in range(k):
                    slope[j] += f[i] / n * dens[i, j] / mix[i]
        for i in range(len(s)):
            value += f[i] * math.log(mix[i])
        out[r] = value + n * math.log(slope.max())
    return out


@njit
def integrate_weights(
    A: Array, B: Array, s: Array, e: Array, f: Array, points: Array, weights: Array
) -> tuple[Array, Array]:
    """Per node: log of the likelihood integrated over the weights, and the
    weights' conditional moments. Factors are grouped by the binary digits of
    their frequency, so that few logarithms are taken."""
    nodes, k = A.shape
    size, bits = len(weights), int(math.log2(f.max())) + 1
    out, moments = np.empty(nodes), np.zeros((nodes, 4, k))
    dens, mix, product = np.empty((len(s), k)), np.empty(size), np.empty((bits, size))
    for r in range(nodes):
        offset = scaled_densities(A[r], B[r], s, e, f, dens)
        product[:] = 1.0
        for i in range(len(s)):
            mix[:] = 0.0
            for j in range(k):
                c = dens[i, j]
                for q in range(size):
                    mix[q] += c * points[j, q]
            for bit in range(bits):
                if f[i] >> bit & 1:
                    for q in range(size):
                        product[bit, q] *= mix[q]
        mix[:] = 0.0
        for bit in range(bits):
            for q in range(size):
                mix[q] += (1 << bit) * math.log(product[bit, q] + 1e-300)
        top, total = mix.max(), 0.0
        for q in range(size):
            if mix[q] > top - 30:
                p = weights[q] * math.exp(mix[q] - top)
                total += p
                for j in range(k):
                    power = p
                    for m in range(4):
                        power *= points[j, q]
                        moments[r, m, j] += power
        moments[r] /= total
        out[r] = offset + top + math.log(total)
    return out, moments


def quadrature(d: Data, a: float, b: float, k: int) -> Moments:
    edges = panel_edges(d, a, b)
    cells = np.array(list(itertools.combinations_with_replacement(range(len(edges) - 1), k)))

    def prepare(cells: Array, order: int) -> tuple[Array, ...]:
        t, log_w, cell = ordered_nodes(edges, cells, order)
        theta, A, B, log_prior = natural_scale(d, a, b, t)
        A, B, log_w = np.ascontiguousarray(A), np.ascontiguousarray(B), log_w + log_prior
        return theta, A, B, log_w, cell, log_w + likelihood_bound(A, B, d.s, d.e, d.f)

    def best_mass(A: Array, B: Array, log_w: Array, bound: Array, grid: tuple[Array, Array]) -> float:
        some = np.argsort(-bound)[np.unique(np.geomspace(1, len(bound), 300).astype(int)) - 1]
        return (log_w[some] + integrate_weights(A[some], B[some], d.s, d.e, d.f, *grid)[0]).max()

    def rule(cells: Array, order: int, weight_order: int, depth: float) -> tuple[Array, float]:
        grid = simplex_rule(k, weight_order)
        theta, A, B, log_w, _, bound = prepare(cells, order)
        keep = bound > best_mass(A, B, log_w, bound, grid) - depth
        log_mass, moments = integrate_weights(A[keep], B[keep], d.s, d.e, d.f, *grid)
        log_mass += log_w[keep]
        log_z = logsumexp(log_mass)
        p = np.exp(log_mass - log_z)
        raw = np.array([np.r_[p @ theta[keep] ** (m + 1), p @ moments[:, m]] for m in range(4)])
        return raw, log_z + d.const + math.lgamma(k + 1)

    root = math.sqrt(d.n)
    _, A, B, log_w, cell, bound = prepare(cells, 2)
    level = best_mass(A, B, log_w, bound, simplex_rule(k, int(2 * root) + 6))
    cells = cells[np.unique(cell[bound > level - 45])]
    if k == 2:
        coarse, fine = rule(cells, 7, int(3 * root) + 10, 26), rule(cells, 10, int(4 * root) + 14, 30)
    else:
        coarse, fine = rule(cells, 4, int(1.8 * root) + 5, 17), rule(cells, 5, int(2.2 * root) + 6, 20)
    return refined(f"{2 * k - 1}-D Gauss-Legendre quadrature over the ordered region", coarse, fine)
