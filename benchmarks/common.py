"""What the benchmarks share: real tables, cores, clocks and printing."""

import multiprocessing
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from threadpoolctl import threadpool_limits

import dme_core as dme
from dme_core.api import ConvergenceWarning

Result = TypeVar("Result")

# The benchmarks count unconverged fits themselves.
warnings.simplefilter("ignore", ConvergenceWarning)


def reference_table(name: str) -> pd.DataFrame:
    folder = os.environ.get("DME_REFERENCE_DATA")
    if not folder:
        sys.exit("Skipped: DME_REFERENCE_DATA does not name the folder of reference tables.")
    return dme.read_table(Path(folder) / name)


@contextmanager
def one_core() -> Iterator[None]:
    """Pin this thread, and the threads and programs that it starts, to one core (Linux)."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, cores)


def timed(work: Callable[..., Result], *arguments: Any, **options: Any) -> tuple[Result, float]:
    started = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - started


def processor_timed(
    work: Callable[..., Result], *arguments: Any, **options: Any
) -> tuple[Result, float]:
    """Summed over threads."""
    started = time.process_time()
    return work(*arguments, **options), time.process_time() - started


def in_parallel(work: Callable[..., Mapping[str, Any]], jobs: Iterable[tuple]) -> pd.DataFrame:
    """A row for each job's arguments, on one process a core, or DME_PROCESSES of them."""
    processes = int(os.environ.get("DME_PROCESSES", 0)) or None
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(processes, context, threadpool_limits, (1,)) as pool:
        return pd.DataFrame(pool.map(work, *zip(*jobs, strict=True)))


def show(title: str, rows: pd.DataFrame | list[dict[str, Any]]) -> None:
    table = pd.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format)
    print(f"\n{title}\n{table}", flush=True)


def run_parts(*parts: Callable[[], None]) -> None:
    """Run the parts named on the command line, or all of them."""
    named = {part.__name__: part for part in parts}
    if not set(sys.argv[1:]) <= set(named):
        sys.exit(f"The parts are: {', '.join(named)}.")
    for name in sys.argv[1:] or named:
        named[name]()
