"""Which sampler runs which workload, and for how long."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

from job import Job, Run
from peers import gibbs, jags, nimble, numpyro, nutpie, stan
from product import gibbous

# Kept draws per chain, or (warm-up, kept draws). A warm-up of None is the sampler's own.
Length: TypeAlias = int | tuple[int | None, int]

NUTS_DRAWS = {
    "deaths": 20_000,
    "counts-small": 40_000,
    "counts-1m": 40_000,
    "exposure-20k": 2000,
    "normal-20k": 2000,
    "pumps": 50_000,
}
HISTOGRAMS = ["deaths", "counts-small", "counts-1m"]
GP_DRAWS = {"gp-200": (300, 500)}
REGRESSION_DRAWS = {"regression-10k": 5000}
SAMPLERS: dict[str, tuple[Callable[[Job], Run], Mapping[str, Length]]] = {
    "gibbous": (
        partial(gibbous, method="auto"),
        {
            **dict.fromkeys([*HISTOGRAMS, "pumps"], (None, 250_000)),
            **dict.fromkeys(["exposure-20k", "normal-20k", "regression-10k"], (None, 25_000)),
            "gp-200": (None, 10_000),
        },
    ),
    "gibbous-gibbs": (partial(gibbous, method="gibbs"), {"exposure-20k": 10_000, "normal-20k": 10_000}),
    "stan": (stan, NUTS_DRAWS | GP_DRAWS | REGRESSION_DRAWS),
    "stan-dense": (partial(stan, metric="dense_e"), NUTS_DRAWS | REGRESSION_DRAWS),
    "nutpie": (nutpie, NUTS_DRAWS),
    "nutpie-lowrank": (partial(nutpie, low_rank=True), NUTS_DRAWS),
    "numpyro": (numpyro, NUTS_DRAWS | GP_DRAWS),
    "jags": (
        jags,
        {
            "deaths": 20_000,
            "counts-small": 50_000,
            "exposure-20k": (100, 400),
            "normal-20k": (100, 400),
            "pumps": 100_000,
        },
    ),
    "nimble-rw": (partial(nimble, sampler="RW_block"), dict.fromkeys(HISTOGRAMS, (50_000, 500_000))),
    "nimble-slice": (partial(nimble, sampler="AF_slice"), dict.fromkeys(HISTOGRAMS, (5000, 100_000))),
    "numba-gibbs": (
        partial(gibbs, compiled=True),
        {"deaths": 1_000_000, "counts-small": 500_000, "counts-1m": 250_000, "exposure-20k": 5000},
    ),
    "numpy-gibbs": (partial(gibbs, compiled=False), {"exposure-20k": 5000}),
}
SWEEPS_EVERY_ROW = {"gibbous-gibbs", "jags", "numba-gibbs", "numpy-gibbs"}
