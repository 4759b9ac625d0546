"""Processor time and peak memory as tables grow. Each case runs in a process of its own."""

import multiprocessing
import resource
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

import dme_core as dme
from benchmarks.common import processor_timed, run_parts, show, timed
from benchmarks.simulations import friedman, table_of
from dme_core.models.sampling import compile_kernels

_FIRST_DRAW = """
import dme_core as dme
from dme_core.samples import SAMPLES
sample = SAMPLES["simulated_meps"]
dme.fit(sample.formula, sample.load(), chains=1, warmup=0, draws=4)
"""


def _with_peak_memory(work: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    result = work(*arguments)
    return result | {"peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}


def alone(work: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak_memory, work, *arguments).result()


def _long(rows: int) -> dict[str, Any]:
    rng = np.random.default_rng(rows)
    x = rng.normal(size=(rows, 10))
    mean = x.sum(axis=1) / 3 + 0.3 * x[:, 0] ** 2 + 0.3 * x[:, 1] * x[:, 2]
    table = table_of(x, mean + rng.normal(size=rows))
    compile_kernels()
    fit, seconds = processor_timed(dme.fit, "y ~ .", table, seed=1)
    return {
        "rows": rows,
        "fit s": seconds,
        "sweeps": fit.sweeps,
        "ns a row and sweep": 1e9 * seconds / (4 * fit.sweeps * rows),
        "converged": fit.converged,
        "linear s": processor_timed(fit.project)[1],
        "additive s": processor_timed(fit.project, "s(x1) + x2 * x3 + .")[1],
        "predict s": processor_timed(fit.predict, table)[1],
    }


def long_tables() -> None:
    show("Default fits of ten predictors", [alone(_long, 10**power) for power in (4, 5, 6)])


def _wide(columns: int, levels: int) -> dict[str, Any]:
    table, mean = friedman(10_000, 0, columns)
    if levels:
        rng = np.random.default_rng(0)
        level = rng.integers(levels, size=len(table))
        effect = rng.normal(size=levels)[level]
        table, mean = table.assign(site=level.astype(str), y=table["y"] + effect), mean + effect
    fit, seconds = processor_timed(dme.fit, "y ~ .", table, seed=1)
    return {
        "predictors": columns,
        "levels": levels,
        "fit s": seconds,
        "converged": fit.converged,
        "RMSE": np.sqrt(np.mean((fit.predict() - mean) ** 2)),
        "least squares' RMSE": np.sqrt(np.mean((fit.classical.fitted - mean) ** 2)),
    }


def wide_tables() -> None:
    show("Friedman's function, 10,000 rows", [alone(_wide, 200, 0), alone(_wide, 10, 500)])


def first_draw() -> None:
    command = [sys.executable, "-c", _FIRST_DRAW]
    seconds = [timed(subprocess.run, command, check=True)[1] for _ in range(4)][1:]
    print(f"\nA new process reads 16,113 rows and draws in {np.median(seconds):.2f} s.")


if __name__ == "__main__":
    run_parts(first_draw, wide_tables, long_tables)
