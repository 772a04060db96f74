"""How each contender chooses k."""

import resource
import signal
import statistics
import subprocess
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture

from em_jobs import Choice, Trial
from job import Clock
from places import GIBBOUS, MODELS
from programs import call

STARTS = 5
# A quicker EM search is repeated for this many CPU seconds, and its median time counts.
LEAST_SECONDS = 1.0
NOT_CONVERGED = 3


def gibbous(trial: Trial) -> Choice:
    """Times the whole process. The limit is on CPU time, so a busy machine does not shorten it."""
    search, limit = trial.search, trial.time_limit
    columns = [f"--{'exposure' if name == 'exposure' else 'value'}={name}" for name in trial.data]
    components = "auto" if trial.auto else f"1..{search.largest_k}"
    flags = f"--family={search.family} -k {components} --seed={trial.seed} --out=run --threads=1 --no-report"

    def set_limits() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (limit, limit + 1))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    command = [str(GIBBOUS), "fit", "data.csv", *columns, *flags.split()]
    with Clock() as clock:
        done = subprocess.run(
            command, cwd=trial.folder, text=True, capture_output=True, preexec_fn=set_limits
        )
    if done.returncode == -signal.SIGXCPU:
        return Choice("over the limit", clock.cpu, None)
    if done.returncode not in (0, NOT_CONVERGED):
        raise RuntimeError(f"status {done.returncode}:\n{done.stderr[-2000:]}")
    chosen = pd.read_csv(trial.folder / "run/comparison.csv").query("chosen").components
    return Choice("unconverged" if done.returncode else "done", clock.cpu, next(map(int, chosen), None))


def scikit_learn(trial: Trial) -> Choice:
    # Its scores are wrong for integers.
    x = np.ascontiguousarray(trial.data.to_numpy(dtype=float))
    mixture = partial(GaussianMixture, covariance_type="full", n_init=STARTS, random_state=trial.seed)
    seconds: list[float] = []
    while sum(seconds) < LEAST_SECONDS:
        with Clock() as clock:
            bic = [mixture(k).fit(x).bic(x) for k in range(1, trial.search.largest_k + 1)]
        seconds.append(clock.cpu)
    return Choice("done", statistics.median(seconds), 1 + int(np.argmin(bic)))


def in_r(package: str, trial: Trial) -> Choice:
    arguments = [package, trial.search.largest_k, STARTS, trial.seed, LEAST_SECONDS]
    k, seconds = call(["Rscript", MODELS / "em.R", *arguments], trial.folder).split()[-2:]
    return Choice("done", float(seconds), int(k))


CONTENDERS: dict[str, Callable[[Trial], Choice]] = {
    "gibbous": gibbous,
    "mclust": partial(in_r, "mclust"),
    "scikit-learn": scikit_learn,
    "flexmix": partial(in_r, "flexmix"),
}
