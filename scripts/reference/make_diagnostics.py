#!/usr/bin/env python3
"""Test vectors for convergence diagnostics.

    make_diagnostics.py OUT_DIR [SEED [DRAWS]]      (defaults: 1 and 1000)

Writes draws files and expected.json. Needs numpy, scipy, pandas and ArviZ, and
Rscript with the packages posterior (1.5 or later for rhat_nested) and jsonlite.
"""

import json
import logging
import os
import subprocess
import sys
import warnings
from typing import Any, TypeAlias

import arviz as az
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import signal, stats

Array: TypeAlias = NDArray[np.float64]

warnings.filterwarnings("ignore")
logging.disable(logging.WARNING)
az.Numba.disable_numba()  # ArviZ 0.23 with numba raises in mcse_sd under numpy 2.4
TOLERANCE = 1e-9

R_PROGRAM = r"""
suppressWarnings(suppressMessages(library(posterior)))
one <- function(x) suppressWarnings({
  q <- unname(quantile(x, c(0.05, 0.5, 0.95)))
  out <- list(mean = mean(x), sd = stats::sd(x), q5 = q[1], q50 = q[2], q95 = q[3],
              rhat = rhat(x), ess_bulk = ess_bulk(x), ess_tail = ess_tail(x),
              ess_mean = ess_mean(x), mcse_mean = mcse_mean(x), mcse_sd = mcse_sd(x))
  if (exists("rhat_nested") && ncol(x) >= 4) {
    groups <- if (ncol(x) >= 16) 4 else 2
    out$rhat_nested <- rhat_nested(x, rep(seq_len(groups), each = ncol(x) / groups))
  }
  lapply(out, function(v) sprintf("%.17g", as.numeric(v)))
})
files <- sapply(commandArgs(TRUE), simplify = FALSE, function(path) {
  d <- read.csv(path, check.names = FALSE, colClasses = "numeric")
  lapply(d[-(1:2)], function(v) one(matrix(v, ncol = max(d$.chain))))
})
cat(jsonlite::toJSON(list(R = as.character(getRversion()), files = files,
    posterior = as.character(packageVersion("posterior"))), auto_unbox = TRUE))
"""

REASONS = {
    "constant": "All draws are equal. posterior gives NA; ArviZ gives the number of draws as "
    "ESS, and so 0 as mcse_mean.",
    "constant_transform": "A derived series (a tail indicator, the folded draws or the squared "
    "deviations) is constant. posterior gives NA; ArviZ counts that series "
    "as fully efficient, or ignores it in the maximum for R-hat.",
    "single_chain": "ArviZ refuses R-hat for one chain; posterior compares its two halves.",
    "odd_fold": "With an odd number of draws the middle one is dropped by the split. posterior "
    "folds around the median of all draws, ArviZ around that of the remaining ones.",
    "too_short": "Half chains have fewer than 3 draws: posterior gives NA, ArviZ the cap N log10 N.",
    "no_lag_pair": "The autocorrelation sum ends before its first step (half chains of 3 to 5 "
    "draws, or a lag-1 estimate of -1 or less). posterior then counts lag 0 once "
    "more and gives N/2; ArviZ gives the cap N log10 N or sums one pair of lags.",
    "last_lag": "The autocorrelations stay positive to the end and the half chains have odd "
    "length: ArviZ sums one more pair of lags than posterior.",
    "quantile_rounding": "The 5% or 95% quantile is a value that occurs in the draws. ArviZ's "
    "interpolation lands a rounding error below it, which changes the indicator.",
}


def make_files(rng: np.random.Generator, n: int) -> dict[str, dict[str, Array]]:
    """{file: {variable: array of shape (chains, draws)}}"""

    def normal(*shape: int) -> Array:
        return rng.standard_normal(shape)

    def ar(phi: float, chains: int, draws: int) -> Array:
        noise = normal(chains, draws)
        noise[:, 1:] *= np.sqrt(1 - phi**2)
        return np.asarray(signal.lfilter([1], [1, -phi], noise, axis=1))

    def sticky(chains: int, draws: int) -> Array:
        moves = np.where(rng.random((chains, draws)) < 0.15, np.arange(draws), 0)
        return np.take_along_axis(normal(chains, draws), np.maximum.accumulate(moves, 1), 1)

    last, half = np.array([0, 0, 0, 1])[:, None], n // 4 * 2
    odd, ramp = half + 3 - half % 4, np.linspace(-1, 1, half)
    files: dict[str, dict[str, Array]] = {
        "iid": {
            "normal": normal(4, n),
            "skewed": rng.gamma(0.5, 2, (4, n)),
            "large_offset": 1e6 + normal(4, n),
        },
        "autocorrelated": {"ar_0.95": ar(0.95, 4, n), "ar_0.5": ar(0.5, 4, n), "sticky": sticky(4, n)},
        "antithetic": {"ar_minus_0.6": ar(-0.6, 4, n), "ar_minus_0.3": ar(-0.3, 4, n)},
        "one_bad_chain": {
            "shifted": ar(0.3, 4, n) + 2 * last,
            "slightly_shifted": ar(0.3, 4, n) + 0.4 * last,
            "scaled": ar(0.3, 4, n) * (1 + 2 * last),
            "stuck": normal(4, n) * (1 - last),
        },
        "cauchy": {
            "cauchy": rng.standard_cauchy((4, n)),
            "correlated": stats.cauchy.ppf(stats.norm.cdf(ar(0.7, 4, n))),
        },
        "ties": {
            "binary": 1.0 * (ar(0.6, 4, n) > 0.5),
            "rare_binary": 1.0 * (rng.random((4, n)) < 0.02),
            "counts": stats.poisson.ppf(stats.norm.cdf(ar(0.5, 4, n)), 3),
            "balanced_binary": rng.permuted(np.tile([0.0, 1.0], (4, n // 2)), axis=1),
        },
        "constant": {"constant": np.full((4, n // 10), 2.5), "varying": normal(4, n // 10)},
        "odd_draws": {
            "ar_0.5": ar(0.5, 4, odd),
            "scaled": normal(4, odd) * (1 + last),
            "shifted": ar(0.3, 4, odd) + 2 * last,
        },
        "single_chain": {"normal": normal(1, n), "ar_0.8": ar(0.8, 1, n)},
        "trend": {
            "common_trend": normal(4, half) + 1.5 * ramp,
            "opposed_trends": normal(4, half) + np.outer([1, -1, 1, -1], 1.5 * ramp),
            "random_walk": normal(4, half).cumsum(1),
        },
        "many_short_chains": {
            "mixed": ar(0.8, 32, n // 50),
            "shifted_groups": ar(0.8, 32, n // 50) + np.repeat(np.arange(4.0), 8)[:, None],
        },
    }
    for draws in (4, 5, 6, 8):
        files[f"short_{draws}"] = {"normal": normal(4, draws), "shifted": normal(4, draws) + 3 * last}
    return files


def arviz_values(x: Array) -> dict[str, Any]:
    q5, q50, q95 = np.quantile(x, [0.05, 0.5, 0.95])
    return {
        "mean": x.mean(),
        "sd": x.std(ddof=1),
        "q5": q5,
        "q50": q50,
        "q95": q95,
        "rhat": az.rhat(x),
        "ess_bulk": az.ess(x, method="bulk"),
        "ess_tail": az.ess(x, method="tail"),
        "ess_mean": az.ess(x, method="mean"),
        "mcse_mean": az.mcse(x, method="mean"),
        "mcse_sd": az.mcse(x, method="sd"),
    }


def reason(x: Array, key: str, r_value: float | None) -> str | None:
    """Which known difference applies; None if there is none."""
    chains, draws = x.shape
    half = draws // 2
    if np.ptp(x) == 0:
        return "constant"
    if key == "rhat":
        if chains == 1:
            return "single_chain"
        return "constant_transform" if r_value is None else "odd_fold" if draws % 2 else None
    if half < 3:
        return "too_short"
    if r_value is None:
        return "constant_transform"
    if half <= 5:
        return "no_lag_pair"
    if key == "ess_tail" and any(
        (x <= np.quantile(x, p)).sum() != (x <= stats.mstats.mquantiles(x, p, 1, 1)[0]).sum()
        for p in (0.05, 0.95)
    ):
        return "quantile_rounding"
    return "last_lag" if half % 2 else None


def differs(first: float | None, second: float | None) -> bool:
    if first is None or second is None:
        return first != second
    return abs(first - second) > TOLERANCE * abs(first) + 1e-14


def number(value: Any) -> float | None:
    parsed = np.nan if isinstance(value, str) and value == "NA" else float(np.ravel(value)[0])
    return parsed if np.isfinite(parsed) else None


def main(folder: str, seed: int = 1, draws: int = 1000) -> None:
    os.makedirs(folder, exist_ok=True)
    files = make_files(np.random.default_rng(seed), draws)
    for name, variables in files.items():
        chains, n = next(iter(variables.values())).shape
        table = pd.DataFrame(
            {".chain": np.repeat(np.arange(chains) + 1, n), ".iteration": np.tile(np.arange(n) + 1, chains)}
        )
        for key, x in variables.items():
            table[key] = x.ravel().round(7) + 0.0
        table.to_csv(os.path.join(folder, name + ".csv"), index=False, float_format="%.15g")
    names = [name + ".csv" for name in files]
    from_r = json.loads(
        subprocess.run(
            ["Rscript", "-", *names],
            input=R_PROGRAM,
            cwd=folder,
            text=True,
            stdout=subprocess.PIPE,
            check=True,
        ).stdout
    )
    out: dict[str, Any] = {
        "versions": {
            "R": from_r["R"],
            "posterior": from_r["posterior"],
            "arviz": az.__version__,
            "numpy": np.__version__,
        },
        "disagreement_tolerance": TOLERANCE,
        "reasons": {},
        "files": {},
    }
    for name in names:
        table = pd.read_csv(os.path.join(folder, name), float_precision="round_trip")
        chains = int(table[".chain"].max())
        entry: dict[str, Any] = {"chains": chains, "draws": len(table) // chains}
        out["files"][name] = entry
        if chains >= 4:
            groups = 4 if chains >= 16 else 2
            entry["superchain_ids"] = [1 + c * groups // chains for c in range(chains)]
        entry["variables"] = {}
        for variable in table.columns[2:]:
            x = table[variable].to_numpy(float).reshape(chains, -1)
            r = {key: number(v) for key, v in from_r["files"][name][variable].items()}
            a = {key: number(v) for key, v in arviz_values(x).items()}
            differ = {key: reason(x, key, r[key]) for key in a if differs(r[key], a[key])}
            assert None not in differ.values(), ("unexplained", name, variable, differ, r, a)
            out["reasons"].update({why: REASONS[why] for why in differ.values() if why})
            entry["variables"][variable] = {"posterior": r, "arviz": a, "disagreements": differ}
    with open(os.path.join(folder, "expected.json"), "w") as handle:
        json.dump(out, handle, indent=1)
        handle.write("\n")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1], *map(int, sys.argv[2:]))
