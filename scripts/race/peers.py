"""Runs the other samplers: each takes a Job and returns a Run."""

import hashlib
import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inputs import marginal_inputs, row_inputs, start
from job import CHAINS, Clock, Job, Run, flatten
from places import CMDSTAN, MODELS, PEERS_HOME
from programs import call, in_conda, write_json, write_r


def stan_binary(model: str) -> tuple[Path, Clock]:
    """Builds the model once; later races report the time that build took."""
    source = (MODELS / f"{model}.stan").read_bytes()
    folder = PEERS_HOME / "stan-models" / hashlib.sha256(source).hexdigest()[:16]
    record = folder / "compiling.json"
    if not record.exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{model}.stan").write_bytes(source)
        with Clock() as compiling:
            call([*in_conda("stan"), "make", folder / model], CMDSTAN)
        write_json(record, asdict(compiling))
    return folder / model, Clock(**json.loads(record.read_text()))


def stan(job: Job, metric: str = "diag_e") -> Run:
    binary, compiling = stan_binary(job.workload.model)
    write_json(job.folder / "data.json", marginal_inputs(job))
    write_json(job.folder / "start.json", start(job))
    with Clock() as sampling:
        for chain in range(CHAINS):
            call(
                [
                    binary,
                    f"id={chain + 1}",
                    "sample",
                    f"num_warmup={job.warmup}",
                    f"num_samples={job.draws}",
                    "algorithm=hmc",
                    f"metric={metric}",
                    "data",
                    "file=data.json",
                    "init=start.json",
                    "random",
                    f"seed={job.seed}",
                    "output",
                    f"file={chain}.csv",
                    "refresh=0",
                ],
                job.folder,
            )
    table = pd.concat(pd.read_csv(job.folder / f"{chain}.csv", comment="#") for chain in range(CHAINS))
    draws = {
        name.replace(".", "[") + "]" * ("." in name): column.to_numpy().reshape(CHAINS, -1)
        for name, column in table.items()
        if not name.endswith("__")
    }
    return Run(draws, sampling, compiling, int(table["divergent__"].sum()))


def nutpie(job: Job, low_rank: bool = False) -> Run:
    import nutpie

    from models import pymc_models

    first = start(job)
    with Clock() as compiling:
        model = pymc_models.build(job.workload.model, marginal_inputs(job))
        compiled = nutpie.compile_pymc_model(model, initial_points=first, jitter_rvs=set(), freeze_model=True)
        sample = partial(
            nutpie.sample,
            compiled,
            cores=1,
            seed=job.seed,
            progress_bar=False,
            save_warmup=False,
            low_rank_modified_mass_matrix=low_rank,
        )
        sample(chains=1, tune=10, draws=10)  # anything compiled on first use
    with Clock() as sampling:
        trace = sample(chains=CHAINS, tune=job.warmup, draws=job.draws)
    draws = flatten({name: trace.posterior[name] for name in first})
    return Run(draws, sampling, compiling, int(trace.sample_stats.diverging.sum()))


def numpyro(job: Job) -> Run:
    import jax
    from numpyro.infer import MCMC, NUTS, init_to_value

    from models import numpyro_models

    model = partial(getattr(numpyro_models, job.workload.model), marginal_inputs(job))
    strategy = init_to_value(values={name: jax.numpy.asarray(x) for name, x in start(job).items()})

    def chain(key: Any) -> Any:
        mcmc = MCMC(
            NUTS(model, dense_mass=True, init_strategy=strategy),
            num_warmup=job.warmup,
            num_samples=job.draws,
            progress_bar=False,
        )
        mcmc.run(key)
        return mcmc.get_samples(), mcmc.get_extra_fields()["diverging"].sum()

    keys = jax.random.split(jax.random.PRNGKey(job.seed), CHAINS)
    with Clock() as compiling:
        compiled = jax.jit(chain).lower(keys[0]).compile()
    with Clock() as sampling:
        chains, divergences = zip(*(jax.block_until_ready(compiled(key)) for key in keys), strict=True)
    draws = flatten({name: [c[name] for c in chains] for name in chains[0]})
    return Run(draws, sampling, compiling, int(sum(divergences)))


def jags(job: Job) -> Run:
    first = start(job)
    write_r(job.folder / "data.R", row_inputs(job))
    script = [
        f'model in "{MODELS / job.workload.model}.jags"',
        'data in "data.R"',
        f"compile, nchains({CHAINS})",
    ]
    for chain in range(1, CHAINS + 1):
        rng = {".RNG.name": "base::Mersenne-Twister", ".RNG.seed": job.seed * CHAINS + chain}
        write_r(job.folder / f"start{chain}.R", first)
        with open(job.folder / f"start{chain}.R", "a") as file:
            file.writelines(f'"{name}" <- {json.dumps(value)}\n' for name, value in rng.items())
        script.append(f'parameters in "start{chain}.R", chain({chain})')
    script.append("initialize")
    sample = [f"update {job.warmup}", *(f"monitor {name}" for name in first), f"update {job.draws}", "coda *"]
    # JAGS builds its graph in the process that samples: time a build alone and subtract it.
    compiling, both = Clock(), Clock()
    for clock, lines in [(compiling, script), (both, script + sample)]:
        (job.folder / "script").write_text("\n".join([*lines, "exit\n"]))
        with clock:
            call(["jags", "script"], job.folder)
    names = (job.folder / "CODAindex.txt").read_text().split()[::3]
    values = np.stack(
        [
            np.loadtxt(job.folder / f"CODAchain{chain + 1}.txt", usecols=1).reshape(len(names), -1)
            for chain in range(CHAINS)
        ],
        axis=1,
    )
    return Run(
        dict(zip(names, values, strict=True)),
        Clock(both.cpu - compiling.cpu, both.wall - compiling.wall),
        compiling,
    )


def nimble(job: Job, sampler: str) -> Run:
    d, k = marginal_inputs(job), job.workload.k
    count, _, offset = d.pop("X").T
    write_r(
        job.folder / "inputs.R",
        {
            **d,
            **start(job),
            "count": count,
            "offset": offset,
            "chains": CHAINS,
            "warmup": job.warmup,
            "draws": job.draws,
            "seed": job.seed,
        },
    )
    printed = call(
        [*in_conda("nimble"), "Rscript", MODELS / "mixture.nimble.R", "inputs.R", sampler], job.folder
    )
    times = [float(word) for word in printed.split()[-4:]]
    values = np.fromfile(job.folder / "draws.bin").reshape(CHAINS, 2 * k, -1).transpose(0, 2, 1)
    rate, stick = values[..., :k], values[..., k:]
    weight = np.diff(1 - np.cumprod(1 - stick, axis=-1), prepend=0.0)
    return Run(flatten({"rate": rate, "weight": weight}), Clock(*times[2:]), Clock(*times[:2]))


def gibbs(job: Job, compiled: bool) -> Run:
    from models import gibbs

    count, k = job.data["count"].to_numpy(), job.workload.k
    first, prior, rng = start(job), job.workload.prior, np.random.default_rng(job.seed)
    sampler: Any
    if "exposure" in job.data:
        sampler = gibbs.numba_rows if compiled else gibbs.numpy_rows
        data = count.astype(float), job.data["exposure"].to_numpy(copy=True)
    else:
        sampler, data = gibbs.numba_histogram, np.unique(count, return_counts=True)

    def chain(warmup: int | None, draws: int) -> Any:
        return sampler(
            rng,
            *data,
            prior["rate_shape"],
            prior["rate_rate"],
            first["rate"].copy(),
            first["weight"].copy(),
            warmup,
            draws,
        )

    with Clock() as compiling:
        chain(1, 1)
    with Clock() as sampling:
        chains = [chain(job.warmup, job.draws) for _ in range(CHAINS)]
    values = np.stack(chains)
    return Run(flatten({"rate": values[..., :k], "weight": values[..., k:]}), sampling, compiling)
