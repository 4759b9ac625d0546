"""The default stress test on all of MEPS, beside the default fit of the same model."""

from collections.abc import Callable
from typing import Any

import dme_core as dme
from benchmarks.common import one_core, processor_timed, reference_table, show


def _seconds(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    return processor_timed(work, *arguments, seed=1)


def main() -> None:
    table, formula = reference_table("meps2011.csv").iloc[:, :11], "health ~ ."
    # Compiled code is loaded before the clock starts.
    dme.robust.stress_test(dme.fit("health ~ age", table.head(200), warmup=4, draws=4), draws=4)
    with one_core():
        fit, fitting = _seconds(dme.fit, formula, table)
        test, testing = _seconds(dme.robust.stress_test, fit)
    row = {"fit": fitting, "stress test": testing, "ratio": testing / fitting}
    show(f"Seconds of one core, for {len(table):,} rows", [row])
    print(f"Results: {', '.join(test.findings)}. Left out: {dict(test.missing) or 'none'}.")


if __name__ == "__main__":
    main()
