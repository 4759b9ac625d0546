"""The outcome's whole distribution under a density fit, against the anchor's normal curve."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dme_core.arrays import Array, Floats
from dme_core.errors import InputError
from dme_core.models.density.draws import DensityDraws, normal_curve
from dme_core.models.posterior import Posterior
from dme_core.summaries.intervals import interval
from dme_core.terms.rows import Factor, Rows, suggestion

MOST_GRID_POINTS = 10_000
_GRID_POINTS = 241
_UNDRAWN = 0.002  # the probability that the default grid may leave out at each end
_DRAWS, _GAP_DRAWS, _GAP_ROWS, _GAP_BLOCK = 1_000, 200, 200, 10


@dataclass(frozen=True)
class Distance:
    """Total variation between the posterior mean density and the normal curve, from 0 to 1.

    It is the probability that the density has in excess of the curve, where it lies above the
    curve. The 95% interval is that of each draw's excess in those same places.
    """

    estimate: float
    lower: float
    upper: float

    @property
    def gloss(self) -> str:
        return (
            f"{self.estimate:.1%} of the normal curve's probability would have to move to match "
            f"the flexible fit (95% interval {self.lower:.1%} to {self.upper:.1%})."
        )


@dataclass(frozen=True, eq=False)
class ConditionalDensity:
    at: dict[str, Any]  # every covariate's value, defaults included
    grid: Floats  # values of the outcome; the next four are densities there
    mean: Floats
    lower: Floats  # of a pointwise 95% band
    upper: Floats
    normal: Floats  # the classical fit's curve
    distance: Distance


def conditional_density(
    posterior: Posterior,
    at: Mapping[str, Any] | pd.Series | pd.DataFrame | None = None,
    grid: ArrayLike | None = None,
) -> ConditionalDensity:
    """At one set of covariate values. Those not named take their `typical_values`."""
    density = _density_of(posterior)
    values = typical_values(posterior) | _named_values(posterior, at)
    row = pd.DataFrame([values])
    codes, matrix = posterior.data.predictors.encode(row), posterior.data.design.matrix(row)
    _check_range(posterior, row)
    estimates = posterior.classical.coefficients["estimate"].to_numpy()
    centre, sd = (matrix @ estimates + posterior.offset_at(row))[0], posterior.classical.sigma
    if not np.isfinite(centre):
        raise InputError("The formula has no finite value at these covariate values.")

    draws, nodes = _spread(len(density.sigmas), _DRAWS), _nodes(density)
    at_nodes = density.densities(codes, matrix, nodes, draws)
    points = centre + sd * _default_grid(at_nodes, nodes) if grid is None else _checked_grid(grid)
    heights = density.densities(codes, matrix, (points - centre) / sd, draws)[:, 0] / sd
    lower, upper = interval(heights)
    normal, distance = normal_curve(points, centre, sd), _distance(_excess(at_nodes, nodes))
    return ConditionalDensity(values, points, heights.mean(axis=0), lower, upper, normal, distance)


def density_gap(posterior: Posterior) -> Distance:
    """The distance, averaged over a fixed sample of the fitted rows."""
    density, data = _density_of(posterior), posterior.data
    rows = np.random.default_rng(0).permutation(len(data.table))[:_GAP_ROWS]
    codes, matrix = data.predictors.encode(data.table.iloc[rows]), data.matrix[rows]
    draws, nodes = _spread(len(density.sigmas), _GAP_DRAWS), _nodes(density)
    blocks = (slice(start, start + _GAP_BLOCK) for start in range(0, len(rows), _GAP_BLOCK))
    excess = [_excess(density.densities(codes[b], matrix[b], nodes, draws), nodes) for b in blocks]
    return _distance(np.hstack(excess))


def typical_values(posterior: Posterior) -> dict[str, Any]:
    """Each covariate's commonest level, or its median: the lower one, which is a real value."""
    rows, typical = Rows(posterior.data.table), {}
    for name in _covariates(posterior):
        values = rows[name]
        if isinstance(values, Factor):
            row = np.argmax(values.codes == np.bincount(values.codes).argmax())
        else:
            row = np.argsort(values)[(len(values) - 1) // 2]
        typical[name] = rows.series(name).iloc[[row]].tolist()[0]
    return typical


def _covariates(posterior: Posterior) -> list[str]:
    data = posterior.data
    return list(
        dict.fromkeys([*data.formula.columns, *data.predictors.names, *posterior.settings.columns])
    )


def _density_of(posterior: Posterior) -> DensityDraws:
    if not isinstance(posterior.expansion, DensityDraws):
        raise InputError(
            f"Conditional densities need a fit of the family 'density'; this one's is "
            f"{posterior.settings.family!r}."
        )
    return posterior.expansion


def _named_values(posterior: Posterior, at: object) -> dict[str, Any]:
    """A row of a table may hold other columns too, as it may for a prediction."""
    known = _covariates(posterior)
    if isinstance(at, pd.DataFrame):
        if len(at) != 1:
            raise InputError(f"at must be one row of covariate values; it has {len(at):,} rows.")
        at = at.astype(object).iloc[0]
    if isinstance(at, pd.Series):
        used = {str(name): value for name, value in at.items() if str(name) in known}
        at = used or at.to_dict()
    if not isinstance(at, Mapping | None):
        raise InputError(f"at must give values by name, such as {{{known[0]!r}: ...}}.")
    named = {str(name): value for name, value in (at or {}).items()}
    for name, value in named.items():
        if name not in known:
            hint = suggestion(name, known) or f" It has {', '.join(known)}."
            raise InputError(f"The model has no covariate {name!r}.{hint}")
        if not pd.api.types.is_scalar(value) or pd.isna(value):
            raise InputError(f"{name!r} needs one value; it is {value!r}.")
    return named


def _check_range(posterior: Posterior, row: pd.DataFrame) -> None:
    fitted, asked, predictors = Rows(posterior.data.table), Rows(row), posterior.data.predictors
    for name, levels in zip(predictors.names, predictors.levels, strict=True):
        if levels is None:
            seen, column = fitted.numbers(name), fitted.series(name)
            if not seen.min() <= asked.numbers(name)[0] <= seen.max():
                raise InputError(
                    f"{name!r} is {row[name].iloc[0]}, but the fit knows the outcome's shape only "
                    f"from {column.min()} to {column.max()}."
                )


def _checked_grid(grid: ArrayLike) -> Floats:
    points = np.asarray(grid)
    if points.ndim != 1 or points.dtype.kind not in "iuf" or not np.isfinite(points).all():
        raise InputError("grid must be a list of finite values of the outcome.")
    if not 0 < len(points) <= MOST_GRID_POINTS:
        raise InputError(f"grid takes 1 to {MOST_GRID_POINTS:,} values; it has {len(points):,}.")
    return points.astype(float)


def _spread(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _nodes(density: DensityDraws) -> Floats:
    """For integrals over z: between the tilt's knots, and across both normal curves."""
    knots, across = density.knots, np.linspace(-6, 6, 81)
    between = np.linspace(knots[:-1], knots[1:], 4, endpoint=False).ravel()
    return np.unique([*between, knots[-1], *across, *(across[::2] * 1.5 * density.sigmas.mean())])


def _widths(nodes: Floats) -> Floats:
    return np.gradient(np.pad(nodes, 1, mode="edge"))[1:-1]


def _excess(heights: Floats, nodes: Floats) -> Floats:
    """By (draw, row): the probability over the normal curve's, where the mean lies above it."""
    above = heights - normal_curve(nodes, 0.0, 1.0)
    return np.vecdot(above, (above.mean(axis=0) > 0) * _widths(nodes))


def _distance(excess: Floats) -> Distance:
    draws = excess.mean(axis=1)
    return Distance(*np.clip([draws.mean(), *interval(draws)], 0, 1).tolist())


def _default_grid(heights: Floats, nodes: Floats) -> Floats:
    below = np.cumsum(heights.mean(axis=(0, 1)) * _widths(nodes))
    low, high = np.interp([_UNDRAWN, 1 - _UNDRAWN], below / below[-1], nodes)
    return np.linspace(min(low, -3.5), max(high, 3.5), _GRID_POINTS)
