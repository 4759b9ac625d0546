"""Numbers as people write them."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dme_core.arrays import Array
from dme_core.tables.grid import raw_bytes

CURRENCIES = ("$", "€", "£", "¥", "₹")
_CURRENCY = f"[{''.join(CURRENCIES)}]"
_GAP = "[ \u00a0\u202f\u2009'’]"
_UNIT = r"(?:%|°?[A-Za-zµ]+(?:/[A-Za-z]+)?[²³]?)"
_EXPONENT = r"(?:[eE][-+]?\d+)?"


class Plain(NamedTuple):
    values: Array
    mark: str | None  # the decimal mark, if the column proves it
    two_ways: bool  # whether its points could all part thousands
    has_na: bool


def plain(cells: pa.ChunkedArray) -> Plain | None:
    """The fast way, for numbers as programs write them: no grouping, no unit, NA at most."""
    head = cells[:1000]
    if not cells.null_count and all(_only_digits(part) for part in raw_bytes(cells)):
        with suppress(pa.ArrowInvalid):
            return Plain(cells.cast(pa.int64()).to_numpy(), None, False, False)
    comma = _proves(head, ",")
    for blank_na in (False, True):
        with suppress(pa.ArrowInvalid):
            _cast(head, comma, blank_na)  # a failing cast is slow on many cells
            values = _cast(cells, comma, blank_na)
            if comma:
                return None if _has(cells, ".") else Plain(values, ",", False, blank_na)
            point = _proves(head, ".")
            two_ways = not point and _has(cells, ".")
            if two_ways and _proves(cells, "."):
                point, two_ways = True, False
            return Plain(values, "." if point else None, two_ways, blank_na)
    return None


def _only_digits(text: Array) -> bool:
    return bool(ord("0") <= text.min(initial=127) and text.max(initial=0) <= ord("9"))


def _cast(cells: pa.ChunkedArray, comma: bool, blank_na: bool) -> Array:
    if blank_na:
        cells = pc.if_else(pc.equal(cells, "NA"), None, cells)
    return (_pointed(cells) if comma else cells).cast(pa.float64()).to_numpy()


def _pointed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Commas to points in the raw bytes: several times faster than Arrow's replace_substring."""
    chunks = []
    for chunk, text in zip(cells.chunks, raw_bytes(cells), strict=True):
        pointed = text + (text == ord(",")) * np.int8(ord(".") - ord(","))
        buffers = [*chunk.buffers()[:-1], pa.py_buffer(pointed)]
        chunks.append(pa.Array.from_buffers(chunk.type, len(chunk), buffers, offset=chunk.offset))
    return pa.chunked_array(chunks, cells.type)


def _has(cells: pa.ChunkedArray, sign: str) -> bool:
    if not any((part == ord(sign)).any() for part in raw_bytes(cells)):
        return False
    return bool(pc.any(pc.match_substring(cells, sign)).as_py())


def _proves(cells: pa.ChunkedArray, mark: str) -> bool:
    """Whether the mark somewhere stands where no thousands separator could."""
    pattern = rf"[{mark}](\d?\d?|\d{{4,}}|\d*[eE].*)$|(^[-+]?0?|\d{{4}})[{mark}]"
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _pattern(decimal: str, group: str) -> str:
    # The second form is the Indian 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} ]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return rf"[-+]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+){_EXPONENT}"


def any_among(texts: pd.Series) -> bool:
    """A quick look that spares words, dates and identifiers the full parse."""
    return bool(texts.str.fullmatch(r"[^A-Za-z\d]*\d[^-/:]*(?:[eE]-\d+|/[A-Za-z]+.?|-)?").any())


def parse(texts: pd.Series) -> pd.DataFrame:
    """By spelling: its value if the decimal mark is "." and if it is ",", and its unit."""
    bare = texts.str.replace(_GAP, " ", regex=True).str.replace("[−–]", "-", regex=True)
    unit = pd.Series("", index=texts.index, dtype="str")
    marked = bare.str.contains(rf"{_CURRENCY}|\d ?{_UNIT}$")
    if marked.any():
        pattern = rf"^.*({_CURRENCY}).*$|^.*\d ?({_UNIT})$"
        unit[marked] = bare[marked].str.replace(pattern, r"\1\2", regex=True)
        bare = bare.str.replace(rf" *{_CURRENCY} *|(\d) ?{_UNIT}$", r"\1", regex=True)
    bare = bare.str.replace(r"^\((.*)\)$|^([^-]*)-$", r"-\1\2", regex=True)  # accountants' minus
    infinite = bare.str.lower().str.fullmatch(r"[-+]?inf(?:inity)?")
    values = pd.DataFrame({"unit": unit})
    for decimal, group in (".,", ",."):
        valid = infinite | bare.str.fullmatch(_pattern(decimal, group))
        plain = bare[valid].str.replace(f"[{group} ]", "", regex=True).str.replace(",", ".")
        values[decimal] = plain.astype("float64[pyarrow]").astype(float)
    return values


def proven_marks(values: pd.DataFrame) -> set[str]:
    """The decimal marks without which some spelling is no number."""
    return {
        mark for mark, other in (".,", ",.") if (values[mark].notna() & values[other].isna()).any()
    }


def narrowed(values: Array) -> Array:
    """Whole numbers as integers, so that 12 and 12.0 give the same table."""
    values = np.require(values, requirements="W")  # Arrow's own memory is read-only
    # The comparison is false, too, if some values are NaN.
    if (
        values.dtype.kind == "i"
        or not -(2**53) < values.min(initial=0) <= values.max(initial=0) < 2**53
    ):
        return values
    whole = values.astype(np.int64)
    return whole if np.array_equal(whole, values) else values
