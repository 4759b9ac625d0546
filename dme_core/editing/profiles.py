"""A column's values, counted once for all that is shown or said about it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api import types

from dme_core.arrays import Array, Floats
from dme_core.terms.rows import days
from dme_core.terms.syntax import label


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    type: str  # number, category or date
    counts: pd.Series  # by distinct value, ascending; the reference level comes first
    missing: int

    @property
    def present(self) -> int:
        return int(self.counts.sum())

    @property
    def numbers(self) -> Floats:
        """The distinct values of a column that is no category. Dates are in days since 1970."""
        values = self.counts.index.to_series()
        return days(values) if self.type == "date" else values.to_numpy(float)

    def histogram(self, most: int) -> tuple[Floats, Array]:
        """The edges and counts of at most `most` bins. Each holds as many whole numbers."""
        finite = np.isfinite(self.numbers)
        values, counts = self.numbers[finite], self.counts.to_numpy()[finite]
        low, high = (values[0], values[-1]) if len(values) else (0.0, 0.0)
        if (values == np.round(values)).all() or low == high:
            width = np.ceil((high - low + 1) / most)
            edges = low - 0.5 + width * np.arange((high - low) // width + 2)
        else:
            edges = np.linspace(low, high, most + 1)
        return edges, np.histogram(values, edges, weights=counts)[0]


def profiles(table: pd.DataFrame, kept: Array | None = None) -> dict[str, Profile]:
    """By column, of the rows that are kept."""
    rows = slice(None) if kept is None or kept.all() else kept
    return {str(name): _profile(str(name), column.iloc[rows]) for name, column in table.items()}


def _profile(name: str, column: pd.Series) -> Profile:
    kind = "category"
    if types.is_datetime64_any_dtype(column):
        kind = "date"
    elif types.is_numeric_dtype(column) and not types.is_bool_dtype(column):
        kind = "number"
    elif column.dtype == object:
        column = column.map(label, na_action="ignore")
    counts = column.value_counts(sort=False).sort_index().astype(np.int64)
    counts = counts[counts > 0]
    if kind == "category" and counts.index.dtype != "str":
        counts.index = pd.Index([label(level) for level in counts.index.tolist()], dtype="str")
    return Profile(name, kind, counts, len(column) - int(counts.sum()))
