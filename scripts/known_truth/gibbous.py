"""Runs gibbous on a data set, and reads its answers."""

import csv
import json
import os
import resource
import shlex
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from .dataset import Dataset
from .families import Floats, Labels

Row = dict[str, Any]

# Results were written, though a fit may have failed or not converged.
WROTE_RESULTS = (0, 3, 4)


@dataclass(frozen=True)
class Fit:
    """The results for one k."""

    converged: bool
    summary: dict[str, Row]  # by variable
    comparison: Row  # empty if k was given
    memberships: Floats  # a row for each observation, and a column for each component
    labels: Labels


@dataclass(frozen=True)
class Run:
    fits: dict[int, Fit]  # by k; none if time ran out
    seconds: float

    def chosen(self) -> int | None:
        return next((k for k, fit in self.fits.items() if fit.comparison.get("chosen")), None)


@dataclass(frozen=True)
class Gibbous:
    binary: Path
    flags: list[str]
    time_limit: int
    keep: Path | None

    def run(self, data: Dataset, components: int | range | Literal["auto"], seed: int = 1) -> Run:
        """Fits one k, compares a range of them, or leaves the choice to gibbous."""
        flag = f"{components[0]}..{components[-1]}" if isinstance(components, range) else str(components)
        given = components if isinstance(components, int) else None
        options = ["--family", data.family, "-k", flag]
        options += [word for name in data.value_columns() for word in ("--value", name)]
        options += [word for name in data.sample.sizes for word in (f"--{name}", name)]
        command = ["fit", f"{data.name}.csv", *options, "--seed", str(seed), *self.flags]
        if self.keep:
            self.keep.mkdir(parents=True, exist_ok=True)
            (self.keep / f"{data.name}.csv").write_text(data.csv())
            (self.keep / f"{data.name}.sh").write_text(shlex.join(["gibbous", *command]) + "\n")

        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / f"{data.name}.csv").write_text(data.csv())
            output, seconds = self.fit_within_limit(command, folder)
            fits = {}
            for k in [components_of(row, given) for row in output.get("fits", [])]:
                tables = {
                    name: [row for row in output.get(name, []) if components_of(row, k) == k]
                    for name in ("fits", "summary", "comparison")
                }
                if (status := tables["fits"][0]["status"]) != "failed":
                    fits[k] = Fit(
                        status == "converged",
                        {row["variable"]: row for row in tables["summary"]},
                        next(iter(tables["comparison"]), {}),
                        *self.predict(folder, "run" if given else f"run/components={k}", k),
                    )
            return Run(fits, seconds)

    def fit_within_limit(self, command: list[str], folder: Path) -> tuple[dict[str, Any], float]:
        """The JSON output, which is empty if time ran out, and the processor time."""
        plain = "--out run --format json --threads 1 --quiet --no-report --set output.draws=false".split()
        with open(folder / "out", "w") as out, open(folder / "err", "w") as err:
            process = subprocess.Popen([self.binary, *command, *plain], cwd=folder, stdout=out, stderr=err)
        # A limit on processor time gives the same results on a busy machine.
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (self.time_limit, self.time_limit))
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds = usage.ru_utime + usage.ru_stime
        if process.returncode == -signal.SIGKILL:
            return {}, seconds
        if process.returncode not in WROTE_RESULTS:
            raise RuntimeError(f"gibbous {shlex.join(command)} failed:\n{(folder / 'err').read_text()}")
        return json.loads((folder / "out").read_text()), seconds

    def predict(self, folder: Path, run: str, k: int) -> tuple[Floats, Labels]:
        command = [str(self.binary), "predict", run, "--out", "-", "--quiet"]
        done = subprocess.run(command, cwd=folder, text=True, capture_output=True)
        if done.returncode:
            raise RuntimeError(f"gibbous predict failed:\n{done.stderr}")
        rows = list(csv.DictReader(done.stdout.splitlines()))
        memberships = [[float(row[f"membership[{j + 1}]"]) for j in range(k)] for row in rows]
        return np.array(memberships), np.array([int(row["component"]) for row in rows])


def components_of(row: Row, otherwise: int | None) -> int:
    return int(row.get("components") or row.get("model.components") or otherwise or 0)
