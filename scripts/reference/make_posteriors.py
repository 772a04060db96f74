#!/usr/bin/env python3
"""Reference posteriors for finite mixtures, computed without MCMC.

    make_posteriors.py CASES.json DATA_DIR OUT.json [CASE_NAME ...]

Needs numpy, scipy and numba. With case names, only those entries of OUT.json
are replaced. tests/fixtures/README.md describes the output.
"""

import json
import os
import sys
import time
from typing import Any

from cases import Case, Data, conjugate_prior, parameter_names
from closed_forms import exact_poisson_pair, hierarchical_rates, one_component
from gibbs_check import gibbs_check
from importance import normal_importance
from moments import rounded
from quadrature import quadrature


def solve(case: Case, folder: str) -> dict[str, Any]:
    d, k, checks = Data(case, folder), case["components"], {}
    if d.family == "poisson_gamma_hierarchical":
        names, r = hierarchical_rates(case, d)
    else:
        assert case["prior"]["weight"]["concentration"] == 1
        names = parameter_names(d, k)
        if d.family == "normal":
            r = normal_importance(case, d, k)
        elif k == 1:
            r = one_component(d, *conjugate_prior(case))
        else:
            r = quadrature(d, *conjugate_prior(case), k)
            if k == 2 and d.family == "poisson" and (d.e == 1).all() and d.n**2 * (d.f @ d.x) < 4e9:
                other, r = r, exact_poisson_pair(d, *conjugate_prior(case), case.get("extras", False))
                checks["quadrature"] = {
                    "largest_difference_in_sds": rounded(
                        max((abs(other[key] - r[key]) / r["sd"]).max() for key in ("mean", "sd")), 2
                    ),
                    "log_marginal_likelihood_difference": rounded(abs(other["log_z"] - r["log_z"]), 2),
                }
        if k > 1:
            checks["gibbs"] = gibbs_check(case, d, k, r)
    out = {key: value for key, value in case.items() if key != "extras"}
    out["method"] = r["method"]
    out["parameters"] = {
        name: {
            "mean": rounded(r["mean"][i]),
            "sd": rounded(r["sd"][i]),
            "error": rounded(r["error"][i], 2),
            "sd_error": rounded(r["sd_error"][i], 2),
            "kurtosis": rounded(r["kurtosis"][i], 3),
        }
        for i, name in enumerate(names)
    }
    out["log_marginal_likelihood"] = rounded(r["log_z"], 13)
    out["log_marginal_likelihood_error"] = rounded(r["log_z_error"], 2)
    out.update(r.get("extras", {}))
    for method, check in checks.items():
        print(f"{case['name']} against {method}: {check}")
    return out


def main(case_file: str, folder: str, out_file: str, *only: str) -> None:
    with open(case_file) as handle:
        cases = json.load(handle)
    done = {}
    if only and os.path.exists(out_file):
        with open(out_file) as handle:
            done = {case["name"]: case for case in json.load(handle)}
    for case in cases:
        if not only or case["name"] in only:
            start = time.time()
            done[case["name"]] = solve(case, folder)
            print(f"{case['name']}: {time.time() - start:.1f} s", flush=True)
    with open(out_file, "w") as handle:
        lines = [json.dumps(done[case["name"]]) for case in cases if case["name"] in done]
        handle.write("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
