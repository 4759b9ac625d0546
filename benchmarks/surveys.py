"""Coverage and verdicts in clustered samples with informative weights."""

from itertools import product

import dme_core as dme
from benchmarks.common import in_parallel, run_parts, show
from benchmarks.simulations import clustered_sample

UNITS = 40
FORMULA = "y ~ x1 + x2 + x3"


def _outcomes(family: str, curve: float, seed: int) -> dict[str, object]:
    table = clustered_sample(seed, family, UNITS, curve)
    design = {"weights": "w", "strata": "stratum", "clusters": "unit"}
    fit = dme.fit(FORMULA, table, family=family, seed=seed, workers=1, **design)
    naive = dme.fit(FORMULA, table, family=family, expansion="none", draws=4).classical
    result = {"family": family, "design effect": fit.response.design_effect}
    for who, ends in (("", fit.project().coefficients), ("naive ", naive.coefficients)):
        covers = (ends["lower"] < 0.5) & (ends["upper"] > 0.5)
        result |= {f"{who}{name}": covers[name] for name in ("x1", "x2", "x3")}
    label = fit.verdict().label
    return result | {name: label == name for name in ("adequate", "inadequate")}


def true_anchor() -> None:
    for family in ("gaussian", "logistic"):
        results = in_parallel(_outcomes, product([family], [0.0], range(200)))
        rates = results.groupby("family").mean().reset_index()
        show(f"Coverage of 95% intervals, and verdicts: 200 samples of {UNITS} units", rates)


def curved_truth() -> None:
    results = in_parallel(_outcomes, product(["gaussian"], [0.4], range(40)))
    show("A curve of 0.4·x3²: 40 samples", results.groupby("family").mean().reset_index())


if __name__ == "__main__":
    run_parts(true_anchor, curved_truth)
