"""Plain BART, 200 trees, by each program: one chain, of which the first half is warm-up.

Each returns the posterior mean and the seconds taken, compiling excluded. dbarts needs `Rscript`
on the PATH (conda-forge: r-dbarts), and bartz comes from PyPI.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import dme_core as dme
from benchmarks.common import timed
from dme_core.arrays import Floats


def dbarts(table: pd.DataFrame, sweeps: int, training: int | None = None) -> tuple[Floats, float]:
    """With `training`, fits that many rows and predicts the rest. A 0/1 outcome is probit."""
    script = Path(__file__).with_name("dbarts.R")
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "table.csv"), index=False)
        arguments = [script, folder, str(training or len(table)), str(sweeps)]
        subprocess.run(["Rscript", *arguments], check=True)
        result = np.loadtxt(Path(folder, "result.txt"))
    return result[1:], result[0]


def bartz(table: pd.DataFrame, sweeps: int) -> tuple[Floats, float]:
    import bartz as library
    import jax

    x, y = table.drop(columns="y").to_numpy(np.float32).T, table["y"].to_numpy(np.float32)
    options = {"n_burn": sweeps // 2, "n_save": sweeps // 2, "num_chains": None, "printevery": None}

    def run() -> library.Bart:
        model = library.Bart(x, y, **options)
        jax.block_until_ready(model.get_error_sdev())
        return model

    run()
    model, seconds = timed(run)
    return np.asarray(model.predict(x)), seconds


def plain_dme(table: pd.DataFrame, sweeps: int, family: str = "gaussian") -> tuple[Floats, float]:
    options = {"family": family, "expansion": "trees", "predictors": table.columns.drop("y")}
    dme.fit("y ~ 1", table.head(50), chains=1, warmup=0, draws=4, **options)
    half = sweeps // 2
    fit, seconds = timed(
        dme.fit, "y ~ 1", table, chains=1, warmup=half, draws=half, seed=1, **options
    )
    return fit.mean_predictor + fit.response.offset, seconds
