"""Is a planted term the first suggestion, and how long does mending take on all of MEPS?

python -m benchmarks.mending [planted_terms] [timings]
"""

from collections.abc import Callable
from typing import Any

import dme_core as dme
from benchmarks.common import (
    in_parallel,
    one_core,
    processor_timed,
    reference_table,
    run_parts,
    show,
)
from benchmarks.simulations import planted

# Only the very term counts: not a surface or a subgroup in the right columns.
WANTED = {"curve": "s(x1)", "interaction": "x1:x2"}
TABLES_A_SHAPE = 100


def first_suggestion(shape: str, seed: int) -> dict[str, Any]:
    table = planted(2_000, shape, 0.85, "normal", seed, columns=10)
    terms = dme.fit("y ~ .", table, seed=seed, workers=1).suggest()["term"]
    return {"shape": shape, "first": next(iter(terms), "nothing")}


def planted_terms() -> None:
    jobs = [(shape, seed) for seed in range(TABLES_A_SHAPE) for shape in WANTED]
    counts = in_parallel(first_suggestion, jobs).value_counts(sort=False).reset_index()
    counts["planted"] = counts["first"] == counts["shape"].map(WANTED)
    show("The first suggestion: 10 predictors, 2,000 rows, a true summary R² of 0.85", counts)


def timings() -> None:
    table = reference_table("meps2011.csv").drop(columns=["income", "medical_spending"])
    fit = dme.fit("health ~ .", table, warmup=200, draws=750, seed=1)

    def redraw(terms: str | None) -> None:
        fit.project(terms).residual_tree()
        fit.verdict(terms=terms)

    larger = ". + s(age) + s(bmi) + te(age, income_pct_poverty)"
    steps: dict[str, Callable[[], object]] = {
        "the first verdict and tree": lambda: redraw(None),
        "add a curve": lambda: redraw(". + s(age)"),
        "add a curve and a surface more": lambda: redraw(larger),
        "suggest, for the anchor": fit.suggest,
        "suggest, for the larger summary": lambda: fit.suggest(larger),
        "ladder": lambda: fit.ladder(larger),
        "track": lambda: fit.track("smoker[Yes]", larger),
        "mend": fit.mend,
    }
    rows = []
    with one_core():
        for name, step in steps.items():
            rows.append({"step": name, "processor seconds": processor_timed(step)[1]})
    show("MEPS: 16,113 rows and 3,000 draws, on one core", rows)


if __name__ == "__main__":
    run_parts(planted_terms, timings)
