"""PyMC models for nutpie. They take the same inputs as the Stan models of the same name."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Ordered


def poisson_terms(d: dict[str, Any]) -> pt.TensorVariable:
    # One expression per component fuses into a single loop; a (n, k) tensor does not.
    count, exposure, offset = np.ascontiguousarray(d["X"].T)
    rate = pm.Gamma(
        "rate", d["rate_shape"], d["rate_rate"], shape=d["K"], default_transform=Ordered(positive=True)
    )
    weight = pm.Dirichlet("weight", np.ones(d["K"]))
    slope = pt.log(rate)
    return pt.log(
        sum(weight[j] * pt.exp(count * slope[j] - exposure * rate[j] + offset) for j in range(d["K"]))
    )


def counts(d: dict[str, Any]) -> None:
    pm.Potential("likelihood", (d["frequency"] * poisson_terms(d)).sum())


def exposure(d: dict[str, Any]) -> None:
    pm.Potential("likelihood", poisson_terms(d).sum())


def normal(d: dict[str, Any]) -> None:
    y = np.ascontiguousarray(d["X"][:, 1])
    mean = pm.Normal("mean", d["mean_mean"], d["mean_sd"], shape=d["K"], default_transform=Ordered())
    precision = pm.Gamma("precision", d["precision_shape"], d["precision_rate"], shape=d["K"])
    height = pm.Dirichlet("weight", np.ones(d["K"])) * pt.sqrt(precision)
    density = sum(height[j] * pt.exp(-0.5 * precision[j] * (y - mean[j]) ** 2) for j in range(d["K"]))
    pm.Potential("likelihood", pt.log(density).sum())


def pumps(d: dict[str, Any]) -> None:
    beta = pm.Gamma("beta", d["beta_shape"], d["beta_rate"])
    rate = pm.Gamma("lambda", d["lambda_shape"], beta, shape=d["N"])
    pm.Poisson("y", rate * d["t"], observed=d["y"])


def build(name: str, d: dict[str, Any]) -> pm.Model:
    with pm.Model() as model:
        globals()[name](d)
    return model
