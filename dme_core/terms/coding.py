"""How one variable becomes columns, and how a block multiplies several variables' columns."""

from dataclasses import dataclass, field, replace
from itertools import product
from math import prod

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.errors import InputError
from dme_core.terms import curves
from dme_core.terms.curves import Pieces
from dme_core.terms.expressions import constants, evaluate, numbers, settle
from dme_core.terms.functions import CURVES, FACTORS, arguments
from dme_core.terms.limits import MAX_BASIS_SIZE, MAX_CURVE_RANGE, MAX_DEGREE
from dme_core.terms.rows import Factor, Rows, check_cells, check_levels, varies
from dme_core.terms.syntax import Node, columns_in, is_call, read, write


def _nothing() -> Floats:
    return np.empty(0)


@dataclass(frozen=True, eq=False)
class Coding:
    """One variable: a number, a factor (if it has `levels`) or a curve (if it has `breaks`)."""

    label: str
    expression: str
    levels: tuple[str, ...] = ()
    contrast: bool = False
    breaks: Floats = field(default_factory=_nothing)
    coefficients: Floats = field(default_factory=_nothing)

    @property
    def width(self) -> int:
        if self.levels:
            return len(self.levels) - self.contrast
        return self.coefficients.shape[-1] if self.breaks.size else 1

    def names(self, quoted: bool) -> list[str]:
        node = read(self.label)
        shown = node.value if node.kind == "name" and not quoted else self.label
        if self.levels:
            return [f"{shown}[{level}]" for level in self.levels[self.contrast :]]
        if self.breaks.size:
            return [f"{shown}[{number + 1}]" for number in range(self.width)]
        return [shown]

    def columns(self, rows: Rows) -> Array:
        """An array by (column, row)."""
        node = read(self.expression)
        if self.levels:
            codes = rows.codes(evaluate(node, rows), self.levels, _subject(node))
            return np.equal.outer(np.arange(self.contrast, len(self.levels)), codes)
        x = numbers(node, rows)
        return Pieces(self.breaks, self.coefficients).at(x).T if self.breaks.size else x[None]


@dataclass(frozen=True, eq=False)
class Block:
    """Every product of one column from each coding, the first varying fastest as in R.

    Only a smooth's block has `roughness`, the diagonal of its penalty, or `centres` to subtract.
    """

    codings: tuple[Coding, ...]
    roughness: Floats = field(default_factory=_nothing)
    centres: Floats = field(default_factory=_nothing)

    @property
    def width(self) -> int:
        return prod(coding.width for coding in self.codings)

    def names(self, quoted: bool) -> list[str]:
        parts = [coding.names(quoted) for coding in reversed(self.codings)]
        return [":".join(reversed(choice)) for choice in product(*parts)]

    def variation(self, rows: Rows) -> float:
        """Roughly, the share of an interaction's spread that is not due to its numbers' means."""
        share = 1.0
        for coding in self.codings if len(self.codings) > 1 else ():
            if not coding.levels and not coding.breaks.size:
                (x,) = coding.columns(rows)
                share *= x.std() / (np.hypot(x.mean(), x.std()) or 1.0)
        return share

    def fill(self, out: Floats, rows: Rows) -> None:
        """Write the block into `out`, by (column, row), without a second array of its size."""
        if not self.width:
            # A factor of one level has no column, but a new row must still be of that level.
            for coding in self.codings:
                if not coding.width:
                    coding.columns(rows)
            return
        parts = [coding.columns(rows) for coding in self.codings]
        done = len(parts[0])
        out[:done] = parts[0]
        with np.errstate(all="ignore"):
            for part in parts[1:]:
                for place in reversed(range(len(part))):
                    np.multiply(out[:done], part[place], out=out[place * done : (place + 1) * done])
                done *= len(part)
        if self.centres.size:
            out -= self.centres[:, None]


def learn_coding(text: str, rows: Rows) -> Coding:
    """The coding of one variable, with a column for every level if it is a factor."""
    node = settle(read(text), rows)
    if is_call(node, *CURVES):
        x = arguments(node)["x"]
        return curve_coding(text, x, _learn_curve(node, curve_values(node, x, rows)))
    values = evaluate(node, rows)
    # New rows are matched by their levels' text, and need not hold the reference level.
    while is_call(node, *FACTORS):
        node = arguments(node)["x"]
    coding = Coding(text, write(node))
    if isinstance(values, Factor):
        check_levels(values, _subject(node))
        return replace(coding, levels=values.levels)
    return replace(coding, levels=("False", "True")) if values.dtype == bool else coding


def curve_values(call: Node, variable: Node, rows: Rows) -> Floats:
    """The numbers along which a curve is to be learned."""
    try:
        x = numbers(variable, rows)
    except InputError as error:
        raise InputError(f"{write(call)}: {error}") from None
    if varies(x) and not 1 / MAX_CURVE_RANGE <= np.ptp(x) <= MAX_CURVE_RANGE:
        raise InputError(f"{write(call)}: the values span {np.ptp(x):g}. Change their units.")
    return x


def curve_coding(text: str, x: Node, pieces: Pieces) -> Coding:
    return Coding(text, write(x), breaks=pieces.breaks, coefficients=pieces.coefficients)


def whole_numbers(call: Node, name: str, default: int, low: int, high: int) -> list[int]:
    """The value of a call's argument, or its values if it is written as c(...)."""
    given = arguments(call)
    values = constants(given[name]) if name in given else [float(default)]
    if not all(isinstance(n, float) and n.is_integer() and low <= n <= high for n in values):
        raise InputError(f"In {write(call)}, {name} must be a whole number from {low} to {high}.")
    return [int(value) for value in values]


def _whole_number(call: Node, name: str, default: int, low: int, high: int) -> int:
    first, *others = whole_numbers(call, name, default, low, high)
    if others:
        raise InputError(f"In {write(call)}, {name} must be one number.")
    return first


def _subject(node: Node) -> str:
    columns = columns_in(node)
    return columns[0] if len(columns) == 1 else write(node)


def _learn_curve(call: Node, x: Floats) -> Pieces:
    given = arguments(call)
    if call.value == "poly":
        degree = _whole_number(call, "degree", 1, 1, MAX_DEGREE)
        raw = constants(given["raw"]) if "raw" in given else [False]
        if raw not in ([True], [False]):
            raise InputError(f"In {write(call)}, raw must be TRUE or FALSE.")
        if not raw[0] and len(np.unique(x)) <= degree:
            raise InputError(f"{write(call)} needs more than {degree} different values.")
        check_cells(len(x), degree, write(call))
        return curves.polynomial(x, degree, raw[0])
    if not varies(x):
        raise InputError(f"{write(call)} needs more than one different value.")
    if call.value == "ns":
        return curves.natural_spline(_knots(call, x, 1))
    degree = _whole_number(call, "degree", 3, 1, MAX_DEGREE)
    return curves.b_spline(_knots(call, x, degree), degree)


def _knots(call: Node, x: Floats, least: int) -> Floats:
    """The ends of x and the knots between them, of which df=`least` gives none."""
    given, low, high = arguments(call), x.min(), x.max()
    if "knots" not in given:
        count = _whole_number(call, "df", least, least, MAX_BASIS_SIZE) - least
        return np.unique(np.quantile(x, np.linspace(0, 1, count + 2)))
    inner = constants(given["knots"])
    if len(inner) > MAX_BASIS_SIZE or not all(
        isinstance(knot, float) and low < knot < high for knot in inner
    ):
        raise InputError(
            f"{write(call)} takes up to {MAX_BASIS_SIZE} knots, all between {low:g} and {high:g}."
        )
    return np.sort([low, *inner, high])
