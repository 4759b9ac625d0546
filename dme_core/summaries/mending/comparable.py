"""What a summary says in place of an anchor's coefficient, when it bends or interacts its variable.

The summary's effect of the variable is averaged over the other columns' rows, and the anchor's own
terms in that variable are fitted to the average. If nothing has changed, that is the coefficient.
"""

import numpy as np
import pandas as pd

from dme_core.arrays import Floats
from dme_core.errors import InputError
from dme_core.models.posterior import Posterior
from dme_core.models.projectors import LeastSquares
from dme_core.models.response import Response
from dme_core.summaries.projection import Projection
from dme_core.terms import Design
from dme_core.terms.design import CodedTerm
from dme_core.terms.rows import Rows, suggestion

# Each value of the variable meets every row if that takes no more than this; otherwise a sample.
_MOST_PAIRS, _MOST_CELLS = 300_000, 20_000_000


class Comparable:
    def __init__(self, posterior: Posterior, coefficient: str) -> None:
        data, design = posterior.data, posterior.data.design
        term = _term_of(design, coefficient)
        self._name, self._table, self._weights = coefficient, data.table, posterior.response.weights
        # Beside the anchor's x:g, the coefficient of x means something only together with g.
        self.columns = frozenset(term.term.columns)
        for _ in design.coded_terms:
            self.columns = self.columns.union(*(each.term.columns for each in self._own(design)))
        self._anchor = design
        codings = [coding for block in term.blocks for coding in block.codings]
        self._kind = "contrast" if all(coding.levels for coding in codings) else "slope"

        keys = [data.table[name].array for name in sorted(self.columns)]
        group = data.table.groupby(keys, sort=False, observed=True).ngroup().to_numpy()
        self._source = np.unique(group, return_index=True)[1]
        places = np.r_[tuple(design.slices[each.term.label] for each in self._own(design))]
        self._place = 1 + places.tolist().index(design.names.index(coefficient))
        nothing = np.zeros(len(self._source))
        self._matrix = np.column_stack([nothing + 1, data.matrix[np.ix_(self._source, places)]])
        self._response = Response(nothing, np.bincount(group, self._weights).astype(float), nothing)
        centred = self._matrix[:, 1:] - self._matrix[:, 1:].mean(axis=0)
        centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
        if not design.intercept and np.linalg.matrix_rank(centred) < len(places):
            raise InputError(
                f"Without an intercept, {coefficient!r} is a level and not an effect, so richer "
                "summaries have nothing like it. Give the model an intercept."
            )

    def draws(self, projection: Projection) -> tuple[Floats | None, str]:
        """The draws, or None where there is nothing comparable; and a note if one is due."""
        design, shown = projection.design, " and ".join(sorted(self.columns))
        coefficients = projection.coefficient_draws.reshape(-1, len(design.names))
        own = self._own(design)
        if self._name in design.names and _names(design, own) == _names(
            self._anchor, self._own(self._anchor)
        ):
            return coefficients[:, design.names.index(self._name)], ""
        if not self.columns <= {
            name for each in own if each.kept.any() for name in each.term.columns
        }:
            return None, f"This summary leaves out {shown.replace(' and ', ' or ')}."
        solver = LeastSquares(self._matrix, self._response, intercept=True)
        total = np.zeros(len(coefficients))
        for coded in own:
            if coded.kept.any():
                try:
                    shares = solver(self._averaged(coded)).coefficients[:, self._place]
                except InputError:
                    return None, f"{coded.term.label} is undefined for some values of {shown}."
                total += coefficients[:, design.slices[coded.term.label]] @ shares
        note = f"Average {self._kind}: this summary bends or interacts {shown}."
        if any(len(each.term.factors) > 1 and not each.kept.all() for each in own):
            note += " Some combinations never occur, so part of it is extrapolated."
        return total, note

    def _own(self, design: Design) -> list[CodedTerm]:
        return [each for each in design.coded_terms if self.columns & set(each.term.columns)]

    def _averaged(self, coded: CodedTerm) -> Floats:
        """By (column of the term, value of the variable): the mean over the other columns' rows."""
        values, rows = len(self._source), len(self._table)
        each = 1
        if not self.columns.issuperset(coded.term.columns):
            pairs = min(_MOST_PAIRS, _MOST_CELLS // len(coded.kept))
            each = int(np.clip(pairs // values, 1, rows))
        rng = np.random.default_rng(0)
        # Every row is used about equally often.
        others = (rng.permutation(rows)[np.arange(values * each) % rows]).reshape(values, each)
        if 1 < each < rows:
            others = rng.permuted(others, axis=0)
        own = np.repeat(self._source, each)
        crossed = pd.DataFrame(
            {
                name: self._table[name].array.take(own if name in self.columns else others.ravel())
                for name in coded.term.columns
            }
        )
        columns = np.empty((coded.kept.sum(), len(crossed)))
        coded.fill(columns, Rows(crossed))
        weights = self._weights[others]
        return np.vecdot(columns.reshape(-1, values, each), weights) / weights.sum(axis=1)


def _term_of(design: Design, coefficient: str) -> CodedTerm:
    for coded in design.coded_terms:
        if coefficient in design.names[design.slices[coded.term.label]]:
            return coded
    if coefficient == "Intercept" and design.intercept:
        raise InputError("The intercept cannot be tracked: every added term changes its meaning.")
    hint = suggestion(str(coefficient), design.names)
    raise InputError(f"The model has no coefficient {coefficient!r}.{hint}")


def _names(design: Design, terms: list[CodedTerm]) -> set[str]:
    return {name for each in terms for name in design.names[design.slices[each.term.label]]}
