"""The design matrix of a formula: learned on some rows, then built for any."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
import pandas as pd

from dme_core.arrays import Array, Floats
from dme_core.errors import InputError
from dme_core.terms.aliasing import independent_columns
from dme_core.terms.coding import Block, learn_coding
from dme_core.terms.expressions import check_finite, numbers, settle
from dme_core.terms.formula import Formula, Term, columns_of
from dme_core.terms.limits import MAX_DESIGN_COLUMNS
from dme_core.terms.rows import Factor, Rows, check_cells
from dme_core.terms.smooths import learn_smooths
from dme_core.terms.syntax import read, write


@dataclass(frozen=True, eq=False)
class CodedTerm:
    """A term's blocks, and which of their columns are `kept` once the aliased ones are out."""

    term: Term
    blocks: tuple[Block, ...]
    kept: Array

    def fill(self, out: Floats, rows: Rows) -> None:
        """Write the kept columns into `out`, by (column, row)."""
        every = out if self.kept.all() else np.empty((len(self.kept), len(rows)))
        start = 0
        for block in self.blocks:
            block.fill(every[start : start + block.width], rows)
            start += block.width
        if every is not out:
            np.compress(self.kept, every, axis=0, out=out)
        if any(len(block.codings) > 1 or block.codings[0].breaks.size for block in self.blocks):
            check_finite(out.T, self.term.label, self.term.columns, rows)

    def names(self, quoted: bool) -> list[str]:
        """The names of all columns, kept or not."""
        if self.term.smooth:
            return [f"{self.term.label}[{number + 1}]" for number in range(len(self.kept))]
        return [name for block in self.blocks for name in block.names(quoted)]


@dataclass(frozen=True, eq=False)
class Design:
    """What it takes to code any rows as the learning rows were coded."""

    formula: Formula
    names: tuple[str, ...]
    aliased: tuple[str, ...]
    coded_terms: tuple[CodedTerm, ...]
    roughness: Floats
    offsets: tuple[str, ...]
    numeric_columns: tuple[str, ...]

    @classmethod
    def learn(cls, formula: Formula, table: pd.DataFrame) -> "Design":
        """Learn levels, knots, centres and aliased columns from the table's complete rows."""
        rows = Rows(table)
        return learn_design(formula, rows.where(rows.complete(formula.columns)))[0]

    @property
    def intercept(self) -> bool:
        return self.formula.intercept

    @property
    def slices(self) -> dict[str, slice]:
        """Each term's columns, by its label. A wholly aliased term has an empty slice."""
        labels = [coded.term.label for coded in self.coded_terms]
        return dict(zip(labels, _slices(self.coded_terms, self.intercept), strict=True))

    @property
    def penalty(self) -> Floats:
        """The smooths' roughness penalty. Each one's trace is that of its curved X'X / rows."""
        return np.diag(self.roughness)

    def matrix(self, table: pd.DataFrame) -> Floats:
        """The design for any rows, in column-major order. A row with a missing value is NaN."""
        rows, complete = self._complete_rows(table, self.formula.term_columns)
        width = self.intercept + sum(len(coded.kept) for coded in self.coded_terms)
        check_cells(len(complete), width, "The design")
        return _spread(_build(self.coded_terms, self.intercept, rows), complete)

    def offset(self, table: pd.DataFrame) -> Floats | None:
        """The sum of the offset() terms, NaN where a value is missing, or None without any."""
        if not self.offsets:
            return None
        rows, complete = self._complete_rows(table, columns_of(self.offsets))
        total = np.sum([numbers(read(text), rows) for text in self.offsets], axis=0)
        return _spread(total, complete)

    def _complete_rows(self, table: pd.DataFrame, columns: tuple[str, ...]) -> tuple[Rows, Array]:
        rows = Rows(table)
        for name in columns:
            if name in self.numeric_columns:
                rows.numbers(name)
        complete = rows.complete(columns)
        return rows.where(complete), complete


def learn_design(formula: Formula, rows: Rows) -> tuple[Design, Floats]:
    """A design and its matrix, from rows with nothing missing."""
    if not len(rows):
        raise InputError("No row has a value in every column of the formula.")
    terms = _code_terms(formula, rows)
    matrix = _build(terms, formula.intercept, rows)
    places = _slices(terms, formula.intercept)
    terms = tuple(_centred(coded, matrix[:, at]) for coded, at in zip(terms, places, strict=True))

    smooth, variation = np.zeros(matrix.shape[1], dtype=bool), np.ones(matrix.shape[1])
    for coded, at in zip(terms, places, strict=True):
        smooth[at], variation[at] = coded.term.smooth, coded.blocks[-1].variation(rows)
    # Smooths give way to the other terms, so that x + s(x) keeps the coefficient of x.
    keep = independent_columns(matrix, np.argsort(smooth, kind="stable"), variation)
    terms = tuple(replace(coded, kept=keep[at]) for coded, at in zip(terms, places, strict=True))
    for target, source in enumerate(np.flatnonzero(keep)):
        if target != source:
            matrix[:, target] = matrix[:, source]
    matrix = matrix[:, : keep.sum()]

    roughness = np.zeros(matrix.shape[1])
    for coded, at in zip(terms, _slices(terms, formula.intercept), strict=True):
        if coded.term.smooth:
            roughness[at] = _scaled_roughness(coded, matrix[:, at])
    names, aliased = _names(terms, formula.intercept)
    offsets = tuple(write(settle(read(text), rows)) for text in formula.offsets)
    numeric = tuple(name for name in formula.columns if not isinstance(rows[name], Factor))
    return Design(formula, names, aliased, terms, roughness, offsets, numeric), matrix


def _code_terms(formula: Formula, rows: Rows) -> tuple[CodedTerm, ...]:
    """Every term with all its columns. Stops as soon as there are too many."""
    smooths = learn_smooths([term.label for term in formula.terms if term.smooth], rows)
    blocks = _parametric_blocks(formula, rows)
    widths = {label: block.width for label, (block,) in blocks.items()}
    _check_size(widths, formula.intercept, len(rows))
    for label, parts in smooths:
        blocks[label], widths[label] = parts, sum(block.width for block in parts)
        _check_size(widths, formula.intercept, len(rows))
    return tuple(
        CodedTerm(term, blocks[term.label], np.ones(widths[term.label], dtype=bool))
        for term in formula.terms
    )


def _parametric_blocks(formula: Formula, rows: Rows) -> dict[str, tuple[Block, ...]]:
    """R's rule: a factor loses its first level if an earlier term holds the rest of its term."""
    terms = [term for term in formula.terms if not term.smooth]
    texts = dict.fromkeys(text for term in terms for text in term.factors)
    codings = {text: learn_coding(text, rows) for text in texts}
    has_constant = formula.intercept
    earlier: list[set[str]] = [set()]
    blocks: dict[str, tuple[Block, ...]] = {}
    for term in terms:
        parts = []
        for text in term.factors:
            coding = codings[text]
            if coding.levels:
                rest = set(term.factors) - {text}
                contrast = has_constant and any(rest <= other for other in earlier)
                coding, has_constant = replace(coding, contrast=contrast), True
            parts.append(coding)
        earlier.append(set(term.factors))
        blocks[term.label] = (Block(tuple(parts)),)
    return blocks


def _check_size(widths: dict[str, int], intercept: bool, rows: int) -> None:
    total = intercept + sum(widths.values())
    if total > min(rows, MAX_DESIGN_COLUMNS):
        widest = max(widths, key=widths.__getitem__)
        bound = f"there are only {rows:,} complete rows"
        if total <= rows:
            bound = f"the limit is {MAX_DESIGN_COLUMNS:,}"
        # A product of many factors can have more digits than are worth printing.
        total, most = min(total, 10**12), min(widths[widest], 10**12)
        advice = f" {widest} alone has {most:,}." if most > 1 else ""
        raise InputError(f"The formula has at least {total:,} coefficients, but {bound}.{advice}")
    check_cells(rows, total, "The design")


def _slices(terms: tuple[CodedTerm, ...], intercept: bool) -> list[slice]:
    edges = list(accumulate((int(coded.kept.sum()) for coded in terms), initial=int(intercept)))
    return list(map(slice, edges, edges[1:]))


def _build(terms: tuple[CodedTerm, ...], intercept: bool, rows: Rows) -> Floats:
    places = _slices(terms, intercept)
    out = np.empty((places[-1].stop if places else int(intercept), len(rows)))
    out[: int(intercept)] = 1
    for coded, at in zip(terms, places, strict=True):
        coded.fill(out[at], rows)
    return out.T


def _spread(values: Floats, complete: Array) -> Floats:
    if complete.all():
        return values
    spread = np.full((len(complete), *values.shape[1:]), np.nan, order="F")
    spread[complete] = values
    return spread


def _centred(coded: CodedTerm, columns: Floats) -> CodedTerm:
    """Centre, in place, a tensor product: it is not centred by its margins being so."""
    last = coded.blocks[-1]
    curves = [coding for coding in last.codings if coding.label == coded.term.label]
    if not coded.term.smooth or len(curves) < 2:
        return coded
    centres = columns[:, -last.width :].mean(axis=0)
    columns[:, -last.width :] -= centres
    return replace(coded, blocks=(*coded.blocks[:-1], replace(last, centres=centres)))


def _scaled_roughness(coded: CodedTerm, columns: Floats) -> Floats:
    roughness = np.concatenate([block.roughness for block in coded.blocks])[coded.kept]
    if roughness.any():
        mean_squares = np.einsum("ij,ij->j", columns, columns) / len(columns)
        roughness *= mean_squares[roughness > 0].sum() / roughness.sum()
    return roughness


def _names(
    terms: tuple[CodedTerm, ...], intercept: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The kept and the aliased columns' names, in back-ticks only where two would clash."""
    plain = [coded.names(quoted=False) for coded in terms]
    uses = Counter(["Intercept", *(name for names in plain for name in names)])
    kept, aliased = ["Intercept"] if intercept else [], []
    for coded, names in zip(terms, plain, strict=True):
        if any(uses[name] > 1 for name in names):
            names = coded.names(quoted=True)
        kept += [name for name, keep in zip(names, coded.kept, strict=True) if keep]
        # A smooth that merely overlaps other terms has lost nothing that the user asked for.
        if names and not coded.term.smooth:
            aliased += [name for name, keep in zip(names, coded.kept, strict=True) if not keep]
        elif not coded.kept.any():
            aliased.append(coded.term.label)
    return tuple(kept), tuple(aliased)
