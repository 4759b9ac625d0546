"""Rough gains, by least squares on a sample of the rows, to say which terms deserve a real look."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dme_core.arrays import Floats
from dme_core.errors import InputError
from dme_core.models.posterior import Posterior
from dme_core.summaries.mending import candidates
from dme_core.summaries.mending.candidates import Candidate, Variable
from dme_core.summaries.mending.edits import Summary
from dme_core.summaries.residual_tree import MIN_SHARE
from dme_core.summaries.rules import Range
from dme_core.summaries.splits import Splitter
from dme_core.summaries.summary_terms import summary_formula
from dme_core.terms.design import learn_design
from dme_core.terms.rows import Rows

_SAMPLED_ROWS = 8_000
_PAIRS_TRIED = 10
# The quick look at a variable takes this many powers of a number's rank, or commonest levels.
_POWERS, _LEVELS = 3, 12
_BINS = 16
_MOST_SKETCH_COLUMNS = 1_200
# A term is passed over for a smaller one that makes this much of the same change: one in the same
# columns, or one in fewer. What the larger term has of its own is suggested after that is added.
_NEARLY_ALL, _MOST = 0.85, 0.5


class Scored(NamedTuple):
    candidate: Candidate
    gain: float  # as a share of the fit's variation
    width: int  # the coefficients that it adds
    change: Floats  # in the summary, by sampled row

    @property
    def size(self) -> tuple[int, int, bool]:
        """Other things equal, a product or a line is plainer than a condition."""
        return self.width, len(self.candidate.columns), self.candidate.kind == candidates.SUBGROUP

    def swallows(self, small: "Scored") -> bool:
        mine, its = self.candidate.columns, small.candidate.columns
        if not its <= mine or small.size >= self.size:
            return False
        share = _NEARLY_ALL if its == mine else _MOST
        # A step is a crude stand-in for a curve or a product, and has to match it outright.
        is_step = small.candidate.kind == candidates.SUBGROUP
        shared = (self.change @ small.change) ** 2 / (small.change @ small.change)
        matches = small.gain >= (1 if is_step else share) * self.gain
        return bool(matches and shared >= share * self.gain)


class Screen:
    """What the summary leaves of the posterior mean. Rows are scaled by their root weights."""

    def __init__(self, posterior: Posterior, summary: Summary, matrix: Floats) -> None:
        data = self._data = posterior.data
        keep = np.random.default_rng(0).permutation(len(matrix)) < _SAMPLED_ROWS
        whole = Rows(data.table)
        self.variables = candidates.variables_of(summary, whole)
        self._rows = whole.where(keep)
        self._codes = data.predictors.encode(data.table[keep])
        weights = posterior.informed_response.weights[keep]
        self._shares = weights / weights.sum()
        self._root = np.sqrt(self._shares)
        self._basis = self._root[:, None]
        self._basis = np.column_stack([self._root, self._new_directions(matrix[keep])])
        mean = posterior.central_predictor[keep]
        target = self._root * (mean - self._shares @ mean)
        target /= np.linalg.norm(target) or 1
        self._residual = target - self._basis @ (target @ self._basis)

    def ranked(self, options: Iterable[Candidate]) -> list[Scored]:
        """Best first, without those that a smaller term nearly matches."""
        unique = {option.term: option for option in options}.values()
        scored = [each for each in map(self._score, unique) if each and each.gain > 0]
        kept = [big for big in scored if not any(big.swallows(small) for small in scored)]
        return sorted(kept, key=lambda each: -each.gain)

    def promising(self) -> list[Variable]:
        """Every variable, those first along which most is left."""
        gains = []
        for variable, sketch, values in zip(
            self.variables, self._sketches, self._codes.T, strict=True
        ):
            if not variable.is_factor:
                values = np.searchsorted(np.quantile(values, np.arange(1, _BINS) / _BINS), values)
            bins = np.unique(values, return_inverse=True)[1]
            totals = np.bincount(bins, self._root * self._residual)
            binned = np.sum(totals**2 / np.bincount(bins, self._shares))
            smooth = np.sum((self._residual @ self._new_directions(sketch)) ** 2)
            gains.append(max(binned - self._by_chance(len(totals)), smooth))
        return [self.variables[place] for place in np.argsort(gains, kind="stable")[::-1]]

    def interactions(self, without: frozenset[str] = frozenset()) -> Iterator[Candidate]:
        """For the pairs whose products, all taken at once, are most like the residual."""
        places = [i for i, variable in enumerate(self.variables) if variable.name not in without]
        if len(places) < 2:
            return
        each = max(1, _MOST_SKETCH_COLUMNS // len(places))
        parts = [self._sketches[place][:, :each] for place in places]
        sketch = np.column_stack(parts).astype(np.float32)
        pull = (self._root * self._residual).astype(np.float32)
        squares = sketch**2 * self._root.astype(np.float32)[:, None]
        gains = ((sketch.T * pull) @ sketch) ** 2 / (squares.T @ squares + 1e-6)
        owner = np.repeat(places, [part.shape[1] for part in parts])
        by_pair = np.zeros((len(self.variables),) * 2)
        np.add.at(by_pair, (owner[:, None], owner), gains - self._by_chance(1))
        pairs = [(i, j) for i in places for j in places if i < j]
        for first, second in sorted(pairs, key=lambda pair: -by_pair[pair])[:_PAIRS_TRIED]:
            yield from candidates.together(self.variables[first], self.variables[second])

    def threshold(self, variable: Variable) -> Iterator[Candidate]:
        count = len(self._root)
        values = self._codes[:, [self.variables.index(variable)]]
        splitter = Splitter(values, [False], self._shares, math.ceil(MIN_SHARE * count))
        if split := splitter.best(np.arange(count), self._residual / self._root, [0]):
            above = Range(variable.name, self._rows.holds(variable.name, "date"), split.threshold)
            yield candidates.subgroup(above.expression, above.text, (variable.name,))

    @cached_property
    def _sketches(self) -> list[Floats]:
        """For each variable, a few uncorrelated functions of it with variance one."""
        sketches = []
        for variable, values in zip(self.variables, self._codes.T, strict=True):
            _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
            if variable.is_factor:
                common = np.argsort(-counts, kind="stable")[: min(_LEVELS, len(counts) - 1)]
                columns = (places[:, None] == common).astype(float)
            else:
                ranks = ((np.cumsum(counts) - counts / 2) / len(values) - 0.5)[places]
                powers = np.vander(ranks, _POWERS + 1, increasing=True)[:, 1:]
                columns = np.column_stack([values, powers])[:, : len(counts) - 1]
            centred = (columns - self._shares @ columns) * self._root[:, None]
            sketches.append(np.linalg.qr(centred)[0] / self._root[:, None])
        return sketches

    def _score(self, candidate: Candidate) -> Scored | None:
        try:
            columns = learn_design(summary_formula(self._data, candidate.term), self._rows)[1]
        except InputError:  # too wide for the table, say
            return None
        directions = self._new_directions(columns)
        scores = self._residual @ directions
        gain = scores @ scores - self._by_chance(len(scores))
        return Scored(candidate, gain, len(scores), directions @ scores)

    def _by_chance(self, width: int) -> float:
        """What so many columns gain even if they have nothing to do with the residual."""
        rows, used = self._basis.shape
        return width * float(self._residual @ self._residual) / max(rows - used, 1)

    def _new_directions(self, columns: Floats) -> Floats:
        """An orthonormal basis of what the columns add to the summary."""
        sizes = np.sqrt(self._shares @ columns**2)
        left = (columns - self._shares @ columns) * self._root[:, None]
        spreads = np.linalg.norm(left, axis=0)
        left -= self._basis @ (self._basis.T @ left)
        lengths = np.linalg.norm(left, axis=0)
        real = lengths > 1e-7 * spreads + 1e-13 * sizes
        left = left[:, real] / lengths[real]
        variances, turn = np.linalg.eigh(left.T @ left)
        distinct = variances > 1e-10
        return left @ (turn[:, distinct] / np.sqrt(variances[distinct]))
