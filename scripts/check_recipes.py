#!/usr/bin/env python3
"""Runs the recipes of docs/other-tools.md on a real run, and checks the configs against the schema."""

import argparse
import csv
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import jsonschema

ROOT = Path(__file__).resolve().parent.parent


def output(command: list[str], folder: str) -> str:
    environment = os.environ | {"PYTHONPATH": str(ROOT / "scripts"), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(
        command, cwd=folder, env=environment, check=True, text=True, stdout=subprocess.PIPE
    ).stdout


def check_schema(schema: dict[str, object]) -> None:
    for config in sorted((ROOT / "configs").glob("*.toml")):
        jsonschema.validate(tomllib.loads(config.read_text()), schema)
    if jsonschema.Draft202012Validator(schema).is_valid({"sampler": {"chians": 4}}):
        sys.exit("the schema accepts a misspelt key")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--rscript", type=Path, help="an Rscript with posterior and nanoparquet")
    args = parser.parse_args()
    binary = str(args.binary.resolve())
    runners = {"python": [sys.executable, "-c"]} | (
        {"r": [str(args.rscript.resolve()), "-e"]} if args.rscript else {}
    )

    with tempfile.TemporaryDirectory() as folder:
        check_schema(json.loads(output([binary, "schema"], folder)))
        output([binary, "run", str(ROOT / "configs/deaths.toml"), "--out", "run", "--quiet"], folder)
        expected = float(
            next(csv.DictReader(Path(folder, "run/summary.csv").read_text().splitlines()))["mean"]
        )
        page = (ROOT / "docs/other-tools.md").read_text()
        for title, language, code in re.findall(
            r"^## (\w+)\n[^#]*?```(\w+)\n(.*?)```", page, re.DOTALL | re.MULTILINE
        ):
            if language not in runners:
                print(f"{title}: left out")
                continue
            found = float(output([*runners[language], code], folder).split()[-1])
            if not math.isclose(found, expected, rel_tol=1e-6):
                sys.exit(f"{title}: the recipe gave {found}, and summary.csv has {expected}")
            print(f"{title}: agrees with summary.csv")


if __name__ == "__main__":
    main()
