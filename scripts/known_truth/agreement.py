"""Do converged runs with different seeds agree, within the Monte Carlo errors that they state?"""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from math import hypot
from typing import NamedTuple

import numpy as np

from .gibbous import Fit, Gibbous
from .scores import best_matching
from .varied import varied

# A normal error passes 5 sds once in 1.7 million comparisons, and a full study makes about 20,000.
LIMIT = 5
# Figures that are exact differ by no more than this share, for rounding.
ROUNDING = 1e-9
COMPONENT = re.compile(r"(?<=\[)\d+")


class Difference(NamedTuple):
    errors: float
    name: str
    first: float
    second: float

    @staticmethod
    def of(name: str, first: tuple[float, float], second: tuple[float, float]) -> "Difference":
        """Each side is an estimate and its standard error."""
        error = max(hypot(first[1], second[1]), ROUNDING * abs(first[0]), np.finfo(float).tiny)
        return Difference(float(abs(first[0] - second[0]) / error), name, first[0], second[0])

    def __str__(self) -> str:
        return f"{self.name} is {self.first:.6g} and {self.second:.6g}, {self.errors:.1f} errors apart"


def mean_differences(first: Fit, second: Fit, component: int | None, match: int) -> Iterator[Difference]:
    """For one component of the first fit, taken as `match` in the second; or for what components share."""
    for name, row in first.summary.items():
        found = COMPONENT.search(name)
        if (int(found[0]) - 1 if found else None) == component:
            other = second.summary[COMPONENT.sub(str(match + 1), name, count=1)]
            if row["mcse_mean"] is not None and other["mcse_mean"] is not None:
                yield Difference.of(
                    name, (row["mean"], row["mcse_mean"]), (other["mean"], other["mcse_mean"])
                )


def differences(first: Fit, second: Fit, k: int) -> list[Difference]:
    """Components are numbered by an estimate, so near ties may be numbered either way: match them first."""
    table = [[list(mean_differences(first, second, a, b)) for b in range(k)] for a in range(k)]
    costs = np.array([[sum(each.errors for each in pair) for pair in row] for row in table])
    found = [each for row, match in zip(table, best_matching(-costs), strict=True) for each in row[match]]
    found += mean_differences(first, second, None, 0)
    if first.comparison["evidence_trusted"] and second.comparison["evidence_trusted"]:
        name = "log_marginal_likelihood"
        sides = [(fit.comparison[name], fit.comparison[f"{name}_se"]) for fit in (first, second)]
        found.append(Difference.of(name, *sides))
    return found


class Trial(NamedTuple):
    title: str
    converged: int
    late: int
    worst: dict[tuple[int, int], Difference]  # for each pair of seeds that converged


def trial(gibbous: Gibbous, seed: int, index: int, seeds: int) -> Trial:
    cell, k = varied(seed, index)
    data = cell.simulate(seed, 0)
    # A sweep over one k gives its evidence.
    runs = {each: gibbous.run(data, range(k, k + 1), each) for each in range(1, seeds + 1)}
    fits = {each: run.fits[k] for each, run in runs.items() if run.fits and run.fits[k].converged}
    worst = {(a, b): max(differences(fits[a], fits[b], k)) for a, b in combinations(fits, 2)}
    rows, columns = data.sample.values.shape
    title = f"{data.name}: {data.family}, {rows} x {columns}, k = {k} for {data.components}"
    return Trial(title, len(fits), sum(not run.fits for run in runs.values()), worst)


def run(gibbous: Gibbous, seed: int, indices: range, seeds: int, jobs: int) -> bool:
    """Prints a line for each data set and then the totals. Returns whether all converged runs agree."""
    trials, disagreeing = [], 0
    with ThreadPoolExecutor(jobs) as pool:
        for done in pool.map(lambda index: trial(gibbous, seed, index, seeds), indices):
            trials.append(done)
            largest = f"; at most {max(done.worst.values()).errors:.1f} errors apart" if done.worst else ""
            print(f"{done.title}; {done.converged} of {seeds} converged{largest}", flush=True)
            faults = {pair: worst for pair, worst in done.worst.items() if worst.errors > LIMIT}
            for (a, b), worst in faults.items():
                print(f"  DISAGREE on seeds {a} and {b}: {worst}", flush=True)
            disagreeing += bool(faults)
    converged, late = sum(each.converged for each in trials), sum(each.late for each in trials)
    compared = sum(bool(each.worst) for each in trials)
    print(f"\nOf {seeds * len(trials)} runs, {converged} converged and {late} gave no fit in time.")
    print(f"Of {compared} data sets with two converged runs, {disagreeing} disagree by over {LIMIT} errors.")
    return compared > 0 and not disagreeing
