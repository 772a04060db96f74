#!/usr/bin/env python3
"""Race the peers on one workload: race.py --workload NAME [--peer NAME ...] [--json OUT]"""

import sys
import warnings

from launch import launch

if __name__ == "__main__":
    launch("venv")
    warnings.simplefilter("ignore", FutureWarning)
    from contest import main

    sys.exit(main())
