#!/usr/bin/env python3
"""Fits data simulated from known truths, which are not drawn from the prior. Needs numpy.

grid       Interval coverage, right choices of k and the adjusted Rand index, beside mclust.
agreement  Whether converged runs with different seeds agree, over varied data sets.

The exit status is 1 if a target is missed. Tune with one --seed and report another.
"""

import argparse
import shlex
import sys
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from known_truth import agreement, grid
from known_truth.cells import CELLS
from known_truth.gibbous import Gibbous


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("mode", nargs="?", choices=["grid", "agreement"], default="grid")
    add("--binary", type=Path, default=Path("target/release/gibbous"))
    add("--flags", default="", help="more flags for gibbous fit, as in --flags='--draws 1000'")
    add("--seed", type=int, default=1, help="chooses the data sets")
    add("--time-limit", type=int, default=60, metavar="SECONDS", help="processor time for each run")
    add("--jobs", type=int, default=1, help="runs at once, on one thread each")
    add("--keep", type=Path, metavar="DIR", help="keep each data set and its command here")

    add = parser.add_argument_group("grid").add_argument
    add("--cells", nargs="+", default=["*"], metavar="PATTERN", help="names, with * and ?")
    add("--list", action="store_true", help="describe the cells, and fit nothing")
    add("--replicates", type=int, default=20, help="data sets for each cell")
    way = parser.add_mutually_exclusive_group()
    way.set_defaults(chooses="range")
    set_way = partial(way.add_argument, dest="chooses", action="store_const")
    set_way("--auto", const="auto", help="choose with -k auto, not from the true k and its neighbours")
    set_way("--coverage-only", const=None, help="fit the true k alone")
    add("--no-mclust", action="store_true", help="mclust needs R, and its package mclust")
    add("--cache", type=Path, default=Path("target/mclust"), metavar="DIR", help="for mclust's answers")

    add = parser.add_argument_group("agreement").add_argument
    add("--datasets", type=int, default=200, metavar="N")
    add("--first", type=int, default=0, metavar="INDEX", help="the first data set")
    add("--seeds", type=int, default=3, metavar="N", help="runs on each data set")
    return parser.parse_args()


def main() -> int:
    args = arguments()
    gibbous = Gibbous(args.binary.resolve(), shlex.split(args.flags), args.time_limit, args.keep)
    if args.mode == "agreement":
        indices = range(args.first, args.first + args.datasets)
        return 0 if agreement.run(gibbous, args.seed, indices, args.seeds, args.jobs) else 1

    cells = [cell for cell in CELLS if any(fnmatchcase(cell.name, pattern) for pattern in args.cells)]
    if not cells:
        sys.exit("no cell has such a name; --list shows them")
    if args.list:
        print("\n".join(f"{cell.name:24}{cell.describe()}" for cell in cells))
        return 0
    cache = None if args.no_mclust or not args.chooses else args.cache
    study = grid.Study(gibbous, args.seed, args.replicates, args.chooses, cache, args.jobs)
    return 0 if study.run(cells) else 1


if __name__ == "__main__":
    sys.exit(main())
