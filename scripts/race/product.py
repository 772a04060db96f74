"""Runs gibbous on a workload."""

import json
from typing import Any

import pandas as pd

from job import CHAINS, Clock, Job, Run
from places import GIBBOUS
from programs import call
from workloads import Workload


def gibbous_experiment(workload: Workload) -> tuple[dict[str, Any], dict[str, Any]]:
    """The [data] columns and the [model] table of a workload, as a gibbous config states them."""
    p = workload.prior
    if workload.model == "pumps":
        beta = {"gamma": {"shape": p["beta_shape"], "rate": p["beta_rate"]}}
        return {"value": "y", "exposure": "t"}, {
            "kind": "poisson-gamma",
            "fixed": {"alpha": p["lambda_shape"]},
            "prior": {"beta": beta},
        }
    if workload.model == "gp":
        each = {"lognormal": {"meanlog": p["log_mean"], "sdlog": p["log_sd"]}}
        return {"value": "y", "inputs": ["x1", "x2"]}, {
            "kind": "gp",
            "prior": dict.fromkeys(["w", "v0", "a0", "a1", "noise_var"], each),
        }
    if workload.model == "regression":
        names = ["a", "b1", "b2", "b3", "b4"]
        return {}, {
            "kind": "density",
            "parameters": {name: {} for name in names},
            "log_density": [f"normal_lpdf({name}, 0, {p['coefficient_sd']})" for name in names],
            "log_likelihood": "poisson_lpmf(count, exp(a + b1 * x1 + b2 * x2 + b3 * x3 + b4 * x4))",
        }
    prior: dict[str, Any] = {"weight": {"dirichlet": {"concentration": 1}}}
    if workload.model == "normal":
        prior["mean"] = {"normal": {"mean": p["mean_mean"], "sd": p["mean_sd"]}}
        prior["precision"] = {"gamma": {"shape": p["precision_shape"], "rate": p["precision_rate"]}}
        return {"value": "y"}, {"family": "normal", "components": workload.k, "prior": prior}
    prior["rate"] = {"gamma": {"shape": p["rate_shape"], "rate": p["rate_rate"]}}
    columns = {"value": "count", **({"exposure": "exposure"} if workload.model == "exposure" else {})}
    return columns, {"family": "poisson", "components": workload.k, "prior": prior}


def inline_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {inline_toml(x)}" for key, x in value.items()) + " }"
    return json.dumps(value)


def gibbous(job: Job, method: str) -> Run:
    """Times the whole process: reading, warm-up, sampling, diagnostics and writing."""
    columns, model = gibbous_experiment(job.workload)
    sampler = {
        "method": method,
        "chains": CHAINS,
        "draws": job.draws,
        "seed": job.seed,
        **({"warmup": job.warmup} if job.warmup else {}),
    }
    tables = {"data": {"path": "data.csv", **columns}, "model": model, "sampler": sampler}
    (job.folder / "race.toml").write_text("".join(f"{key} = {inline_toml(x)}\n" for key, x in tables.items()))
    with Clock() as sampling:
        call(
            [
                GIBBOUS,
                "run",
                "race.toml",
                "--out",
                "run",
                "--threads",
                1,
                "--no-report",
                "--allow-unconverged",
            ],
            job.folder,
        )
    table = pd.read_parquet(job.folder / "run/draws.parquet")
    return Run(
        {
            name: column.to_numpy().reshape(CHAINS, -1)
            for name, column in table.items()
            if not name.startswith(".") and not name.endswith("__")
        },
        sampling,
    )
