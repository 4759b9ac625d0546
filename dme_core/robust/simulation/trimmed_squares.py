"""Least trimmed squares, by Rousseeuw and Van Driessen's concentration steps."""

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.compiled import kernel
from dme_core.models.numerics.cholesky import back_substitute, integrate_gaussian
from dme_core.robust.m_estimators import order_statistic

STARTS = 100
_FINALISTS = 5


class TrimmedSquares:
    """Minimises the sum of the smallest (rows + columns + 1) // 2 squared residuals.

    Every table starts from the same sets of rows, so the estimate is a function of the table that
    shifts and scales with it. `basis` has orthonormal columns.
    """

    def __init__(self, basis: Floats) -> None:
        self._basis, rng = np.array(basis, order="C"), np.random.default_rng(0)
        self._starts = np.array([_spanning_rows(basis, rng) for _ in range(STARTS)])
        self._inverses = np.linalg.inv(basis[self._starts])

    def fit(self, tables: Floats) -> tuple[Floats, Floats]:
        """(tables, rows) -> estimates, and the root mean of the squares that were kept."""
        tables, (rows, size) = np.array(tables, order="C"), self._basis.shape
        points = np.einsum("sij,tsj->tsi", self._inverses, tables[:, self._starts])
        for steps, survivors in ((2, _FINALISTS), (100, 1)):
            points, losses = np.array(points, order="C"), np.empty(points.shape[:2])
            scratch = np.empty((size + 1, size)), np.empty(rows), np.empty(rows)
            _concentrate(self._basis, tables, steps, points, losses, *scratch)
            best = np.arange(len(tables))[:, None], np.argsort(losses)[:, :survivors]
            points, losses = points[best], losses[best]
        return points[:, 0], np.sqrt(losses[:, 0])


def _spanning_rows(basis: Floats, rng: np.random.Generator) -> Array:
    """As many random rows as columns, each outside the span of those before it."""
    left, chosen = basis.copy(), []
    for _ in range(basis.shape[1]):
        lengths = np.linalg.norm(left, axis=1)
        chosen.append(row := rng.choice(np.flatnonzero(lengths > 1e-4 * lengths.max())))
        left -= np.outer(left @ left[row], left[row]) / lengths[row] ** 2
    return np.array(chosen)


@kernel()
def _concentrate(
    basis: Floats,
    tables: Floats,
    steps: int,
    points: Floats,
    losses: Floats,
    system: Floats,
    residuals: Floats,
    squares: Floats,
) -> None:
    """Refit each of a table's points to its nearest rows, `steps` times or while that gains."""
    rows, size = basis.shape
    kept = (rows + size + 1) // 2
    for table, start in np.ndindex(losses.shape):
        last = np.inf
        for step in range(steps + 1):
            for row in range(rows):
                residual = tables[table, row]
                for column in range(size):
                    residual -= basis[row, column] * points[table, start, column]
                residuals[row], squares[row] = residual, residual**2
            edge, loss = order_statistic(squares, rows, kept - 1), 0.0
            for row in range(kept):
                loss += squares[row] / kept
            losses[table, start] = loss
            if step == steps or loss >= last * (1 - 1e-9):
                break
            last = loss
            system[:] = 0.0
            for row in range(rows):
                if residuals[row] ** 2 <= edge:
                    for column in range(size):
                        system[size, column] += basis[row, column] * residuals[row]
                        for other in range(column + 1):
                            system[column, other] += basis[row, column] * basis[row, other]
            for column in range(size):
                system[column, column] += 1e-10  # the kept rows may lack a level
            integrate_gaussian(system, size)
            back_substitute(system, size)
            for column in range(size):
                points[table, start, column] += system[size, column]
