"""Where the contenders and their models are."""

import os
from pathlib import Path

PEERS_HOME = Path(os.environ.get("PEERS_HOME", "~/.cache/mcmc-peers")).expanduser().resolve()
CMDSTAN = PEERS_HOME / "stan/bin/cmdstan"
GIBBOUS = Path(os.environ.get("GIBBOUS", "target/release/gibbous")).resolve()
MODELS = Path(__file__).resolve().parent / "models"
REPOSITORY = Path(__file__).resolve().parents[2]
