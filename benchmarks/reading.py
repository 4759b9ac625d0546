"""Times the reader against pandas on 100 MB of CSV: `python benchmarks/reading.py`."""

import io
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dme_core.samples import SAMPLES
from dme_core.tables import read_table

SIZE = 100_000_000
REPEATS = 9


def csv_of(table: pd.DataFrame, **dialect: Any) -> bytes:
    header, rows = table.to_csv(index=False, na_rep="NA", **dialect).encode().split(b"\n", 1)
    return header + b"\n" + rows * round(SIZE / len(rows))


def seconds(*readers: Callable[[], pd.DataFrame]) -> list[float]:
    """Each reader's least processor time, over all threads. They take turns, to share the noise."""
    times = np.empty((REPEATS, len(readers)))
    for repeat, k in np.ndindex(times.shape):
        start = time.process_time()
        readers[k]()
        times[repeat, k] = time.process_time() - start
    return list(times.min(axis=0))


def pandas_table(data: bytes, **dialect: Any) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(data), **dialect)


def main() -> None:
    survey = SAMPLES["simulated_meps"].load()
    random = np.random.default_rng(1)
    measures = pd.DataFrame(random.normal(size=(550_000, 20)).round(6)).add_prefix("x")
    european = {"sep": ";", "decimal": ","}
    print("| Table | MB | pandas (s) | DME (s) | Ratio |\n|---|---|---|---|---|")
    for name, table, dialect in (
        ("Survey: 5 number and 6 text columns", survey, {}),
        ("The same, with semicolons and decimal commas", survey, european),
        ("20 columns of decimals", measures, {}),
        ("The same, with semicolons and decimal commas", measures, european),
        ("20 columns of decimals, a twentieth NA", measures.mask(measures > 1.645), {}),
    ):
        data = csv_of(table, **dialect)
        peer, product = partial(pandas_table, data, **dialect), partial(read_table, data)
        assert product().equals(peer()), "the two readers disagree"
        theirs, ours = seconds(peer, product)
        print(
            f"| {name} | {len(data) / 1e6:.0f} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.1f} |"
        )


if __name__ == "__main__":
    main()
