"""How near a fit is to the truth."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from .families import Floats, Kind, Labels, Sample
from .gibbous import Fit

NOMINAL = 0.95


def best_matching(gains: Floats) -> list[int]:
    """A different column for each row, with the greatest total gain."""
    rows, columns = gains.shape
    matchings = np.array(list(permutations(range(columns), rows)))
    return matchings[gains[np.arange(rows), matchings].sum(axis=1).argmax()].tolist()


def adjusted_rand_index(first: Labels, second: Labels) -> float:
    """Hubert and Arabie's index: 1 for the same partition, and 0 on average for unrelated ones."""

    def pairs(*labels: Labels) -> float:
        counts = np.unique(np.column_stack(labels), axis=0, return_counts=True)[1]
        return float((counts * (counts - 1)).sum() / 2)

    a, b, both = pairs(first), pairs(second), pairs(first, second)
    expected, most = a * b / (len(first) * (len(first) - 1) / 2), (a + b) / 2
    return 1.0 if most == expected else (both - expected) / (most - expected)


def covered(sample: Sample, fit: Fit, kind: Kind) -> list[bool]:
    """Whether each 95% interval holds its truth. A true component is the fitted one that has its rows."""
    components = 1 + max(truth.component for truth in sample.truths)
    shared = np.array([fit.memberships[sample.labels == true].sum(axis=0) for true in range(components)])
    fitted = best_matching(shared)
    truths = [truth for truth in sample.truths if truth.kind == kind]
    rows = [fit.summary[truth.name.format(fitted[truth.component] + 1)] for truth in truths]
    return [
        row["q2.5"] is not None and row["q2.5"] <= truth.value <= row["q97.5"]
        for truth, row in zip(truths, rows, strict=True)
    ]


class Coverage(NamedTuple):
    share: float
    se: float


def coverage(replicates: list[list[bool]]) -> Coverage | None:
    """Intervals from one data set miss together, so the error is from the spread between data sets.

    A few of those may agree by chance, so it is at least that of independent, calibrated intervals.
    """
    intervals = sum(map(len, replicates))
    if not intervals:
        return None
    shares = np.array([np.mean(hits) for hits in replicates])
    between = shares.var(ddof=1) / len(shares) if len(shares) > 1 else 0
    return Coverage(float(shares.mean()), float(np.sqrt(max(between, NOMINAL * (1 - NOMINAL) / intervals))))
