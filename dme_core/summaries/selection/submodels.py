"""Project the targets on the first terms of an order, for each number of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.posterior import Posterior
from dme_core.models.projectors import LeastSquares, Projected
from dme_core.summaries.selection.candidates import Candidates
from dme_core.summaries.selection.targets import Targets
from dme_core.terms.aliasing import independent_columns


@dataclass(frozen=True, eq=False)
class Submodel:
    columns: Array  # of the candidates' matrix
    coefficients: Floats  # (groups, 1 + columns), the intercept first
    variances: Floats  # a Gaussian projection's own σ², which takes up what its mean misses
    power: float
    kl: float  # in nats, for a row or for a binary trial

    def predictors(self, matrix: Floats) -> Floats:
        """By (group, row), for any rows of the candidates' matrix."""
        return self.coefficients[:, :1] + self.coefficients[:, 1:] @ matrix[:, self.columns].T


@dataclass(frozen=True, eq=False)
class Problem:
    """`candidates.matrix` has the rows of `posterior`."""

    posterior: Posterior
    candidates: Candidates
    targets: Targets

    def submodels(self, order: Sequence[int], sizes: Sequence[int]) -> Iterator[Submodel]:
        """The projection on the first `size` terms of `order`, for each of `sizes`."""
        columns = self.candidates.columns_of(order)
        matrix = np.insert(self.candidates.matrix[:, columns], 0, 1, axis=1)
        kept = independent_columns(matrix, np.arange(matrix.shape[1]), np.ones(matrix.shape[1]))
        ends = np.cumsum([0, *(len(self.candidates.columns[term]) for term in order)])
        widths = np.cumsum(kept)[ends[list(sizes)]]
        projections = self._projections(matrix[:, kept], widths)
        for width, projected in zip(widths, projections, strict=True):
            yield self._submodel(columns[kept[1:]][: width - 1], projected)

    def _projections(self, matrix: Floats, widths: Array) -> Iterator[Projected]:
        family, response = self.posterior.family, self.posterior.response
        predictors = self.targets.predictors
        if family.link is not None:
            for width in widths:
                yield family.projector(matrix[:, :width], response, True)(predictors)
            return
        # The first columns of one QR factorisation serve every smaller model.
        whole = LeastSquares(matrix, response, True)
        largest = whole(predictors)
        level = np.average(predictors, axis=1, weights=response.weights)
        scores = ((predictors - level[:, None]) * np.sqrt(response.weights)) @ whole.basis
        for width in widths:
            coefficients = scores[:, :width] @ whole.to_coefficients[:width, :width].T
            coefficients[:, 0] += level
            left_out = np.vecdot(scores[:, width:], scores[:, width:])
            loss = largest.total if width == 1 else largest.loss + left_out
            yield Projected(coefficients, loss, largest.total)

    def _submodel(self, columns: Array, projected: Projected) -> Submodel:
        shares, weights = self.targets.shares, self.posterior.response.weights
        missed, total = projected.loss / len(weights), shares @ projected.total
        if self.posterior.family.link is None:
            kl = shares @ np.log1p(missed / self.targets.variances) / 2
        else:
            kl = shares @ projected.loss / (2 * weights.sum())
        power = 1 - shares @ projected.loss / total if total > 0 else 1.0
        variances = self.targets.variances + missed
        return Submodel(columns, projected.coefficients, variances, float(power), float(kl))
