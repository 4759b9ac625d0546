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
    started = time.process_time()
    posteriors = path(model, seed=1, workers=1).posteriors
    between = time.process_time()
    dme.fit("health ~ .", meps, seed=1, workers=1)
    row = {
        "HPV path": between - started,
        "least ESS": min(each.convergence["ess"].min() for each in posteriors),
        "meps_8000.csv": time.process_time() - between,
    }
    show("CPU seconds for 11 influences, and for a default fit", [row])


def _flags(table: pd.DataFrame, seed: int) -> dict[str, Any]:
    """The HPV study's sizes, with prevalences and coefficients near its cut posterior's."""
    rng, tested = np.random.default_rng([seed, 1]), table["hpv_sample_size"]
    shares = rng.beta(table["hpv_positive"] + 1, tested - table["hpv_positive"] + 1)
    cases = rng.poisson(table["woman_years"] / 1_000 * np.exp(-1.7 + 13.7 * shares))
    drawn = table.assign(hpv_positive=rng.binomial(tested, shares), cancer_cases=cases)
    return {"flagged": conflict_check(_model(drawn), seed=seed).flagged}


def false_alarms() -> None:
    table = reference_table("hpv.csv")
    share = in_parallel(_flags, [(table, seed) for seed in range(TABLES)])["flagged"].mean()
    row = {"tables": TABLES, "flagged": share, "error": np.sqrt(share * (1 - share) / TABLES)}
    show("The conflict check at the 5% level, on tables from a correct model", [row])


if __name__ == "__main__":
    run_parts(hpv, speed, false_alarms)
