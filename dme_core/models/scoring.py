"""Fit many generalised linear models on the same columns at once, by Fisher scoring."""

from dataclasses import dataclass

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.links import Link

_MOST_STEPS = 200


@dataclass(frozen=True, eq=False)
class Scoring:
    """Maximises Σ weights·log-likelihood(offset + basis @ c) - c'·penalty·c/2 for each fit.

    `ridge` also pulls each fit toward its start, which keeps it finite where the likelihood is
    flat. A fit is done when its next step would gain less than `tolerance`.
    """

    link: Link
    basis: Floats  # (rows, columns), well conditioned
    offset: Floats
    penalty: Floats
    ridge: float = 1e-9
    tolerance: float = 1e-11

    def solve(self, observed: Floats, weights: Floats, start: Floats) -> Floats:
        """`start` is (fits, columns); the others are (rows,) or (fits, rows)."""
        fitted = start.copy()
        left = self._with_shared_curvature(observed, weights, start, fitted)
        for fit in left:
            fitted[fit] = self._newton(_of(observed, fit), _of(weights, fit), start[fit])
        return fitted

    def predictor(self, coefficients: Floats) -> Floats:
        predictor = coefficients @ self.basis.T
        predictor += self.offset
        return predictor

    def curvature(self, information: Floats) -> Floats:
        """Given each row's weight times its information."""
        scaled = self.basis * np.sqrt(information)[:, None]
        return scaled.T @ scaled + self.penalty + self.ridge * np.eye(len(self.penalty))

    def _gradient(self, scores: Floats, coefficients: Floats, start: Floats) -> Floats:
        return (
            scores @ self.basis - coefficients @ self.penalty - self.ridge * (coefficients - start)
        )

    def _with_shared_curvature(
        self, observed: Floats, weights: Floats, start: Floats, fitted: Floats
    ) -> Array:
        """Step all fits with the curvature of their average, refined for each by BFGS updates.

        Updates `fitted`, and returns the fits for which that stopped making headway.
        """
        typical = self.link.slopes(self.predictor(start.mean(axis=0)), np.zeros(1)).information
        shared = np.linalg.inv(self.curvature(typical * np.atleast_2d(weights).mean(axis=0)))
        active, stalled = np.arange(len(start)), []
        best = np.full(len(start), np.inf)
        history: list[tuple[Floats, Floats]] = []
        step = previous = np.zeros_like(start)
        while len(active):
            scores = self.link.score(self.predictor(fitted[active]), _of(observed, active))
            scores *= _of(weights, active)
            gradient = self._gradient(scores, fitted[active], start[active])
            if np.isfinite(best).any():
                history.append((step, previous - gradient))
            step = _quasi_newton_step(gradient, shared, history)
            gain = np.vecdot(step, gradient)
            headway = (gain >= 0) & (gain < 0.7 * best) | (gain == 0)
            fitted[active] += step
            stalled.append(active[~headway])
            going = headway & (gain > self.tolerance)
            active, best, step, previous = active[going], gain[going], step[going], gradient[going]
            history = [(moved[going], turned[going]) for moved, turned in history]
        return np.concatenate(stalled)

    def _newton(self, observed: Floats, weights: Floats, start: Floats) -> Floats:
        def objective(c: Floats) -> Floats:
            likelihood = weights @ self.link.log_likelihood(self.predictor(c), observed)
            return likelihood - (c @ self.penalty @ c + self.ridge * np.sum((c - start) ** 2)) / 2

        current, height = start, objective(start)
        for _ in range(_MOST_STEPS):
            score, information = self.link.slopes(self.predictor(current), observed)
            gradient = self._gradient(weights * score, current, start)
            step = np.linalg.solve(self.curvature(weights * information), gradient)
            rounding = 1e-13 * abs(height)
            while (reached := objective(current + step)) < height - rounding:
                step /= 2
            current, height = current + step, reached
            if not step @ gradient > self.tolerance:
                break
        return current


def _of(values: Floats, fits: Array) -> Floats:
    if values.ndim == 1 or (np.ndim(fits) and len(fits) == len(values)):
        return values
    return values[fits]


def _quasi_newton_step(
    gradient: Floats, inverse: Array, history: list[tuple[Floats, Floats]]
) -> Floats:
    """The two-loop recursion, for every fit at once. `history` is (step, gradient's fall)."""
    step, terms = gradient.copy(), []
    for moved, turned in reversed(history):
        scale = 1 / np.maximum(np.vecdot(moved, turned), 1e-300)[:, None]
        share = scale * np.vecdot(moved, step)[:, None]
        step -= share * turned
        terms.append((moved, turned, scale, share))
    step = step @ inverse
    for moved, turned, scale, share in reversed(terms):
        step += moved * (share - scale * np.vecdot(turned, step)[:, None])
    return step
