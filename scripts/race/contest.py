"""Runs the contenders in turn, scores them and prints the table."""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from typing import Any, TypeAlias

import arviz as az
import numpy as np
import pandas as pd

from entries import SAMPLERS, SWEEPS_EVERY_ROW
from job import CHAINS, Array, Draws, Job, flatten
from programs import write_json
from summarisers import SUMMARISERS
from workloads import WORKLOADS, Workload

Result: TypeAlias = dict[str, Any]


def sort_components(draws: Draws, k: int) -> tuple[Draws, float]:
    """Relabels each draw so that the rates (or means) increase."""

    def stacked(name: str) -> Array:
        return np.stack([draws[f"{name}[{j + 1}]"] for j in range(k)], axis=-1)

    names = sorted({name.split("[")[0] for name in draws})
    order = np.argsort(stacked("rate" if "rate" in names else "mean"), axis=-1)
    switched = float((order != np.arange(k)).any(axis=-1).mean())
    return flatten({name: np.take_along_axis(stacked(name), order, -1) for name in names}), switched


def race_sampler(peer: str, workload: Workload, data: pd.DataFrame, folder: Path, seed: int) -> Result:
    function, lengths = SAMPLERS[peer]
    length = lengths[workload.name]
    warmup, kept = length if isinstance(length, tuple) else (1000, length)
    data.to_csv(folder / "data.csv", index=False)
    run = function(Job(workload, data, folder, warmup, kept, seed))
    draws, switched = sort_components(run.draws, workload.k) if workload.k else (run.draws, None)
    ess = {name: float(az.ess(x, method="bulk")) for name, x in draws.items()}
    result = {
        "warmup": warmup,
        "draws": kept,
        "cpu_s": run.sampling.cpu,
        "wall_s": run.sampling.wall,
        "compile_s": run.compiling.cpu,
        "min_ess": min(ess.values()),
        "max_rhat": max(float(az.rhat(x)) for x in draws.values()),
        "ess_per_cpu_s": min(ess.values()) / run.sampling.cpu,
        "divergences": run.divergences,
        "share_relabelled": switched,
        "ess": ess,
        "mean": {name: x.mean() for name, x in draws.items()},
        "sd": {name: x.std() for name, x in draws.items()},
    }
    if peer in SWEEPS_EVERY_ROW and workload.model in ("exposure", "normal"):
        result["ns_per_row_sweep"] = 1e9 * run.sampling.cpu / (CHAINS * ((warmup or 0) + kept) * len(data))
    return result


def race_summariser(peer: str, workload: Workload, data: pd.DataFrame, folder: Path, seed: int) -> Result:
    values = data.drop(columns=[".chain", ".iteration"])
    x = values.to_numpy().reshape(data[".chain"].nunique(), -1, values.shape[1])
    clock, ess, rhat = SUMMARISERS[peer](np.ascontiguousarray(x), folder)
    return {
        "cpu_s": clock.cpu,
        "wall_s": clock.wall,
        "min_ess": ess,
        "max_rhat": rhat,
        "values_per_cpu_s": x.size / clock.cpu,
    }


def show(results: list[Result]) -> None:
    formats = {
        "warmup": ".0f",
        "draws": ".0f",
        "cpu_s": ".2f",
        "wall_s": ".2f",
        "compile_s": ".1f",
        "min_ess": ".0f",
        "max_rhat": ".3f",
        "ess_per_cpu_s": ",.1f",
        "divergences": ".0f",
        "ns_per_row_sweep": ".1f",
        "values_per_cpu_s": ",.0f",
    }
    rows = {
        r["peer"]: {key: format(r[key], spec) for key, spec in formats.items() if r.get(key) is not None}
        for r in results
    }
    print(pd.DataFrame.from_dict(rows, orient="index").fillna("-").to_string())
    if means := {r["peer"]: r["mean"] for r in results if "mean" in r}:
        print("\nposterior means")
        print(pd.DataFrame(means).T.to_string(float_format="{:.5g}".format))


def main() -> bool:
    parser = argparse.ArgumentParser(description="Race the peers on one workload, on one core.")
    parser.add_argument("--workload", required=True, choices=WORKLOADS)
    parser.add_argument("--peer", nargs="+", action="extend", choices=[*SAMPLERS, *SUMMARISERS])
    parser.add_argument("--seed", type=int, default=1, help="for the samplers")
    parser.add_argument("--data-seed", type=int, default=1, help="for the synthetic data")
    parser.add_argument("--json", type=Path, metavar="OUT")
    args = parser.parse_args()

    workload = WORKLOADS[args.workload]
    if workload.model == "diagnostics":
        race, entered = race_summariser, list(SUMMARISERS)
    else:
        race, entered = race_sampler, [peer for peer in SAMPLERS if workload.name in SAMPLERS[peer][1]]
    peers = args.peer or entered
    if not set(peers) <= set(entered):
        parser.error(f"the peers for {workload.name} are: {', '.join(entered)}")

    data, results = workload.data(args.data_seed), []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={scratch}/pytensor"  # compile from cold
        for peer in peers:
            print(f"{workload.name}: {peer}", file=sys.stderr, flush=True)
            try:
                result = race(peer, workload, data, Path(tempfile.mkdtemp(dir=scratch)), args.seed)
            except (RuntimeError, OSError) as error:
                print(f"{peer} did not finish: {error}", file=sys.stderr)
                continue
            results.append(
                {
                    "workload": workload.name,
                    "peer": peer,
                    "seed": args.seed,
                    "data_seed": args.data_seed,
                    **result,
                }
            )
    show(results)
    if args.json:
        write_json(args.json, results)
    return len(results) != len(peers)
