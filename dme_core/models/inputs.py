"""From the user's table to the rows of a fit: filters, weights, repeats and the survey design."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dme_core.arrays import Array, Floats
from dme_core.errors import InputError
from dme_core.models.families import Family, family_named
from dme_core.models.response import Response, numbers
from dme_core.models.settings import Settings
from dme_core.models.survey import Survey
from dme_core.terms import ModelData, prepare
from dme_core.terms.conditions import rows_where
from dme_core.terms.formula import parse_on
from dme_core.terms.rows import Rows

MAX_REPEATED_ROWS = 10_000_000


def checked_inputs(
    formula: str, table: pd.DataFrame, settings: Settings, family: Family | None = None
) -> tuple[ModelData, Response]:
    """Everything that can be refused before the wait for a fit."""
    everything = Rows(table)
    everything.require(settings.columns)
    weights = _weights(everything, settings)
    counted = weights != 0
    inside = counted if settings.subset is None else _within(settings.subset, table, counted)
    left_out = {"a weight of zero": (~counted).sum(), "the filter": (counted & ~inside).sum()}
    chosen = np.flatnonzero(inside)
    if settings.kind_of_weight == "frequency":
        _check_unused(formula, everything, settings)
        chosen = np.repeat(chosen, _repeats(weights[chosen], table.index[chosen], settings))
    rows = table if len(chosen) == len(table) and inside.all() else table.iloc[chosen]
    if settings.kind_of_weight == "frequency":  # so that a fit of these rows repeats none again
        rows = rows.assign(**{str(settings.weights): np.sign(weights[chosen])})

    extra = [*settings.columns, *_added_filter(settings, table)]
    data = prepare(formula, rows, predictors=settings.predictors, extra=extra)
    data = replace(
        data,
        source=chosen[data.source],
        rows_read=len(table),
        dropped={name: int(everything.missing(name)[inside].sum()) for name in data.dropped},
        left_out={cause: int(count) for cause, count in left_out.items() if count},
    )
    response = (family or family_named(settings.family)).response(data, settings)
    if settings.expansion != "none" and not data.predictors.names:
        raise InputError(
            "The expansion has no predictor that varies. Put one in the formula or in `predictors`."
        )
    if settings.has_design:
        response = replace(response, survey=_survey(everything, counted, data, settings))
    return data, response


def _weights(rows: Rows, settings: Settings) -> Floats:
    """NaN where one is missing."""
    if settings.weights is None:
        return np.ones(len(rows))
    role, column = f"The weights column {settings.weights!r}", rows.series(settings.weights)
    weights = numbers(column, role)
    if (weights < 0).any():
        raise InputError(f"{role} is negative in row {column.index[weights < 0][0]}.")
    if len(weights) and not weights.any():
        raise InputError(f"{role} is zero in every row.")
    return weights


def _within(subset: str, table: pd.DataFrame, counted: Array) -> Array:
    inside = counted.copy()
    inside[counted] = rows_where(subset, table if counted.all() else table[counted])
    if not inside.any():
        raise InputError(f"No row passes the filter {subset}.")
    return inside


def _added_filter(settings: Settings, table: pd.DataFrame) -> list[str]:
    """A column that is the filter itself is no predictor."""
    name = (settings.subset or "").strip("`")
    return [name] if name in table else []


def _check_unused(formula: str, rows: Rows, settings: Settings) -> None:
    """Frequency weights become ones as their rows are repeated, so they serve as nothing else."""
    parsed = parse_on(formula, rows, settings.columns)
    used = [*parsed.outcome_columns, *parsed.columns, *(settings.predictors or ())]
    if settings.weights in used or settings.columns.count(str(settings.weights)) > 1:
        raise InputError(
            f"Column {settings.weights!r} holds the frequency weights, so the model cannot use it "
            "for anything else. Use a copy of the column for that."
        )


def _repeats(weights: Floats, labels: pd.Index, settings: Settings) -> Array:
    counts, role = np.nan_to_num(weights, nan=1), f"The frequency weights {settings.weights!r}"
    if (broken := counts != np.round(counts)).any():
        raise InputError(
            f"{role} must be whole numbers, but row {labels[broken][0]} has {counts[broken][0]:g}. "
            "Are they sampling weights?"
        )
    if counts.sum() > MAX_REPEATED_ROWS:
        raise InputError(
            f"{role} stand for {counts.sum():,.0f} rows, and the limit is {MAX_REPEATED_ROWS:,}. "
            "If they scale a sample up to a population, they are sampling weights."
        )
    return counts.astype(int)


def _survey(everything: Rows, counted: Array, data: ModelData, settings: Settings) -> Survey:
    names = [name for name in (settings.strata, settings.clusters) if name is not None]
    sampled = np.flatnonzero(counted & everything.complete(settings.design_columns))
    columns = pd.DataFrame({name: everything.series(name).array[sampled] for name in names})
    if settings.clusters is None and settings.kind_of_weight == "frequency":
        raise InputError("With frequency weights, strata need clusters too.")
    survey = Survey.of(columns.reindex(range(len(sampled))), settings.strata, settings.clusters)
    survey = survey.for_rows(np.searchsorted(sampled, data.source))
    survey.check(" and ".join(map(repr, names)) or "the table")
    return survey
