"""A projection's tables, as they may be put before a reader."""

import numpy as np
import pandas as pd

from dme_core.summaries.projection import Projection


def coefficients(projection: Projection) -> pd.DataFrame:
    """`Projection.comparison`, with the column `separated`."""
    return _marked(projection.comparison, projection)


def odds_ratios(projection: Projection) -> pd.DataFrame | None:
    """`Projection.odds_ratios` but a spline's, with `separated`. None unless logistic."""
    if projection.posterior.settings.family != "logistic":
        return None
    return _marked(projection.odds_ratios, projection).drop(spline_names(projection))


def spline_names(projection: Projection) -> list[str]:
    """The coefficients that mean nothing one by one."""
    design = projection.design
    smooths = [term.label for term in design.formula.terms if term.smooth]
    return [name for label in smooths for name in design.names[design.slices[label]]]


def _marked(table: pd.DataFrame, projection: Projection) -> pd.DataFrame:
    """A separated classical "estimate" is only where the search for one stopped."""
    table = table.assign(separated=table.index.isin(projection.posterior.classical.separated))
    table.loc[table["separated"], table.columns.str.startswith("classical_")] = np.nan
    return table
