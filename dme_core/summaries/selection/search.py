"""The order in which the terms enter."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from dme_core.arrays import Floats
from dme_core.summaries.selection.submodels import Problem

# Columns have length one, so this is lm's tolerance for one that repeats others.
_TOLERANCE = 1e-7
# For a binary outcome, least squares only shortlists the steps; their exact divergence decides.
_SHORTLIST = 3
# Added to the columns' correlations. The lasso's only keeps repeated columns apart.
_RIDGES = {"lasso": 1e-8, "adaptive_lasso": 1e-8, "elastic_net": 0.1}


def search(problem: Problem, method: str, count: int, report: Callable[[float], None]) -> list[int]:
    """Every term: the first `count` by the search, and the rest in an order that is allowed."""
    found = _forward(problem, count, report) if method == "forward" else _penalised(problem, method)
    return problem.candidates.in_hierarchy([*found, *range(len(problem.candidates))])


def _compressed(problem: Problem, predictors: Floats) -> tuple[Floats, Floats]:
    """The standardised columns and centred `predictors`, in an orthonormal basis of the columns.

    Every weighted least-squares fit is the same here as on the table, which has many more rows.
    """
    weights = problem.posterior.informed_response.weights

    def centred(values: Floats) -> Floats:
        values = values - values[:1]  # exactly zero for a constant column
        values -= weights @ values / weights.sum()
        values *= np.sqrt(weights)[:, None]
        return values

    basis, columns = linalg.qr(
        centred(problem.candidates.matrix), mode="economic", overwrite_a=True, check_finite=False
    )
    lengths = np.linalg.norm(columns, axis=0)
    return columns / np.where(lengths > 0, lengths, 1), basis.T @ centred(predictors.T)


def _forward(problem: Problem, count: int, report: Callable[[float], None]) -> list[int]:
    """A step adds a term with those that it still needs, and is judged by its gain for each.

    One term at a time would never find an interaction whose main effects are worth nothing.
    """
    candidates, targets = problem.candidates, problem.targets
    columns, goals = _compressed(problem, targets.predictors)
    goals = goals * np.sqrt(targets.shares)
    order: list[int] = []

    def directions(terms: list[int]) -> Floats:
        vectors, lengths, _ = np.linalg.svd(columns[:, candidates.columns_of(terms)], False)
        return vectors[:, lengths > _TOLERANCE]

    def gain(terms: list[int]) -> float:
        return float(np.sum((directions(terms).T @ goals) ** 2)) / len(terms)

    def power(terms: list[int]) -> float:
        return next(problem.submodels(terms, [len(terms)])).power

    step, reached = candidates.in_hierarchy([]), None
    while True:
        new = directions(step)
        columns -= new @ (new.T @ columns)
        order += step
        if len(order) >= count:
            return order
        report(len(order) / count)
        left = set(range(len(candidates))) - set(order)
        steps = [
            [at for at in (*candidates.needs[term], term) if at in left] for term in sorted(left)
        ]
        fitting = [step for step in steps if len(order) + len(step) <= count]
        shortlist = sorted(fitting, key=gain, reverse=True)[:_SHORTLIST]
        step = shortlist[0]
        if problem.posterior.family.link is not None:
            reached = power(order) if reached is None else reached
            powers = np.array([power(order + step) for step in shortlist])
            best = np.argmax((powers - reached) / list(map(len, shortlist)))
            step, reached = shortlist[best], powers[best]


def _penalised(problem: Problem, method: str) -> list[int]:
    """A term enters with the first of its columns, on the path fitted to the posterior mean."""
    from sklearn.linear_model import lars_path_gram

    candidates = problem.candidates
    columns, goal = _compressed(problem, problem.posterior.central_predictor[None])
    forced = columns[:, candidates.columns_of(candidates.in_hierarchy([]))]
    if forced.size:
        unpenalised = linalg.orth(forced, _TOLERANCE)
        columns -= unpenalised @ (unpenalised.T @ columns)
    gram = columns.T @ columns + _RIDGES[method] * np.eye(columns.shape[1])
    products = columns.T @ goal[:, 0]
    if not np.abs(products).max(initial=0) > _TOLERANCE * np.linalg.norm(goal):
        return []
    if method == "adaptive_lasso":
        strengths = np.abs(np.linalg.solve(gram, products))
        strengths /= strengths.max()
        gram, products = gram * np.outer(strengths, strengths), products * strengths
    products /= np.abs(products).max()
    _, _, path = lars_path_gram(
        products, gram, n_samples=1, method="lasso", max_iter=10 * len(gram)
    )
    # The last column marks those that never enter.
    entries = np.column_stack([path != 0, np.ones(len(path), bool)]).argmax(axis=1)
    first = [entries[own].min(initial=path.shape[1]) for own in candidates.columns]
    return np.argsort(first, kind="stable").tolist()
