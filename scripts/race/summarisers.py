"""The contenders in diagnostics: each summarises draws of shape (chains, draws, parameters)."""

import io
import subprocess
from pathlib import Path
from typing import Any, TypeAlias

import arviz as az
import numpy as np
import pandas as pd

from job import Array, Clock
from places import CMDSTAN, GIBBOUS, MODELS
from programs import call

# The time taken, the least bulk ESS and the greatest R-hat.
Timed: TypeAlias = tuple[Clock, float, float]


def arviz_summary(x: Array, folder: Path) -> Timed:
    def summarise(x: Array) -> Any:
        np.quantile(x, [0.05, 0.5, 0.95], axis=(0, 1))
        return az.summary({"x": x}, kind="diagnostics", round_to="none")

    summarise(x[:, :100, :2])  # anything compiled on first use
    with Clock() as clock:
        table = summarise(x)
    return clock, table.ess_bulk.min(), table.r_hat.max()


def stansummary(x: Array, folder: Path) -> Timed:
    chains, draws, parameters = x.shape
    header = "\n".join(
        [
            "# model = ar1",
            "# method = sample",
            f"#   num_samples = {draws}",
            "#   thin = 1",
            ",".join(["lp__", *(f"x.{j}" for j in range(1, parameters))]),
        ]
    )
    files = [folder / f"{chain}.csv" for chain in range(chains)]
    for file, values in zip(files, x, strict=True):
        np.savetxt(file, values, fmt="%.8g", delimiter=",", header=header, comments="")
    with Clock() as clock:
        call([CMDSTAN / "bin/stansummary", "--sig_figs=6", "--csv_filename=summary.csv", *files], folder)
    table = pd.read_csv(folder / "summary.csv", comment="#")
    return clock, table.ESS_bulk.min(), table.R_hat.max()


def r_posterior(x: Array, folder: Path) -> Timed:
    x.transpose(2, 0, 1).tofile(folder / "draws.bin")
    cpu, wall, ess, rhat = map(
        float, call(["Rscript", MODELS / "summarise.R", "draws.bin", *x.shape], folder).split()[-4:]
    )
    return Clock(cpu, wall), ess, rhat


def gibbous_diagnose(x: Array, folder: Path) -> Timed:
    chains, draws, parameters = x.shape
    index = {
        ".chain": np.repeat(np.arange(1, chains + 1), draws),
        ".iteration": np.tile(np.arange(1, draws + 1), chains),
    }
    values = {f"x[{j + 1}]": x[..., j].ravel() for j in range(parameters)}
    pd.DataFrame(index | values).to_parquet(folder / "draws.parquet", use_dictionary=False)
    with Clock() as clock:
        done = subprocess.run(
            [GIBBOUS, "diagnose", "draws.parquet", "--format", "csv"],
            cwd=folder,
            text=True,
            capture_output=True,
        )
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr)
    table = pd.read_csv(io.StringIO(done.stdout))
    return clock, table.ess_bulk.min(), table.rhat.max()


SUMMARISERS = {
    "gibbous": gibbous_diagnose,
    "arviz": arviz_summary,
    "stansummary": stansummary,
    "r-posterior": r_posterior,
}
