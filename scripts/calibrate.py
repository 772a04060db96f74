#!/usr/bin/env python3
"""Simulation-based calibration of a Poisson mixture, through the gibbous command.

Each replication draws parameters from the prior and data from those. If the sampler is right, the
true value's rank among the posterior draws is uniform. Needs numpy, pandas, pyarrow and scipy.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

SHAPE, RATE = 2.0, 0.3
DRAWS, THIN, BINS = 99, 20, 20
FALSE_ALARM_RATE = 0.001


def simulate(replications: int, k: int, rows: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The true parameters, sorted by rate, and the data."""
    rng = np.random.default_rng(seed)
    rates = np.sort(rng.gamma(SHAPE, 1 / RATE, (replications, k)))
    weights = rng.dirichlet(np.ones(k), replications)
    counts = [
        rng.poisson(rng.choice(rate, rows, p=weight)) for rate, weight in zip(rates, weights, strict=True)
    ]
    names = [f"{name}[{j + 1}]" for name in ("rate", "weight") for j in range(k)]
    data = pd.DataFrame(
        {"replication": np.repeat(np.arange(replications), rows), "count": np.concatenate(counts)}
    )
    return pd.DataFrame(np.hstack([rates, weights]), columns=names), data


def fit(binary: Path, data: pd.DataFrame, k: int, method: str) -> pd.DataFrame:
    """One thinned chain for each replication."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        data.to_csv(folder / "data.csv", index=False)
        options = f"--value count --by replication -k {k} --method {method}"
        options += f" --chains 1 --draws {DRAWS} --thin {THIN}"
        prior = f"model.prior.rate.gamma={{shape={SHAPE},rate={RATE}}}"
        command = [str(binary), "fit", "data.csv", *options.split(), "--set", prior, "--out", "run"]
        quiet = ["--quiet", "--no-report", "--allow-unconverged"]
        subprocess.run([*command, *quiet], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return pd.read_parquet(folder / "run/draws.parquet")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/gibbous"))
    parser.add_argument("--replications", type=int, default=2000)
    parser.add_argument("-k", type=int, default=3)
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    truth, data = simulate(args.replications, args.k, args.rows, args.seed)
    draws = fit(args.binary.resolve(), data, args.k, args.method)
    replication = draws["replication"].astype(int).to_numpy()
    least = 1.0
    for name in truth.columns:
        ranks = np.bincount(replication, draws[name].to_numpy() < truth[name].to_numpy()[replication]).astype(
            int
        )
        p_value = float(stats.chisquare(np.bincount(ranks * BINS // (DRAWS + 1), minlength=BINS)).pvalue)
        print(f"{name:10} p = {p_value:.3f}")
        least = min(least, p_value)
    passed = least > FALSE_ALARM_RATE / len(truth.columns)
    print("calibrated" if passed else "NOT calibrated")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
