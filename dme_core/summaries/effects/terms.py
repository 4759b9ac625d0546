"""What a summary says of one variable, a pair of variables or a subgroup."""

from dataclasses import dataclass, replace

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.errors import InputError
from dme_core.models.posterior import Posterior
from dme_core.summaries.effects.axes import (
    Axis,
    Effect,
    altered,
    anchor_draws,
    axis_of,
    band,
    column_values,
    positions,
    predictor_scale,
    representatives,
)
from dme_core.summaries.projection import Projection
from dme_core.terms import Design, Term
from dme_core.terms.design import CodedTerm
from dme_core.terms.rows import Factor, Rows, Values, suggestion

_CURVE_STEPS, _CURVE_QUANTILES = 80, np.linspace(0, 1, 41)
_SLICE_QUANTILES, _MOST_SLICES = np.array([0.1, 0.5, 0.9]), 8
_SURFACE_STEPS = 36
# A place is supported by a row within this share of each variable's range.
_NEAR = 0.06
# Interacting variables are averaged over so many rows, or fewer where the grid is large.
_MOST_AVERAGED, _LEAST_AVERAGED, _DESIGN_CELLS = 400, 30, 4_000_000


@dataclass(frozen=True, eq=False)
class Surface:
    x: Axis
    y: Axis
    mean: Floats  # by (y, x); NaN where no row is near


@dataclass(frozen=True, eq=False)
class PairEffect:
    """The joint effect, main effects included, along `axis` at a few values of `by`."""

    axis: Axis
    by: Axis
    mean: Floats  # by (value of `by`, value of `axis`); NaN where the slice has no rows
    lower: Floats
    upper: Floats
    surface: Surface | None  # for two numbers
    scale: str
    averaged_over: tuple[str, ...]
    hidden_levels: int  # the rarest levels of `by`, which have no slice


def plottable_terms(projection: Projection) -> list[str]:
    """The names that `term_effect` takes: variables, then pairs ("a × b"), then subgroups."""
    return list(_subjects(projection.design))


def term_effect(projection: Projection, term: str) -> Effect | PairEffect:
    """For one of `plottable_terms`, or for the label of any term of the summary."""
    subjects = _subjects(projection.design)
    by_label = {coded.term.label: coded for coded in projection.design.coded_terms}
    if term in subjects:
        subject = subjects[term]
    elif term in by_label:
        subject = by_label[term].term.columns
    else:
        hint = suggestion(str(term), [*subjects, *by_label])
        raise InputError(f"The summary has no term {term!r}.{hint}")
    if isinstance(subject, CodedTerm):
        return _subgroup_effect(projection, subject)
    if len(subject) not in (1, 2):
        raise InputError(f"{term} has {len(subject)} variables; an effect shows one or two.")
    return _single(projection, *subject) if len(subject) == 1 else _pair(projection, *subject)


def _subjects(design: Design) -> dict[str, tuple[str, ...] | CodedTerm]:
    live = [coded for coded in design.coded_terms if coded.kept.any()]
    groups = {coded.term.label: coded for coded in live if _is_subgroup(coded)}
    others = [coded.term.columns for coded in live if coded.term.label not in groups]
    pairs = {frozenset(columns): columns for columns in others if len(columns) == 2}
    return {
        **{name: (name,) for columns in others for name in columns},
        **{" × ".join(columns): columns for columns in pairs.values()},
        **groups,
    }


def _is_subgroup(coded: CodedTerm) -> bool:
    codings = coded.blocks[0].codings
    return len(coded.term.columns) > 1 and len(codings) == 1 and bool(codings[0].levels)


def _draws(projection: Projection) -> Floats:
    return projection.coefficient_draws.reshape(projection.r2_draws.size, -1)


def _part(design: Design, names: set[str]) -> tuple[Design, Array]:
    """The design of the terms that use any of `names`, and its columns' places in the whole."""
    coded = tuple(each for each in design.coded_terms if names & set(each.term.columns))
    terms: tuple[Term, ...] = tuple(each.term for each in coded)
    slices = design.slices
    places = [c for term in terms for c in range(slices[term.label].start, slices[term.label].stop)]
    formula = replace(design.formula, terms=terms, intercept=False)
    return replace(design, formula=formula, coded_terms=coded), np.array(places, dtype=int)


def _partners(design: Design, names: set[str]) -> tuple[str, ...]:
    return tuple(n for n in _part(design, names)[0].formula.term_columns if n not in names)


def _on_grid(posterior: Posterior, design: Design, grid: dict[str, Array]) -> tuple[Floats, Array]:
    """The columns of `_part` at each point, averaged over the variables that they also use.

    Without that average, the curve of x in x*z would be the one at z = 0, wherever that lies.
    """
    part, places = _part(design, set(grid))
    points, table = len(next(iter(grid.values()))), posterior.data.table
    if not len(places):
        return np.zeros((points, 0)), places
    rows, shares = np.zeros(1, int), np.ones(1)
    if partners := _partners(design, set(grid)):
        columns = Rows(table)
        order = np.lexsort([positions(columns[name]) for name in partners])
        most = np.clip(_DESIGN_CELLS // (points * len(places)), _LEAST_AVERAGED, _MOST_AVERAGED)
        rows, shares = representatives(order, posterior.response.weights, int(most))
    sources = {name: source.repeat(len(rows)) for name, source in grid.items()}
    table = table[list(dict.fromkeys((*part.formula.term_columns, *grid)))]
    matrix = part.matrix(altered(table, np.tile(rows, points), sources))
    return shares @ matrix.reshape(points, len(rows), -1), places


def _single(projection: Projection, name: str) -> Effect:
    posterior, anchor = projection.posterior, projection.posterior.data.design
    values = column_values(posterior, name, projection.design, anchor)
    axis = axis_of(posterior, name, values, _CURVE_STEPS, _CURVE_QUANTILES)

    def curves(design: Design, coefficients: Floats) -> Floats:
        matrix, places = _on_grid(posterior, design, {name: axis.sources})
        return coefficients[..., places] @ (matrix - axis.shares @ matrix).T

    return Effect(
        axis,
        *band(curves(projection.design, _draws(projection))),
        anchor=curves(anchor, anchor_draws(posterior).mean(axis=0)),
        source="Summary",
        scale=predictor_scale(posterior),
        averaged_over=_partners(projection.design, {name}),
    )


def _subgroup_effect(projection: Projection, coded: CodedTerm) -> Effect:
    """The term's own coefficients: the other terms are held as they are."""
    posterior, label = projection.posterior, coded.term.label
    rows, coding = Rows(posterior.data.table), coded.blocks[0].codings[0]
    codes = replace(coding, contrast=False).columns(rows).argmax(axis=0)
    levels = ("Outside", "Inside") if coding.levels == ("False", "True") else coding.levels
    axis = axis_of(posterior, label, Factor(codes, levels), 0, np.empty(0))
    matrix = coding.columns(rows)[coded.kept][:, axis.sources].T.astype(float)

    def heights(design: Design, coefficients: Floats) -> Floats:
        own = coefficients[..., design.slices.get(label, slice(0))]
        if own.shape[-1] != matrix.shape[1]:
            return np.zeros(len(matrix))
        return own @ (matrix - axis.shares @ matrix).T

    anchor = heights(posterior.data.design, anchor_draws(posterior).mean(axis=0))
    draws = heights(projection.design, _draws(projection))
    return Effect(axis, *band(draws), anchor, "Summary", predictor_scale(posterior))


def _pair(projection: Projection, first: str, second: str) -> PairEffect:
    posterior, design, draws = projection.posterior, projection.design, _draws(projection)
    values = {
        n: column_values(posterior, n, design, posterior.data.design) for n in (first, second)
    }
    name, other = sorted(values, key=lambda each: -_level_count(values[each]))
    part, places = _part(design, {name, other})
    weights = posterior.response.weights
    centre = np.average(part.matrix(posterior.data.table), axis=0, weights=weights)

    def columns(x: Axis, y: Axis) -> Floats:
        grid = {name: np.tile(x.sources, len(y.values)), other: y.sources.repeat(len(x.values))}
        return (_on_grid(posterior, design, grid)[0] - centre).T

    axis = axis_of(posterior, name, values[name], _CURVE_STEPS // 2, _CURVE_QUANTILES[::2])
    every = axis_of(posterior, other, values[other], 0, _SLICE_QUANTILES)
    by = _commonest(every)
    seen = _near(axis, by, positions(values[name]), positions(values[other]))
    if axis.levels is None:
        # A curve is drawn across the gaps between its first and its last row.
        seen = np.maximum.accumulate(seen, 1) & np.maximum.accumulate(seen[:, ::-1], 1)[:, ::-1]
    mean, lower, upper = (
        np.where(seen, each.reshape(seen.shape), np.nan)
        for each in band(draws[:, places] @ columns(axis, by))
    )
    surface = None
    if by.levels is None:
        x, y = (
            axis_of(posterior, n, values[n], _SURFACE_STEPS, np.empty(0)) for n in (name, other)
        )
        near = _near(x, y, positions(values[name]), positions(values[other]))
        heights = (draws.mean(axis=0)[places] @ columns(x, y)).reshape(near.shape)
        surface = Surface(x, y, np.where(near, heights, np.nan))
    scale, partners = predictor_scale(posterior), _partners(design, {name, other})
    hidden = len(every.values) - len(by.values)
    return PairEffect(axis, by, mean, lower, upper, surface, scale, partners, hidden)


def _level_count(values: Values) -> float:
    return len(values.levels) if isinstance(values, Factor) else np.inf


def _commonest(axis: Axis) -> Axis:
    kept = np.sort(np.argsort(-axis.shares, kind="stable")[:_MOST_SLICES])
    levels = axis.levels and tuple(axis.levels[place] for place in kept)
    values, sources, shares = axis.values[kept], axis.sources[kept], axis.shares[kept]
    return replace(axis, values=values, levels=levels, sources=sources, shares=shares)


def _near(x: Axis, y: Axis, x_of_row: Floats, y_of_row: Floats) -> Array:
    """By (y, x): whether any row is close in both."""

    def close(axis: Axis, of_row: Floats) -> Array:
        reach = 0 if axis.levels else _NEAR * np.ptp(of_row)
        return np.array([np.abs(of_row - value) <= reach for value in axis.values], np.float32)

    return close(y, y_of_row) @ close(x, x_of_row).T > 0
