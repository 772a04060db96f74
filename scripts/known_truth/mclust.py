"""What mclust makes of the same data, with its defaults."""

import hashlib
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from .dataset import Dataset
from .families import Labels

FAMILIES = ("normal", "multivariate-normal")
SCRIPT = Path(__file__).with_suffix(".R")


def cluster(datasets: list[Dataset], components: range, cache: Path) -> list[tuple[int, Labels]]:
    """Each data set's chosen k and labels. They are kept under a hash of all that decides them."""
    cache.mkdir(parents=True, exist_ok=True)
    texts = [data.csv() for data in datasets]
    keys = [hashlib.sha256(f"{SCRIPT.read_text()}{components}{text}".encode()).hexdigest() for text in texts]
    missing = {key: text for key, text in zip(keys, texts, strict=True) if not (cache / key).exists()}
    if missing:
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            for key, text in missing.items():
                Path(scratch, f"{key}.csv").write_text(text)
            files = [name for key in missing for name in (f"{key}.csv", key)]
            ends = [str(components[0]), str(components[-1])]
            subprocess.run(["Rscript", SCRIPT.resolve(), *ends, *files], cwd=scratch, check=True)
            for key in missing:
                Path(scratch, key).rename(cache / key)
    answers = [np.loadtxt(cache / key, dtype=np.int64) for key in keys]
    return [(int(answer[0]), answer[1:]) for answer in answers]
