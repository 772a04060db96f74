#!/usr/bin/env python3
"""Race the peers on one workload: race.py --workload NAME [--peer NAME ...] [--json OUT]"""

import os
import sys
import warnings
from pathlib import Path

from places import PEERS_HOME


def enter_venv() -> None:
    """Starts this script again under the Python that has the peers."""
    python = PEERS_HOME / "venv/bin/python"
    if Path(sys.prefix) != PEERS_HOME / "venv":
        if not python.exists():
            sys.exit(f"{python} is missing: run setup first, with the same PEERS_HOME")
        os.execv(python, [str(python), *sys.argv])


def keep_to_one_core() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", JAX_PLATFORMS="cpu", JAX_ENABLE_X64="1")
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # let the peers' BLAS pick its fastest kernel
        os.environ.pop(name, None)


if __name__ == "__main__":
    enter_venv()
    keep_to_one_core()
    sys.dont_write_bytecode = True
    warnings.simplefilter("ignore", FutureWarning)
    # Libraries size their thread pools on import, so this comes last.
    from contest import main

    sys.exit(main())
