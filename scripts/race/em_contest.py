"""Runs each contender's choice of k on each data seed, and prints the ranges."""

import argparse
import sys
import tempfile
import warnings
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from em_entries import CONTENDERS
from em_jobs import SEARCHES, Choice, Search, Trial
from programs import write_json


@dataclass(frozen=True)
class Heat:
    """The contenders that finished on one data set."""

    job: str
    data_seed: int
    choices: dict[str, Choice]


def run_heat(search: Search, peers: list[str], data_seed: int, args: argparse.Namespace) -> Heat:
    data, choices = search.data(data_seed), {}
    for peer in peers:
        print(f"{search.name}, data seed {data_seed}: {peer}", file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            data.to_csv(Path(scratch, "data.csv"), index=False)
            # Real data are the same for every data seed, so the contenders' own seeds follow it.
            trial = Trial(search, data, Path(scratch), data_seed, args.time_limit, args.auto)
            try:
                choices[peer] = CONTENDERS[peer](trial)
            except (RuntimeError, OSError) as error:
                print(f"{peer} did not finish: {error}", file=sys.stderr)
    return Heat(search.name, data_seed, choices)


def span(figures: Iterable[tuple[float, Choice]]) -> str:
    """The least and the greatest. A figure from a run that was cut short is only a lower bound."""
    texts = [
        f"{'>' * (of.status == 'over the limit')}{x:.3g}" for x, of in sorted(figures, key=lambda f: f[0])
    ]
    return " to ".join(dict.fromkeys(texts[:1] + texts[-1:])) or "-"


def row(job: str, peer: str, heats: list[Heat]) -> dict[str, str]:
    """Each ratio is between two runs on the same data."""
    finished = [heat.choices for heat in heats if heat.job == job and peer in heat.choices]
    own = [choices[peer] for choices in finished]
    pairs = [(each["gibbous"], each[peer]) for each in finished if "gibbous" in each and peer != "gibbous"]
    return {
        "job": job,
        "peer": peer,
        "status": ", ".join(sorted({choice.status for choice in own})) or "failed",
        "k": " ".join(str(choice.k or "-") for choice in own),
        "cpu_s": span((choice.cpu_s, choice) for choice in own),
        "gibbous/peer": span((ours.cpu_s / theirs.cpu_s, ours) for ours, theirs in pairs),
    }


def main() -> bool:
    parser = argparse.ArgumentParser(description="Time the choice of k beside EM with BIC, on one core.")
    add = parser.add_argument
    add("--job", nargs="+", action="extend", choices=SEARCHES, help="all by default")
    add("--peer", nargs="+", action="extend", choices=CONTENDERS, help="all by default")
    add("--data-seed", nargs="+", type=int, default=[1], metavar="N", help="for the data and the contenders")
    add("--time-limit", type=int, default=120, metavar="SECONDS", help="of CPU, for gibbous")
    add("--auto", action="store_true", help="give gibbous -k auto in place of the range")
    add("--json", type=Path, metavar="OUT")
    args = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)

    entered = {
        job: [peer for peer in ["gibbous", *SEARCHES[job].peers()] if peer in (args.peer or CONTENDERS)]
        for job in args.job or SEARCHES
    }
    if not any(entered.values()):
        parser.error("none of these peers is entered for these jobs")
    heats = [run_heat(SEARCHES[job], entered[job], seed, args) for job in entered for seed in args.data_seed]
    print(
        pd.DataFrame([row(job, peer, heats) for job in entered for peer in entered[job]]).to_string(
            index=False
        )
    )
    if args.json:
        write_json(args.json, [asdict(heat) for heat in heats])
    return any(len(heat.choices) < len(entered[heat.job]) for heat in heats)
