"""Runs other programs and writes their input files."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from places import PEERS_HOME


def call(command: Sequence[object], folder: Path) -> str:
    done = subprocess.run(
        [str(part) for part in command],
        cwd=folder,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout[-2000:]}")
    return done.stdout


def in_conda(name: str) -> list[object]:
    return ["micromamba", "run", "-r", PEERS_HOME / "mamba", "-p", PEERS_HOME / name]


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, default=lambda x: x.tolist()))


def write_r(path: Path, values: dict[str, Any]) -> None:
    path.write_text(
        "".join(
            f'"{name}" <- c({", ".join(map(repr, np.atleast_1d(x).tolist()))})\n'
            for name, x in values.items()
        )
    )
