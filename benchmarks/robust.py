"""The Q-posterior and the Bayesian bootstrap: coverage where the noise is wrong, and speed."""

from itertools import product

import numpy as np
import statsmodels.api as sm

import dme_core as dme
from benchmarks.common import in_parallel, one_core, reference_table, run_parts, show, timed
from benchmarks.simulations import misspecified_noise

METHODS = ("standard", "q_posterior", "bayesian_bootstrap")


def _covers(family: str, seed: int) -> dict[str, object]:
    table, result = misspecified_noise(400, family, seed), {"family": family}
    options = {"family": family, "chains": 1, "draws": 1_000, "seed": seed}
    options |= {"trials": "n"} if "n" in table else {}
    for method in METHODS:
        found = dme.robust.posterior("y ~ x1 + x2", table, method=method, **options).coefficients
        result[method] = found.loc["x1", "lower"] < 0.5 < found.loc["x1", "upper"]
    return result


def coverage() -> None:
    results = in_parallel(_covers, product(("gaussian", "poisson", "logistic"), range(1_000)))
    rates = results.groupby("family").mean().reset_index()
    show("Coverage of 95% intervals for x1: 1,000 tables of 400 rows (SE 0.007)", rates)


def bootstrap_speed() -> None:
    table, draws = reference_table("wells.csv"), 2_000
    fit = dme.fit("switch ~ .", table, family="logistic", expansion="none", draws=4)
    options = {"family": "logistic", "method": "bayesian_bootstrap", "draws": draws // 4}

    def loop() -> None:
        for luck in np.random.default_rng(0).exponential(size=(draws, len(table))):
            model = sm.GLM(
                fit.response.values, fit.data.matrix, sm.families.Binomial(), var_weights=luck
            )
            model.fit(start_params=fit.classical.estimate)

    with one_core():
        ours, theirs = (
            timed(dme.robust.posterior, "switch ~ .", table, **options)[1],
            timed(loop)[1],
        )
    show("Seconds for 2,000 draws", [{"dme": ours, "statsmodels": theirs, "ratio": theirs / ours}])


if __name__ == "__main__":
    run_parts(bootstrap_speed, coverage)
