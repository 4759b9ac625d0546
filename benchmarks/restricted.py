"""The exact restricted posteriors: on tables with outliers, their coverage, and their cost."""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import in_parallel, processor_timed, reference_table, run_parts, show
from benchmarks.gaussian_processes import MEPS
from dme_core.robust import posterior

FITS: dict[str, dict[str, Any]] = {
    "standard": {"method": "standard"},
    **{
        name: {"method": "restricted", "estimator": name} for name in ("huber", "tukey", "censored")
    },
}
ERRORS = ("normal", "10% outliers", "unequal variances")


def outliers() -> None:
    for name, formula in [("newcomb.csv", "passage_time ~ 1"), ("phones.csv", "calls ~ year")]:
        table = reference_table(name)
        rows = [
            {"fit": fit, **posterior(formula, table, seed=1, **options).coefficients.iloc[-1]}
            for fit, options in FITS.items()
        ]
        show(f"The last coefficient of {formula}", rows)


def _covers(errors: str, fit: str, seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    x, noise = rng.standard_normal((2, 100))
    spread = dict(zip(ERRORS, [1, np.where(rng.random(100) < 0.1, 10, 1), np.abs(x)], strict=True))
    table = pd.DataFrame({"x": x, "y": 0.5 * x + spread[errors] * noise})
    slopes = posterior("y ~ x", table, seed=seed, draws=400, chains=1, **FITS[fit]).draws[..., 1]
    lower, upper = np.quantile(slopes, [0.025, 0.975])
    return {"errors": errors, "fit": fit, "covers": lower < 0.5 < upper, "width": upper - lower}


def coverage() -> None:
    jobs = [(errors, fit, seed) for errors in ERRORS for fit in FITS for seed in range(300)]
    means = in_parallel(_covers, jobs).groupby(["errors", "fit"], sort=False).mean()
    show("95% intervals for a slope, over 300 tables of 100 rows", means.reset_index())


def meps() -> None:
    table, rows = reference_table("meps2011.csv"), []
    posterior(MEPS, table[:2_000], method="restricted", draws=10)  # compiles
    for fit, options in FITS.items():
        result, seconds = processor_timed(posterior, MEPS, table, seed=1, **options)
        rows.append({"fit": fit, "CPU seconds": seconds, "converged": result.converged})
    show("All of meps2011.csv", rows)


if __name__ == "__main__":
    run_parts(outliers, coverage, meps)
