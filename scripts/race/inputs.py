"""The data and the starting point that the peers share."""

from typing import Any

import numpy as np

from job import Job


def start(job: Job) -> dict[str, Any]:
    """Where every chain of every peer starts: equal weights, components at data quantiles."""
    data, k, model = job.data, job.workload.k, job.workload.model
    if model == "pumps":
        return {"beta": 1.0, "lambda": ((data.y + 1) / data.t).to_numpy()}
    if model == "regression":
        return {"a": np.log(data["count"].mean()), "b": np.zeros(4)}
    if model == "gp":
        return dict.fromkeys(["w1", "w2", "v0", "a0", "a1", "noise_var"], np.exp(-1.0))
    levels, weight = (np.arange(k) + 0.5) / k, np.full(k, 1 / k)
    if model == "normal":
        return {"mean": np.quantile(data.y, levels), "precision": np.ones(k), "weight": weight}
    return {"rate": np.quantile(data["count"] / data.get("exposure", 1.0), levels), "weight": weight}


def row_inputs(job: Job) -> dict[str, Any]:
    """The data as they are, with the sizes and the prior."""
    sizes = {"N": len(job.data), **({"K": job.workload.k} if job.workload.k else {})}
    return {**sizes, **job.workload.prior, **{name: c.to_numpy() for name, c in job.data.items()}}


def marginal_inputs(job: Job) -> dict[str, Any]:
    """The data prepared for the marginalised models; see models/*.stan."""
    d, model = row_inputs(job), job.workload.model
    if model == "counts":
        d["count"], d["frequency"] = np.unique(d["count"], return_counts=True)
        d["N"], d["exposure"] = d["count"].size, np.ones(d["count"].size)
    if model in ("counts", "exposure"):
        y, e = d.pop("count"), d.pop("exposure")
        d["X"] = np.column_stack([y, e, y - y * np.log(np.maximum(y, 1) / e)])
    if model == "normal":
        d["X"] = np.vander(d.pop("y"), 3, increasing=True)
    if model == "regression":
        d["X"] = np.column_stack([d.pop(f"x{j}") for j in range(1, 5)])
    if model == "gp":
        x1, x2 = d.pop("x1"), d.pop("x2")
        d["D1"], d["D2"] = (-0.5 * np.subtract.outer(x, x) ** 2 for x in (x1, x2))
        d["XXt"] = np.outer(x1, x1) + np.outer(x2, x2)
    return d
