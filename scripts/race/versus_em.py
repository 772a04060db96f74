#!/usr/bin/env python3
"""Time the choice of k beside EM with BIC: versus_em.py [--job NAME ...] [--data-seed N ...] [--auto]"""

import sys

from launch import launch

if __name__ == "__main__":
    launch("em-venv")
    from em_contest import main

    sys.exit(main())
