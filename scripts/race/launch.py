"""Sets up a race's process. Libraries size their thread pools on import, so call this before any."""

import os
import sys
from pathlib import Path

from places import PEERS_HOME


def enter_venv(name: str) -> None:
    """Starts this script again under the Python that has the peers."""
    python = PEERS_HOME / name / "bin/python"
    if Path(sys.prefix) != PEERS_HOME / name:
        if not python.exists():
            sys.exit(f"{python} is missing: run setup first, with the same PEERS_HOME")
        os.execv(python, [str(python), *sys.argv])


def keep_to_one_core() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", JAX_PLATFORMS="cpu", JAX_ENABLE_X64="1")
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # let the peers' BLAS pick its fastest kernel
        os.environ.pop(name, None)


def launch(venv: str) -> None:
    enter_venv(venv)
    keep_to_one_core()
    sys.dont_write_bytecode = True
