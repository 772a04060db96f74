"""Hand-written Gibbs samplers for the Poisson mixture, in Numba and in NumPy.

Each runs one chain from (rate, weight) and returns a (draws, 2 k) array: rates, then weights.
"""

import numpy as np
from numba import njit

from job import Array


@njit(fastmath=True, inline="always")
def draw_parameters(
    rng: np.random.Generator,
    members: Array,
    events: Array,
    exposure: Array,
    shape: float,
    scale_inverse: float,
    rate: Array,
    weight: Array,
) -> None:
    total = 0.0
    for j in range(rate.size):
        rate[j] = rng.standard_gamma(shape + events[j]) / (scale_inverse + exposure[j])
        weight[j] = rng.standard_gamma(1.0 + members[j])
        total += weight[j]
    for j in range(rate.size):
        weight[j] /= total


@njit(fastmath=True, error_model="numpy")
def numba_histogram(
    rng: np.random.Generator,
    value: Array,
    frequency: Array,
    shape: float,
    scale_inverse: float,
    rate: Array,
    weight: Array,
    warmup: int,
    draws: int,
) -> Array:
    """Splits each distinct count's frequency among the components with one multinomial draw."""
    k = rate.size
    out = np.empty((draws, 2 * k))
    members, events, slope, level, p, tail = np.empty((6, k))
    for sweep in range(-warmup, draws):
        for j in range(k):
            slope[j] = np.log(rate[j])
            level[j] = np.log(weight[j]) - rate[j]
            members[j] = events[j] = 0.0
        for i in range(value.size):
            top = -1e300
            for j in range(k):
                p[j] = level[j] + value[i] * slope[j]
                top = max(top, p[j])
            total = 0.0
            for j in range(k - 1, -1, -1):
                p[j] = np.exp(p[j] - top)
                total += p[j]
                tail[j] = total
            left = frequency[i]
            for j in range(k):
                taken = left if j == k - 1 else rng.binomial(left, min(p[j] / tail[j], 1.0))
                members[j] += taken
                events[j] += taken * value[i]
                left -= taken
                if left == 0:
                    break
        draw_parameters(rng, members, events, members, shape, scale_inverse, rate, weight)
        if sweep >= 0:
            for j in range(k):
                out[sweep, j], out[sweep, k + j] = rate[j], weight[j]
    return out


@njit(fastmath=True, error_model="numpy")
def numba_rows(
    rng: np.random.Generator,
    count: Array,
    exposure: Array,
    shape: float,
    scale_inverse: float,
    rate: Array,
    weight: Array,
    warmup: int,
    draws: int,
) -> Array:
    """Draws one label per row and accumulates the sufficient statistics in the same pass."""
    k = rate.size
    out = np.empty((draws, 2 * k))
    members, events, exposed, slope, level, p = np.empty((6, k))
    for sweep in range(-warmup, draws):
        for j in range(k):
            slope[j] = np.log(rate[j])
            level[j] = np.log(weight[j])
            members[j] = events[j] = exposed[j] = 0.0
        for i in range(count.size):
            top = -1e300
            for j in range(k):
                p[j] = level[j] + count[i] * slope[j] - exposure[i] * rate[j]
                top = max(top, p[j])
            total = 0.0
            for j in range(k):
                total += np.exp(p[j] - top)
                p[j] = total
            u = rng.random() * total
            z = 0
            for j in range(k - 1):
                z += u > p[j]
            members[z] += 1.0
            events[z] += count[i]
            exposed[z] += exposure[i]
        draw_parameters(rng, members, events, exposed, shape, scale_inverse, rate, weight)
        if sweep >= 0:
            for j in range(k):
                out[sweep, j], out[sweep, k + j] = rate[j], weight[j]
    return out


def numpy_rows(
    rng: np.random.Generator,
    count: Array,
    exposure: Array,
    shape: float,
    scale_inverse: float,
    rate: Array,
    weight: Array,
    warmup: int,
    draws: int,
) -> Array:
    """The same sweep as numba_rows in whole-array operations on a (k, n) buffer."""
    k, n = rate.size, count.size
    out = np.empty((draws, 2 * k))
    rows = np.stack([np.ones(n), count, exposure])
    p = np.empty((k, n))
    above = np.ones((k, n))  # above[j, i] is 1 where label i is at least j
    for sweep in range(-warmup, draws):
        np.matmul(np.column_stack([np.log(weight), np.log(rate), -rate]), rows, out=p)
        p -= p.max(axis=0)
        np.exp(p, out=p)
        for j in range(1, k):
            p[j] += p[j - 1]
        np.greater(rng.random(n) * p[-1], p[:-1], out=above[1:])
        members, events, exposed = -np.diff(rows @ above.T, append=0.0)
        rate = rng.standard_gamma(shape + events) / (scale_inverse + exposed)
        weight = rng.dirichlet(1.0 + members)
        if sweep >= 0:
            out[sweep, :k], out[sweep, k:] = rate, weight
    return out
