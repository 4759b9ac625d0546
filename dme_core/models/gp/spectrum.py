"""One kernel in the basis where its prior and the likelihood are both diagonal."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from dme_core.arrays import Array, Floats
from dme_core.models.anchor import WorkingRegression
from dme_core.models.gp.kernels import Metric, features_of, landmark_root, pick_landmarks

_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Span:
    """The landmarks, and what every rho shares."""

    kernel: str
    metric: Metric
    landmarks: Floats
    is_exact: bool
    among: Floats  # squared distances between landmarks
    squares: Floats  # and from the pooled rows to them
    shares: Floats  # each pooled row's share of the table's weight
    constraints: Floats | None  # r is orthogonal to these columns

    @classmethod
    def of(
        cls,
        kernel: str,
        metric: Metric,
        codes: Floats,
        rank: int,
        weights: Floats,
        anchor: Floats | None,
    ) -> "Span":
        landmarks, is_exact = pick_landmarks(metric, codes, rank)
        among, squares = (metric.squared_distances(rows, landmarks) for rows in (landmarks, codes))
        shares = weights / weights.sum()
        constraints = None if anchor is None else anchor * shares[:, None]
        return cls(kernel, metric, landmarks, is_exact, among, squares, shares, constraints)


@dataclass(frozen=True, eq=False)
class Spectrum:
    """r has independent Normal(0, scale²) coordinates u, with the anchor integrated out.

    The working predictor is basis @ c + features @ rotation @ u, and its second part is orthogonal
    to the basis under the working weights.
    """

    rho: float
    features: Array  # single precision: this is the bulk of a fit's memory
    rotation: Floats
    values: Floats  # the data's precision for each coordinate, times σ²
    scores: Floats  # and the coordinate's product with the weighted target
    leftover: float  # the sum of squares that neither the anchor nor any coordinate reaches
    to_anchor: Floats  # u -> the part of c that belongs to r
    to_landmarks: Floats  # u -> the weight of the kernel at each landmark
    captured: float  # r's mean prior variance, over scale²
    missing: float  # what the exact kernel has besides

    @classmethod
    def of(cls, span: Span, regression: WorkingRegression, rho: float) -> "Spectrum":
        used, root = landmark_root(span.kernel, rho, span.among)
        features, missing = features_of(span.kernel, rho, span.squares, used, root)
        directions, cuts = _conditioning(features, missing, span.constraints)
        features -= (features @ directions * cuts) @ directions.T
        captured = span.shares @ np.vecdot(features, features)

        basis, weights, rows = regression.basis, regression.weights, regression.rows
        overlap = (basis[:rows].T * weights[:rows]) @ features
        apart = basis @ -overlap
        apart[:rows] += features
        weighted = np.multiply(apart[:rows], np.sqrt(weights[:rows, None]), out=features)
        gram = weighted.T @ weighted + (apart[rows:].T * weights[rows:]) @ apart[rows:]
        values, rotation = linalg.eigh(gram, driver="evd", check_finite=False)
        seen = values > _ROUNDING * max(values[-1], 1e-6 * weights[:rows].sum())
        residual = regression.target - basis @ anchor_scores(regression)
        scores = np.where(seen, (weights * residual) @ apart @ rotation, 0.0)
        leftover = weights @ residual**2 - np.sum(scores[seen] ** 2 / values[seen])

        conditioned = rotation - (directions * cuts) @ (directions.T @ rotation)
        to_landmarks = np.zeros((len(span.landmarks), len(used)))
        to_landmarks[used] = linalg.solve_triangular(root, conditioned, lower=True, trans="T")
        return cls(
            rho=rho,
            features=apart.astype(np.float32),
            rotation=rotation,
            values=np.where(seen, values, 0.0),
            scores=scores,
            leftover=max(float(leftover), 0.0) + regression.noise.squares,
            to_anchor=overlap @ rotation,
            to_landmarks=to_landmarks,
            captured=float(captured),
            missing=float(span.shares @ missing),
        )

    def evidence(self, ratios: Floats) -> tuple[Floats, Floats]:
        """For each scale/σ: the log determinant and sum of squares in the marginal likelihood."""
        seen = self.values > 0
        spread = 1 + np.outer(ratios**2, self.values[seen])
        squares = (1 / spread) @ (self.scores[seen] ** 2 / self.values[seen])
        return np.log(spread).sum(axis=1), self.leftover + squares

    def moments(self, scale: Floats | float, sigma: Floats | float) -> tuple[Floats, Floats]:
        """The posterior mean and SD of u."""
        variance = scale**2 / (1 + (scale / sigma) ** 2 * self.values)
        return variance * self.scores / sigma**2, np.sqrt(variance)

    def on_rows(self, coordinates: Floats) -> Floats:
        """(..., rank) -> (..., working rows)."""
        return ((coordinates @ self.rotation.T).astype(np.float32) @ self.features.T).astype(float)


def anchor_scores(regression: WorkingRegression) -> Floats:
    """The posterior mean of c."""
    return (regression.weights * regression.target) @ regression.basis


def _conditioning(
    features: Floats, missing: Floats, constraints: Floats | None
) -> tuple[Floats, Floats]:
    """Directions of the features' weights, and the share of SD that orthogonality takes from each.

    What a low rank misses still carries its part of the constraint, as independent noise. Otherwise
    a wide anchor would use up the whole basis.
    """
    rank = features.shape[1]
    if constraints is None or not constraints.shape[1]:
        return np.empty((rank, 0)), np.empty(0)
    stacked = np.vstack([features.T @ constraints, np.sqrt(missing)[:, None] * constraints])
    directions, cosines, _ = linalg.svd(linalg.orth(stacked, 1e-10)[:rank], full_matrices=False)
    free = 1 - cosines**2
    return directions, 1 - np.sqrt(np.where(free > _ROUNDING, free, 0.0))
