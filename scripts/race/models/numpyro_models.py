"""NumPyro models. They take the same inputs as the Stan models of the same name."""

from typing import Any

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax.scipy.linalg import cho_solve
from numpyro.distributions import constraints


def ordered(name: str, prior: dist.Distribution, support: constraints.Constraint, k: int) -> jax.Array:
    x = numpyro.sample(name, dist.ImproperUniform(support, (), (k,)))
    numpyro.factor(f"{name}_prior", prior.log_prob(x).sum())
    return x


def poisson_terms(d: dict[str, Any]) -> jax.Array:
    rate = ordered(
        "rate", dist.Gamma(d["rate_shape"], d["rate_rate"]), constraints.positive_ordered_vector, d["K"]
    )
    weight = numpyro.sample("weight", dist.Dirichlet(jnp.ones(d["K"])))
    coefficients = jnp.stack([jnp.log(rate), -rate, jnp.ones(d["K"])], axis=1)
    return jnp.log(weight @ jnp.exp(coefficients @ d["X"].T))


def counts(d: dict[str, Any]) -> None:
    numpyro.factor("likelihood", d["frequency"] @ poisson_terms(d))


def exposure(d: dict[str, Any]) -> None:
    numpyro.factor("likelihood", poisson_terms(d).sum())


def normal(d: dict[str, Any]) -> None:
    mean = ordered("mean", dist.Normal(d["mean_mean"], d["mean_sd"]), constraints.ordered_vector, d["K"])
    p = numpyro.sample("precision", dist.Gamma(d["precision_shape"], d["precision_rate"]).expand([d["K"]]))
    weight = numpyro.sample("weight", dist.Dirichlet(jnp.ones(d["K"])))
    coefficients = jnp.stack([0.5 * (jnp.log(p) - p * mean**2), p * mean, -0.5 * p], axis=1)
    numpyro.factor("likelihood", jnp.log(weight @ jnp.exp(coefficients @ d["X"].T)).sum())


def pumps(d: dict[str, Any]) -> None:
    beta = numpyro.sample("beta", dist.Gamma(d["beta_shape"], d["beta_rate"]))
    rate = numpyro.sample("lambda", dist.Gamma(d["lambda_shape"], beta).expand([d["N"]]))
    numpyro.sample("y", dist.Poisson(rate * d["t"]), obs=d["y"])


@jax.custom_jvp
def centred_normal_log_density(covariance: jax.Array, y: jax.Array) -> jax.Array:
    lower = jnp.linalg.cholesky(covariance)
    return -0.5 * y @ cho_solve((lower, True), y) - jnp.log(jnp.diag(lower)).sum()


@centred_normal_log_density.defjvp
def _(
    primals: tuple[jax.Array, jax.Array], tangents: tuple[jax.Array, jax.Array]
) -> tuple[jax.Array, jax.Array]:
    # The closed form is much cheaper than differentiating the factorisation. y is data.
    covariance, y = primals
    lower = jnp.linalg.cholesky(covariance)
    inverse = cho_solve((lower, True), jnp.eye(y.size))
    alpha = inverse @ y
    value = -0.5 * y @ alpha - jnp.log(jnp.diag(lower)).sum()
    return value, 0.5 * ((jnp.outer(alpha, alpha) - inverse) * tangents[0]).sum()


def gp(d: dict[str, Any]) -> None:
    w1, w2, v0, a0, a1, noise_var = (
        numpyro.sample(name, dist.LogNormal(d["log_mean"], d["log_sd"]))
        for name in ["w1", "w2", "v0", "a0", "a1", "noise_var"]
    )
    covariance = v0 * jnp.exp(w1 * d["D1"] + w2 * d["D2"]) + a0 + a1 * d["XXt"] + noise_var * jnp.eye(d["N"])
    numpyro.factor("likelihood", centred_normal_log_density(covariance, jnp.asarray(d["y"])))
