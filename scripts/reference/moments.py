"""Posterior moments with their numerical errors."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cases import Array

Moments: TypeAlias = dict[str, Any]

ERROR_FLOOR = 1e-8  # relative; covers rounding in the deterministic methods


def central(raw: Array) -> tuple[Array, Array, Array]:
    """Raw moments 1..4 (rows) to mean, sd and kurtosis."""
    m1, m2, m3, m4 = raw
    var = np.where(m2 - m1**2 > 1e-12 * m2, m2 - m1**2, 0)  # a constant has sd 0, not rounding noise
    fourth = m4 - 4 * m3 * m1 + 6 * m2 * m1**2 - 3 * m1**4
    return m1, np.sqrt(var), fourth / np.where(var > 0, var, np.nan) ** 2


def result(
    method: str,
    raw: ArrayLike,
    log_z: float,
    error: float | Array = 0.0,
    sd_error: float | Array = 0.0,
    log_z_error: float | Array = 0.0,
) -> Moments:
    mean, sd, kurtosis = central(np.asarray(raw, float))
    return dict(
        method=method,
        mean=mean,
        sd=sd,
        kurtosis=kurtosis,
        log_z=float(log_z),
        error=np.maximum(error, ERROR_FLOOR * abs(mean)),
        sd_error=np.maximum(sd_error, ERROR_FLOOR * abs(mean)),
        log_z_error=max(float(log_z_error), ERROR_FLOOR),
    )


def refined(method: str, coarse: tuple[Array, float], fine: tuple[Array, float]) -> Moments:
    """Result of the finer of two rules; the errors are the differences."""
    a, b = central(coarse[0]), central(fine[0])
    return result(method, *fine, abs(a[0] - b[0]), abs(a[1] - b[1]), abs(coarse[1] - fine[1]))


def rounded(value: float, digits: int = 10) -> float | None:
    return float(f"{value:.{digits}g}") if np.isfinite(value) else None
