"""The tree sampler's speed beside its peers. Run it with nothing else on the machine."""

import numpy as np

import dme_core as dme
from benchmarks import peers
from benchmarks.common import one_core, reference_table, run_parts, show, timed
from benchmarks.simulations import friedman
from dme_core.models.convergence import diagnose
from dme_core.models.sampling import compile_kernels

# SoftBart 1.0.3 in dbarts sweeps of as many rows: for an effective draw, and for its own sweep.
SOFTBART = {1_000: (2_050, 8.8), 8_000: (456, 9.0)}
SEEDS = range(1, 7)


def effective_draws() -> None:
    """Default fits, timed whole: design, warm-up, sampling, projection and convergence checks."""
    for rows, (per_draw, per_sweep) in SOFTBART.items():
        table, results = reference_table(f"meps_{rows}.csv"), []
        with one_core():
            dme.fit("health ~ .", table, chains=1, warmup=0, draws=4).convergence  # noqa: B018
            dbarts_sweep = peers.dbarts(friedman(rows, 0)[0], 1_000)[1] / 1_000
            for seed in SEEDS:
                fit, seconds = timed(dme.fit, "health ~ .", table, seed=seed)
                means = fit.predictor_at(table.head(200))(slice(None)).T.reshape(-1, *fit.shape)
                results.append(
                    {
                        "seed": seed,
                        "seconds": seconds,
                        "sweeps": 4 * fit.sweeps,
                        "R² ESS": fit.convergence["ess"].iloc[0],
                        "least ESS": fit.convergence["ess"].min(),
                        "largest R-hat": fit.convergence["rhat"].max(),
                        "fitted means' median ESS": np.median([diagnose(row)[1] for row in means]),
                    }
                )
        show(f"meps_{rows}.csv; a dbarts sweep takes {1e3 * dbarts_sweep:.2f} ms", results)
        cost = sum(result["seconds"] for result in results) / dbarts_sweep
        a_draw, a_sweep = (cost / sum(r[name] for r in results) for name in ("R² ESS", "sweeps"))
        print(f"{a_draw:.2f} dbarts sweeps an effective draw: {per_draw / a_draw:.0f} × SoftBart.")
        print(f"{a_sweep:.2f} dbarts sweeps a sweep: {per_sweep / a_sweep:.0f} × SoftBart.")


def plain_bart() -> None:
    programs = {"dme": peers.plain_dme, "dbarts": peers.dbarts, "bartz": peers.bartz}
    for rows, tables in ((1_000, 5), (8_000, 3), (100_000, 1)):
        results = {name: [] for name in programs}
        with one_core():
            for seed in range(tables):
                table, truth = friedman(rows, seed)
                for name, program in programs.items():
                    mean, seconds = program(table, 1_000)
                    results[name].append((seconds, np.sqrt(np.mean((mean - truth) ** 2))))
        means = {name: np.mean(values, axis=0) for name, values in results.items()}
        show(
            f"Plain BART, {rows:,} rows, 1,000 sweeps, mean of {tables} tables",
            [
                {"": name, "ms a sweep": ms, "× dme's": ms / means["dme"][0], "RMSE": error}
                for name, (ms, error) in means.items()
            ],
        )


def workers() -> None:
    table, results = reference_table("meps_8000.csv"), []
    for seed in SEEDS[:3]:
        one, two = (timed(dme.fit, "health ~ .", table, seed=seed, workers=n)[1] for n in (1, 2))
        results.append({"seed": seed, "one worker": one, "two": two, "ratio": one / two})
    show("Seconds for a default fit of meps_8000.csv", results)


if __name__ == "__main__":
    compile_kernels()
    run_parts(effective_draws, workers, plain_bart)
