"""The binary families: coverage, speed and memory. Time them with nothing else on the machine."""

from typing import Any

import numpy as np
from scipy import special

import dme_core as dme
from benchmarks import peers
from benchmarks.common import in_parallel, one_core, reference_table, run_parts, show, timed
from benchmarks.scale import alone
from benchmarks.simulations import friedman, table_of
from dme_core.arrays import Floats
from dme_core.models.sampling import compile_kernels

TRUE_COEFFICIENTS = np.array([-0.5, 1.0, -0.5, 0.25, 0.0])
TABLES = 300


def _covered(seed: int) -> dict[str, Any]:
    rng = np.random.default_rng([500, seed])
    x = rng.normal(size=(500, len(TRUE_COEFFICIENTS) - 1))
    chance = special.expit(TRUE_COEFFICIENTS[0] + x @ TRUE_COEFFICIENTS[1:])
    table = table_of(x, rng.binomial(1, chance))
    fit = dme.fit("y ~ .", table, family="logistic", workers=1, seed=seed)
    found, result = fit.project().comparison, {"converged": fit.converged}
    for kind, prefix in (("projected", ""), ("classical", "classical_")):
        lower, upper = found[f"{prefix}lower"], found[f"{prefix}upper"]
        inside = (lower <= TRUE_COEFFICIENTS) & (upper >= TRUE_COEFFICIENTS)
        result |= {f"{kind} {name}": covers for name, covers in inside.items()}
        result[f"{kind}, all terms"] = inside.mean()
    return result


def coverage() -> None:
    results = in_parallel(_covered, [(seed,) for seed in range(TABLES)]).astype(float)
    show(
        f"95% intervals under a true logistic anchor: {TABLES} default fits of 500 rows",
        results.agg(["mean", "sem"]).T.set_axis(["share", "its error"], axis=1).reset_index(),
    )


def probit_bart() -> None:
    for rows in (1_000, 8_000):
        table, mean = friedman(rows, 0)
        truth = special.ndtr((mean - mean.mean()) / mean.std())
        table["y"] = np.random.default_rng(0).binomial(1, truth)
        with one_core():
            runs = {
                "dme": peers.plain_dme(table, 1_000, "probit"),
                "dbarts": peers.dbarts(table, 1_000),
            }
        show(
            f"Probit plain BART, {rows:,} rows, 1,000 sweeps",
            [
                {
                    "": name,
                    "ms a sweep": ms,
                    "× dme's": ms / runs["dme"][1],
                    "RMSE of the probability": np.sqrt(np.mean((special.ndtr(fit) - truth) ** 2)),
                }
                for name, (fit, ms) in runs.items()
            ],
        )


def _census() -> dict[str, Any]:
    table = reference_table("fertility.csv")
    compile_kernels()
    fit, seconds = timed(dme.fit, "morekids ~ .", table, family="logistic", seed=1)
    linear, projecting = timed(fit.project)
    return {
        "rows": len(table),
        "fit s": seconds,
        "sweeps": fit.sweeps,
        "converged": fit.converged,
        "linear s": projecting,
        "R²": linear.r2,
    }


def census() -> None:
    show("Logistic GBART on fertility.csv", [alone(_census)])


def projection() -> None:
    """Both sides are given the draws. A warm loop starts each fit from the one before."""
    import statsmodels.api as sm

    table = reference_table("wells.csv")
    fit = dme.fit("switch ~ .", table, family="logistic", draws=1_000, seed=1)
    blocks, matrix = list(fit.draw_blocks()), fit.data.matrix

    def ours() -> Floats:
        projector = fit.family.projector(matrix, fit.response, intercept=True)
        return np.vstack([projector(block).coefficients for block in blocks])

    def loop(warm: bool) -> Floats:
        found = [None]
        for means in special.expit(np.vstack(blocks)):
            model = sm.GLM(means, matrix, sm.families.Binomial())
            found.append(model.fit(start_params=found[-1] if warm else None).params)
        return np.array(found[1:])

    with one_core():
        runs = {"dme": timed(ours), "loop": timed(loop, False), "warm loop": timed(loop, True)}
    mine, seconds = runs["dme"]
    show(
        f"The Kullback-Leibler projection of {len(mine):,} draws of wells.csv, beside statsmodels",
        [
            {
                "": name,
                "seconds": taken,
                "× dme's": taken / seconds,
                "largest gap in SDs": (np.abs(found - mine) / mine.std(axis=0)).max(),
            }
            for name, (found, taken) in runs.items()
        ],
    )


if __name__ == "__main__":
    compile_kernels()
    run_parts(probit_bart, projection, census, coverage)
