"""How often the verdict is wrong, and how often it decides. Every fit uses the defaults."""

from itertools import product

import pandas as pd

import dme_core as dme
from benchmarks.common import in_parallel, run_parts, show
from benchmarks.simulations import SHAPES, planted, quadratic
from dme_core.summaries.verdict import ADEQUATE, CANNOT_TELL, INADEQUATE

SIZES = (64, 256, 1_024, 4_096)
TABLES = 200


def _judged(table: pd.DataFrame, family: str, seed: int) -> dict[str, bool]:
    fit = dme.fit("y ~ .", table, family=family, seed=seed, workers=1)
    label = fit.verdict().label
    return {name: label == name for name in (ADEQUATE, INADEQUATE, CANNOT_TELL)} | {
        "unconverged": not fit.converged
    }


def _planted(noise: str, r2: float, rows: int, seed: int) -> dict[str, object]:
    table = planted(rows, SHAPES[seed % len(SHAPES)], r2, noise, seed)
    family = "logistic" if noise == "logistic" else "gaussian"
    return {"noise": noise, "N": rows} | _judged(table, family, seed)


def _quadratic(curve: float, rows: int, seed: int) -> dict[str, object]:
    return {"λ": curve, "N": rows} | _judged(quadratic(rows, curve, 1, seed)[0], "gaussian", seed)


def _rates(title: str, results: pd.DataFrame, by: list[str]) -> None:
    cells = results.groupby(by)
    show(title, cells.mean().assign(tables=cells.size()).reset_index())


def decides() -> None:
    cases = [(*case, seed) for case in ((0.0, 4_096), (0.4, 1_024)) for seed in range(TABLES)]
    _rates("The paper's simulation, σ = 1", in_parallel(_quadratic, cases), ["λ", "N"])


def true_anchor() -> None:
    """Each kind of noise has its tables spread evenly over the sizes."""
    for noise in ("normal", "t4", "unequal", "logistic"):
        jobs = product([noise], [1.0], SIZES, range(TABLES // len(SIZES)))
        _rates("True anchor", in_parallel(_planted, jobs), ["noise", "N"])


def wrong_anchor() -> None:
    for noise, rows in product(("normal", "logistic"), SIZES):
        results = in_parallel(_planted, product([noise], [0.85], [rows], range(TABLES)))
        _rates("True summary R² of 0.85: curves, thresholds, interactions", results, ["noise", "N"])


def near_the_tolerance() -> None:
    """Where the table is just large enough for *adequate*, a slight misfit is hardest to catch."""
    results = in_parallel(_planted, product(["normal"], [0.93], [1_200], range(TABLES)))
    _rates("True summary R² of 0.93", results, ["noise", "N"])


if __name__ == "__main__":
    run_parts(decides, wrong_anchor, true_anchor, near_the_tolerance)
