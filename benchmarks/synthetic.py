"""Synthetic likelihood: python -m benchmarks.synthetic [carrots] [speed] [flags]

`speed` needs `Rscript` on the PATH (conda-forge: r-robustbase).
"""

import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import dme_core as dme
from benchmarks.common import (
    in_parallel,
    one_core,
    processor_timed,
    reference_table,
    run_parts,
    show,
)
from dme_core.robust import RobustPosterior

_TABLES = 20
_R_FITS = 500


def _carrots(**options: Any) -> tuple[RobustPosterior, float]:
    """With the processor's seconds."""
    table, formula = reference_table("carrots.csv"), "success ~ logdose + block"
    model = {"family": "logistic", "trials": "total", "seed": 1}
    return processor_timed(dme.robust.posterior, formula, table, **model, **options)


def carrots() -> None:
    methods: dict[str, dict[str, Any]] = {
        "standard": {"method": "standard"},
        "synthetic, m = 20": {"method": "synthetic", "simulations": 20},
        "semi-parametric": {"method": "synthetic", "form": "semiparametric"},
        "ABC": {"method": "abc"},
    }
    rows = []
    for name, options in methods.items():
        result, seconds = _carrots(**options)
        slope = result.coefficients.loc["logdose"].to_dict()
        rows.append({"method": name, **slope, "converged": result.converged, "seconds": seconds})
    show("Carrots: logdose", rows)


def speed() -> None:
    """A whole posterior, counting only the kept draws' tables, against glmrob's fits alone."""
    options = {"method": "synthetic", "simulations": 20, "workers": 1}
    with one_core(), tempfile.TemporaryDirectory() as folder:
        _carrots(draws=4, **options)
        result, seconds = _carrots(draws=2_500, **options)
        reference_table("carrots.csv").to_csv(Path(folder, "table.csv"), index=False)
        command = ["Rscript", str(Path(__file__).with_name("glmrob.R")), folder, str(_R_FITS)]
        theirs = _R_FITS / float(subprocess.check_output(command))
    ours = 20 * result.draws[..., 0].size / seconds
    show("Carrots: tables a second", [{"DME": ours, "glmrob": theirs, "ratio": ours / theirs}])


def _flagged(case: str, form: str, seed: int) -> dict[str, Any]:
    rng, rows = np.random.default_rng(seed), 100 if case.startswith("linear") else 30
    x = rng.normal(size=rows)
    rate, line = np.exp(1.5 + x / 2), 1 + 2 * x
    y, planted = {
        "linear, correct": (line + rng.normal(size=rows), None),
        "linear, lognormal errors": (line + rng.lognormal(size=rows), "skew"),
        "Poisson, correct": (rng.poisson(rate), None),
        "Poisson, overdispersed": (rng.poisson(rate * rng.exponential(size=rows)), "spread"),
    }[case]
    family = "gaussian" if case.startswith("linear") else "poisson"
    options = {"family": family, "method": "synthetic", "form": form, "seed": seed}
    # A flag needs fewer draws than an interval does.
    short = {"draws": 100, "simulations": 50} if family == "poisson" else {}
    result = dme.robust.posterior("y ~ x", pd.DataFrame({"x": x, "y": y}), **options, **short)
    flagged = dme.robust.incompatible_summaries(result)["flagged"]
    found = flagged.get(f"{planted} of the residuals", False)
    return {"case": case, "form": form, "planted flagged": found, "any flagged": flagged.any()}


def flags() -> None:
    cases = (
        "linear, correct",
        "linear, lognormal errors",
        "Poisson, correct",
        "Poisson, overdispersed",
    )
    jobs = [(c, form, s) for c in cases for form in ("mean", "variance") for s in range(_TABLES)]
    counts = in_parallel(_flagged, jobs).groupby(["case", "form"], sort=False).sum()
    show(f"Robust synthetic likelihood, of {_TABLES} tables each", counts.reset_index())


if __name__ == "__main__":
    run_parts(carrots, speed, flags)
