"""The data and priors of an entry of cases.json."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

Array: TypeAlias = NDArray[Any]
Case: TypeAlias = dict[str, Any]


class Data:
    """Distinct observations with their frequencies.

    The one-parameter families share the form
    log f = c + s A(theta) - e B(theta), with (A, B) = (log theta, theta) for
    Poisson and exponential and (log theta, -log(1 - theta)) for binomial.
    """

    def __init__(self, case: Case, folder: str) -> None:
        table = np.genfromtxt(os.path.join(folder, case["data"]), delimiter=",", names=True)
        cols, self.family = case["columns"], case["family"]
        x = table[cols["value"]]

        def column(key: str) -> Array:
            return table[cols[key]] if key in cols else np.ones_like(x)

        self.rows = (x, column("exposure"))
        size = column("trials") if "trials" in cols else column("exposure")
        pairs, index = np.unique(np.c_[x, size], axis=0, return_inverse=True)
        self.f = np.bincount(index.ravel(), column("frequency")).astype(np.int64)
        self.x, size = pairs[:, 0].copy(), pairs[:, 1].copy()
        x, self.n = self.x, int(self.f.sum())
        if self.family == "normal":
            return
        self.name = "prob" if self.family == "binomial" else "rate"
        if self.family == "binomial":
            self.s, self.e = x, size - x
            c = gammaln(size + 1) - gammaln(x + 1) - gammaln(size - x + 1)
        elif self.family == "exponential":
            self.s, self.e, c = np.ones_like(x), x, np.zeros_like(x)
        else:
            self.s, self.e, c = x, size, x * np.log(size) - gammaln(x + 1)
        self.const = float(self.f @ c)


def conjugate_prior(case: Case) -> tuple[float, float]:
    if case["family"] == "binomial":
        return float(case["prior"]["prob"]["alpha"]), float(case["prior"]["prob"]["beta"])
    return float(case["prior"]["rate"]["shape"]), float(case["prior"]["rate"]["rate"])


def parameter_names(d: Data, k: int) -> list[str]:
    groups = ["mean", "sd"] if d.family == "normal" else [d.name]
    return [f"{g}[{j + 1}]" for g in groups + ["weight"] for j in range(k)]


def normal_prior(case: Case) -> tuple[float, ...]:
    mean, precision = case["prior"]["mean"], case["prior"]["precision"]
    return tuple(float(v) for v in (mean["mean"], mean["sd"], precision["shape"], precision["rate"]))
