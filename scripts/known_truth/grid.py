"""Fits the cells of the grid, and prints how well the truth was recovered."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple, get_args

from . import mclust
from .dataset import Cell, Dataset
from .families import Kind, Labels
from .gibbous import Gibbous, Run
from .scores import Coverage, adjusted_rand_index, coverage, covered

# Where components are this many sds apart, intervals must cover this often, give or take two errors.
APART, LEAST_COVERAGE = 4, 0.9
KINDS: tuple[Kind, ...] = get_args(Kind)
LINE = "{:26}{:>6}{:>14}{:>14}{:>14}{:>9}{:>7}{:>9}{:>7}{:>8}{:>6}{:>8}"
HEADINGS = ["cell", "apart", *KINDS, "right k", "ARI", "mclust k", "ARI", "unconv.", "late", "CPU s"]


class Clustering(NamedTuple):
    """The share of right choices of k, and the mean adjusted Rand index under the chosen k."""

    right: float
    rand: float

    @staticmethod
    def of(data: Dataset, chosen: tuple[int, Labels] | None) -> "Clustering":
        """A run that gave no answer scores nothing."""
        if chosen is None:
            return Clustering(0, 0)
        return Clustering(chosen[0] == data.components, adjusted_rand_index(data.sample.labels, chosen[1]))

    @staticmethod
    def mean(scores: list["Clustering"]) -> "Clustering":
        return Clustering(fmean(score.right for score in scores), fmean(score.rand for score in scores))

    def __str__(self) -> str:
        return f"right k {self.right:.3f}, ARI {self.rand:.4f}"


@dataclass(frozen=True)
class Result:
    name: str
    apart: bool
    coverages: list[Coverage | None]  # for each of KINDS
    ours: Clustering | None
    theirs: Clustering | None
    unconverged: int  # fits of the true k, which count in the coverage all the same
    late: int  # runs that gave no fit of the true k in time
    seconds: float

    def is_low(self, found: Coverage | None) -> bool:
        return self.apart and found is not None and found.share + 2 * found.se < LEAST_COVERAGE

    def __str__(self) -> str:
        cells = [
            f"{'!' * self.is_low(found)}{found.share:.2f} ± {found.se:.2f}" if found else "-"
            for found in self.coverages
        ]
        for score in (self.ours, self.theirs):
            cells += [f"{score.right:.2f}", f"{score.rand:.3f}"] if score else ["-", "-"]
        apart = "yes" if self.apart else "no"
        return LINE.format(self.name, apart, *cells, self.unconverged, self.late, f"{self.seconds:.2f}")


def choice(run: Run) -> tuple[int, Labels] | None:
    return None if (k := run.chosen()) is None else (k, run.fits[k].labels)


@dataclass(frozen=True)
class Study:
    gibbous: Gibbous
    seed: int
    replicates: int
    chooses: Literal["range", "auto"] | None  # how k is chosen, if it is
    mclust_cache: Path | None  # none leaves mclust out
    jobs: int

    def fit(self, data: Dataset, rivals: range) -> Run:
        """Coverage needs a fit of the true k, which `auto` makes only if it chooses that k."""
        if self.chooses != "auto":
            return self.gibbous.run(data, rivals if self.chooses else data.components)
        run = self.gibbous.run(data, "auto")
        if data.components in run.fits:
            return run
        return Run(run.fits | self.gibbous.run(data, data.components).fits, run.seconds)

    def measure(self, cell: Cell) -> Result:
        datasets = [cell.simulate(self.seed, replicate) for replicate in range(self.replicates)]
        k = datasets[0].components
        rivals = range(max(1, k - 1), k + 2)
        with ThreadPoolExecutor(self.jobs) as pool:
            runs = list(pool.map(lambda data: self.fit(data, rivals), datasets))
        fits = [(data.sample, run.fits[k]) for data, run in zip(datasets, runs, strict=True) if k in run.fits]

        ours = theirs = None
        if self.chooses:
            ours = Clustering.mean(list(map(Clustering.of, datasets, map(choice, runs))))
        if self.mclust_cache and cell.family.name in mclust.FAMILIES:
            answers = mclust.cluster(datasets, rivals, self.mclust_cache)
            theirs = Clustering.mean(list(map(Clustering.of, datasets, answers)))
        return Result(
            cell.name,
            all(data.sample.separation >= APART for data in datasets),
            [coverage([covered(sample, fit, kind) for sample, fit in fits]) for kind in KINDS],
            ours,
            theirs,
            unconverged=sum(not fit.converged for _, fit in fits),
            late=len(runs) - len(fits),
            seconds=fmean(run.seconds for run in runs),
        )

    def run(self, cells: list[Cell]) -> bool:
        """Prints a line for each cell and then the totals. Returns whether every target was met."""
        print(LINE.format(*HEADINGS))
        results = []
        for cell in cells:
            results.append(self.measure(cell))
            print(results[-1], flush=True)

        low = [result.name for result in results if any(map(result.is_low, result.coverages))]
        unmeasured = [result.name for result in results if not any(result.coverages)]
        print(
            f"\nCells {APART} sds apart that cover under {LEAST_COVERAGE:.0%} (!): {', '.join(low) or 'none'}"
        )
        if unmeasured:
            print(f"Cells with no fit in time: {', '.join(unmeasured)}")
        if scores := [result.ours for result in results if result.ours]:
            print(f"All {len(scores)} cells: {Clustering.mean(scores)}")
        behind = False
        if pairs := [(result.ours, result.theirs) for result in results if result.ours and result.theirs]:
            ours, theirs = (Clustering.mean(list(side)) for side in zip(*pairs, strict=True))
            print(f"The {len(pairs)} normal cells: gibbous {ours}; mclust {theirs}")
            behind = ours.right < theirs.right or ours.rand < theirs.rand
        return not (low or unmeasured or behind)
