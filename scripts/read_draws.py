"""Loads a gibbous draws.parquet for ArviZ, which has no Parquet reader. Needs pandas, pyarrow and xarray."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr


def read_draws(path: str | Path, **group: str) -> xr.Dataset:
    """The draws by chain and draw, with `rate[1]`, `rate[2]` joined into one array `rate`.

    A run with `by` needs one group, such as gene="TP53". Subscripts count from 1, as in the file.
    """
    table = pd.read_parquet(path, filters=[(column, "==", label) for column, label in group.items()] or None)
    if table.empty or table[".draw"].duplicated().any():
        raise ValueError(f"{path}: name exactly one group, as in read_draws(path, gene='TP53')")
    chains = table[".chain"].nunique()
    entries: dict[str, dict[tuple[int, ...], str]] = defaultdict(dict)
    for column in table.columns[table.columns.get_loc(".draw") + 1 :]:
        name, _, subscripts = column.rstrip("]").partition("[")
        entries[name][tuple(int(index) - 1 for index in subscripts.split(",") if index)] = column

    variables = {}
    for name, columns in entries.items():
        shape = [max(indices) + 1 for indices in zip(*columns, strict=True)]
        values = np.full((*shape, chains, len(table) // chains), np.nan)
        for indices, column in columns.items():
            values[indices] = table[column].to_numpy().reshape(chains, -1)
        values = np.moveaxis(values, (-2, -1), (0, 1))
        dimensions = ["chain", "draw", *(f"{name}_dim_{axis}" for axis in range(len(shape)))]
        coordinates = [np.arange(1, length + 1) for length in values.shape]
        variables[name] = xr.DataArray(values, coordinates, dimensions)
    return xr.Dataset(variables)
