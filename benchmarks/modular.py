"""Two-stage models: the HPV posteriors, the cost of their path, and the conflict check's size."""

import time
from typing import Any

import numpy as np
import pandas as pd

import dme_core as dme
from benchmarks.common import in_parallel, reference_table, run_parts, show
from dme_core.modular import PrevalenceRate, conflict_check, path, posterior

TABLES = 400


def _model(table: pd.DataFrame) -> PrevalenceRate:
    return PrevalenceRate(
        table,
        positives="hpv_positive",
        tested="hpv_sample_size",
        cases="cancer_cases",
        exposure="woman_years",
    )


def hpv() -> None:
    model, rows = _model(reference_table("hpv.csv")), []
    for influence in (0, 1):
        slope = posterior(model, influence, seed=1, draws=10_000).coefficients.loc["slope"]
        rows.append({"influence": influence, **slope})
    show("The slope for hpv.csv, from 40,000 draws", rows)
    print(conflict_check(model, replicates=999, seed=1))


def speed() -> None:
    model, meps = _model(reference_table("hpv.csv")), reference_table("meps_8000.csv")
    dme.fit("health ~ .", meps[:300], seed=1, warmup=10, draws=10)  # compiles and imports
    rows = []
    for seed in (1, 2, 3):
        started = time.process_time()
        posteriors = path(model, seed=seed, workers=1).posteriors
        between = time.process_time()
        dme.fit("health ~ .", meps, seed=seed, workers=1)
        seconds = {"HPV path": between - started, "meps_8000.csv": time.process_time() - between}
        least = min(each.convergence["ess"].min() for each in posteriors)
        rows.append({"seed": seed, **seconds, "least ESS of the path": least})
    show("CPU seconds for 11 influences, and for a default fit", rows)


def _flags(table: pd.DataFrame, prevalences: str, seed: int) -> dict[str, Any]:
    """The HPV study's sample sizes and exposures, with rates that follow the model."""
    rng, tested = np.random.default_rng([seed, 1]), table["hpv_sample_size"]
    shares, slope = rng.random(len(table)), 3.0
    if prevalences == "HPV's":  # far lower than their prior expects
        positives = table["hpv_positive"]
        shares, slope = rng.beta(positives + 1, tested - positives + 1), 13.7
    cases = rng.poisson(table["woman_years"] / 1_000 * np.exp(-1.7 + slope * shares))
    drawn = table.assign(hpv_positive=rng.binomial(tested, shares), cancer_cases=cases)
    return {"prevalences": prevalences, "flagged": conflict_check(_model(drawn), seed=seed).flagged}


def false_alarms() -> None:
    table = reference_table("hpv.csv")
    jobs = [(table, kind, seed) for kind in ("from the prior", "HPV's") for seed in range(TABLES)]
    flags = in_parallel(_flags, jobs).groupby("prevalences")["flagged"]
    shares = flags.agg(["size", "mean", "sem"]).reset_index()
    show("The share flagged at the 5% level, of tables from a correct model", shares)


if __name__ == "__main__":
    run_parts(hpv, speed, false_alarms)
