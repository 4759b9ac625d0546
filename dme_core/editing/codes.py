"""Numbers that probably stand for a missing value: spelt like a code, and apart from the rest."""

import re
from itertools import takewhile

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.terms.syntax import label

_LOW = re.compile(r"-(?:[1-9]|9+[6-9]|7+|8+|9+\.9+)")
_HIGH = re.compile(r"[789]|9+[6-9]|7+|8+|9{2,}\.9+")
_NEIGHBOURS = 10
_REPEATED = 3  # rows: one odd value may be a real outlier


def likely_codes(values: Floats, counts: Array) -> list[float]:
    """Of a column's distinct values, in ascending order, with the rows that hold each."""
    finite = np.isfinite(values)
    values, counts = values[finite], counts[finite]
    # Codes at one end would stretch the range by which those at the other are judged.
    high = _at_start(values[::-1], counts[::-1], _HIGH)
    low = _at_start(values[: len(values) - high], counts[: len(values) - high], _LOW)
    high = _at_start(values[low:][::-1], counts[low:][::-1], _HIGH)
    return [*values[:low].tolist(), *values[len(values) - high :].tolist()]


def _at_start(values: Floats, counts: Array, spelling: re.Pattern[str]) -> int:
    """How many of the first values are codes. At least two other values must be left."""
    spelt = len(list(takewhile(lambda value: spelling.fullmatch(label(value)), values[:-2])))
    return next((size for size in range(spelt, 0, -1) if _apart(values, counts, size)), 0)


def _apart(values: Floats, counts: Array, size: int) -> bool:
    codes, rest, rows = values[:size], values[size:], counts[:size].sum()
    gap, spread = abs(rest[0] - codes[-1]), abs(rest[-1] - rest[0])
    spacing = np.median(np.abs(np.diff(rest[:_NEIGHBOURS])))
    if codes[-1] < 0 <= rest[0]:  # the only negative values of an amount
        runs_on = size > 1 and codes[0] == -size  # -3, -2, -1, 0: a scale that starts below zero
        long_scale = len(rest) > 5 * _NEIGHBOURS and rows >= _REPEATED and not runs_on
        return bool(gap > 1.5 * spacing or long_scale)
    if abs(codes[0]) < 9 or gap <= 2 * spacing:
        return False
    spike = gap > 5 * spacing and rows > 2 * np.median(counts[size : size + _NEIGHBOURS])
    return bool(gap > 2 * spread or (rows >= _REPEATED and (gap > spread / 2 or spike)))
