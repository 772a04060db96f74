#!/usr/bin/env python3
"""Times every model and command with default settings: small, at a usual size, and at ten times that.

The data are new for each seed. Prints a Markdown table. Needs numpy and GNU time.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

UNCONVERGED, OUT_OF_TIME = 3, 124


@dataclass
class Bench:
    """A scratch folder, and what fills it."""

    binary: Path
    folder: Path
    rng: np.random.Generator

    def data(self, name: str = "data.csv", /, **columns: ArrayLike) -> None:
        table = np.column_stack(list(columns.values()))
        np.savetxt(self.folder / name, table, "%.7g", ",", header=",".join(columns), comments="")

    def config(self, columns: str, model: str) -> str:
        (self.folder / "job.toml").write_text(f'[data]\npath = "data.csv"\n{columns}\n[model]\n{model}\n')
        return "run job.toml"

    def among(self, values: ArrayLike, rows: int) -> NDArray[np.float64]:
        """Each row's component value, where the first of three components is the commonest."""
        return self.rng.choice(np.array(values, float), rows, p=[0.5, 0.3, 0.2])

    def prepare(self, command: str) -> None:
        arguments = [str(self.binary), *command.split(), "--quiet", "--out", "run"]
        subprocess.run(arguments, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


def counts(bench: Bench, rows: int) -> str:
    bench.data(y=bench.rng.poisson(bench.among([2, 11, 30], rows)))
    return "fit data.csv -k 3"


def exposures(bench: Bench, rows: int) -> str:
    years = bench.rng.lognormal(1, 0.7, rows)
    bench.data(y=bench.rng.poisson(years * bench.among([0.5, 4, 12], rows)), years=years)
    return "fit data.csv -k 3 --value y --exposure years"


def inflated(bench: Bench, rows: int) -> str:
    bench.data(y=bench.rng.poisson(bench.among([0, 4, 15], rows)))
    return "fit data.csv -k 2 --family zero-inflated-poisson"


def binomial(bench: Bench, rows: int) -> str:
    trials = bench.rng.integers(20, 200, rows)
    bench.data(y=bench.rng.binomial(trials, bench.among([0.05, 0.3, 0.7], rows)), trials=trials)
    return "fit data.csv -k 3 --family binomial --value y --trials trials"


def exponential(bench: Bench, rows: int) -> str:
    bench.data(y=bench.rng.exponential(bench.among([1, 30, 1000], rows)))
    return "fit data.csv -k 3 --family exponential"


def normal(bench: Bench, rows: int, k: str = "3") -> str:
    bench.data(y=bench.rng.normal(bench.among([10, 15, 22], rows)))
    return f"fit data.csv -k {k} --family normal"


def multivariate(bench: Bench, rows: int, k: str = "3", width: int = 4) -> str:
    centres = bench.among([0, 4, -5], rows)
    columns = {f"x{at}": bench.rng.normal(centres * np.cos(at)) for at in range(width)}
    bench.data(**columns)
    return f"fit data.csv -k {k} --family multivariate-normal" + "".join(f" --value {x}" for x in columns)


def groups(bench: Bench, count: int) -> str:
    bench.data(site=np.arange(100 * count) // 100, y=bench.rng.poisson(bench.among([2, 2, 12], 100 * count)))
    return "fit data.csv --value y --by site"


def poisson_gamma(bench: Bench, rows: int) -> str:
    years = bench.rng.lognormal(1, 1, rows)
    bench.data(y=bench.rng.poisson(years * bench.rng.gamma(2, 0.7, rows)), years=years)
    return bench.config('value = "y"\nexposure = "years"', 'kind = "poisson-gamma"')


def gp(bench: Bench, rows: int, width: int = 2) -> str:
    inputs = {f"x{at}": bench.rng.uniform(0, 5, rows) for at in range(width)}
    bench.data(y=bench.rng.normal(np.sin(2 * inputs["x0"]) + np.cos(inputs["x1"]), 0.3), **inputs)
    return bench.config(f'value = "y"\ninputs = {list(inputs)}', 'kind = "gp"')


def regression(bench: Bench, rows: int) -> str:
    dose = bench.rng.uniform(0, 3, rows)
    bench.data(y=bench.rng.negative_binomial(3, 3 / (3 + np.exp(0.5 + 0.6 * dose))), dose=dose)
    return bench.config(
        "",
        """kind = "density"
parameters = { a = {}, b = {}, size = { lower = 0 } }
log_density = ["normal_lpdf(a, 0, 5)", "normal_lpdf(b, 0, 5)", "exponential_lpdf(size, 0.1)"]
log_likelihood = "neg_binomial_2_log_lpmf(y, a + b * dose, size)"
""",
    )


def predict(bench: Bench, rows: int) -> str:
    bench.prepare(exposures(bench, 1000))
    exposures(bench, rows)
    return "predict run data.csv --out scored.csv"


def report(bench: Bench, draws: int) -> str:
    bench.prepare(f"{counts(bench, 1000)} --draws {draws} --no-report")
    return "report run"


def merge(bench: Bench, count: int) -> str:
    command = groups(bench, count)
    for shard in range(1, 5):
        bench.prepare(f"{command} --draws 1000 --shard {shard}/4")
    return "merge run --allow-unconverged"


def status(bench: Bench, count: int) -> str:
    merge(bench, count)
    return "status run"


def simulate(bench: Bench, rows: int) -> str:
    model = "components = 2\nfixed = { rate = [2, 9], weight = [0.4, 0.6] }"
    (bench.folder / "job.toml").write_text(f"[model]\n{model}\n")
    return f"simulate job.toml --rows {rows} --out made.csv"


def diagnose(bench: Bench, variables: int) -> str:
    draws = {f"b{at}": bench.rng.normal(size=4000) for at in range(variables)}
    bench.data(chain=np.arange(4000) // 1000 + 1, **draws)
    return "diagnose data.csv"


def markov(bench: Bench, states: int) -> str:
    np.savetxt(bench.folder / "data.csv", bench.rng.dirichlet(np.ones(states), states), "%.12g", ",")
    return "markov data.csv"


# Each job's unit of size, its small and usual sizes, and what makes its command.
JOBS: dict[str, tuple[str, int, int, Callable[[Bench, int], str]]] = {
    "poisson": ("rows", 100, 1_000_000, counts),
    "poisson, exposures": ("rows", 100, 20_000, exposures),
    "zero-inflated-poisson": ("rows", 100, 1_000_000, inflated),
    "binomial": ("rows", 100, 20_000, binomial),
    "exponential": ("rows", 100, 20_000, exponential),
    "normal": ("rows", 100, 20_000, normal),
    "normal, k = 1..5": ("rows", 100, 1000, partial(normal, k="1..5")),
    "multivariate-normal": ("rows", 100, 10_000, multivariate),
    "multivariate-normal, k = 1..4": ("rows", 100, 500, partial(multivariate, k="1..4")),
    "multivariate-normal, wide": ("columns", 5, 20, lambda bench, size: multivariate(bench, 300, "1", size)),
    "--by": ("groups", 4, 100, groups),
    "poisson-gamma": ("rows", 20, 1000, poisson_gamma),
    "gp": ("rows", 30, 200, gp),
    "gp, 10 inputs": ("rows", 30, 50, partial(gp, width=10)),
    "density": ("rows", 50, 10_000, regression),
    "predict": ("rows", 100, 100_000, predict),
    "report": ("draws", 1000, 100_000, report),
    "merge": ("groups", 4, 100, merge),
    "status": ("groups", 4, 100, status),
    "simulate": ("rows", 100, 1_000_000, simulate),
    "diagnose": ("variables", 10, 500, diagnose),
    "markov": ("states", 10, 200, markov),
}


def measure(bench: Bench, command: str, patience: int) -> str:
    timer = ["time", "--format=%M", "--output=time.txt", "timeout", str(patience)]
    started = time.perf_counter()
    done = subprocess.run([*timer, bench.binary, *command.split()], cwd=bench.folder, capture_output=True)
    seconds = time.perf_counter() - started
    if done.returncode not in (0, UNCONVERGED, OUT_OF_TIME):
        raise SystemExit(f"gibbous {command}: {done.stderr.decode()}")
    kilobytes = int((bench.folder / "time.txt").read_text().split()[-1])
    note = {0: "", UNCONVERGED: ", not converged", OUT_OF_TIME: ", stopped"}[done.returncode]
    wall = f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"
    return f"{wall}, {kilobytes / 1000:,.0f} MB{note}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="the start of a job's name; all by default")
    parser.add_argument("--binary", type=Path, default=Path("target/release/gibbous"))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--patience", type=int, default=600, help="seconds after which a command is stopped")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave each job's files")
    args = parser.parse_args()

    print("| Job | Small and usual size | Small | Usual | Ten times the usual |\n|---|---|---|---|---|")
    for name, (unit, small, usual, make) in JOBS.items():
        if not name.startswith(tuple(args.jobs or [""])):
            continue
        cells = [f"`{name}`", f"{small:,} and {usual:,} {unit}"]
        for size in (small, usual, 10 * usual):
            with tempfile.TemporaryDirectory() as scratch:
                folder = args.keep / f"{name.replace(' ', '')}-{size}" if args.keep else Path(scratch)
                folder.mkdir(parents=True, exist_ok=not args.keep)
                bench = Bench(args.binary.resolve(), folder, np.random.default_rng(args.seed))
                cells.append(measure(bench, make(bench, size), args.patience))
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
