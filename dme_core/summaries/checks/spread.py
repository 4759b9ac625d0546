"""Whether residuals are wider in some rows than in others."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from dme_core.arrays import Array, Floats
from dme_core.summaries.checks.findings import Finding, Spread
from dme_core.summaries.checks.surveyed import Surveyed
from dme_core.summaries.intervals import LEVEL
from dme_core.terms.rows import Factor, Values, varies

LARGE_RATIO = 1.5
LEAST_ROWS = 15  # in a group
_BINS, _MOST_LEVELS = 5, 12
_ADVICE = "Intervals that assume one spread may mislead: use robust ones, or transform the outcome."


class Comparison(NamedTuple):
    spread: Spread
    ratio: float  # of the largest SD to the smallest
    p_value: float

    def finding(self, name: str, tried: int = 1) -> Finding:
        """`tried` is the number of comparisons of which this one is the worst."""
        fact = (
            f"Across {self.spread.against}, the residuals' SD differs by a factor of "
            f"{self.ratio:.2f}"
        )
        p_value, large = min(self.p_value * tried, 1.0), self.ratio >= LARGE_RATIO
        return Finding.judged(name, self.ratio, p_value, large, fact, _ADVICE)


def compare_spread(
    residuals: Floats,
    values: Values,
    against: str,
    is_date: bool = False,
    design: Surveyed | None = None,
) -> Comparison | None:
    """Brown and Forsythe's test, which heavy tails do not fool. None without two groups."""
    groups = _levels(values) if isinstance(values, Factor) else _bins(values)
    groups = [(at, inside) for at, inside in groups if inside.sum() >= LEAST_ROWS]
    if len(groups) < 2:
        return None
    places, members = [at for at, _ in groups], [inside for _, inside in groups]
    sd, margin, p_value = (_independent if design is None else design.spread)(residuals, members)
    table = pd.DataFrame(
        {
            "at": pd.to_datetime(places, unit="D") if is_date else places,
            "rows": [inside.sum() for inside in members],
            "sd": sd,
            "lower": sd / margin,
            "upper": sd * margin,
        }
    )
    return Comparison(Spread(against, table), float(sd.max() / sd.min()), p_value)


def _independent(residuals: Floats, groups: list[Array]) -> tuple[Floats, Floats, float]:
    """Each group's SD, the factor that gives its interval, and the p-value."""
    samples = [residuals[inside] for inside in groups]
    rows = np.array([len(sample) for sample in samples])
    distances = [np.abs(sample - np.median(sample)) for sample in samples]
    means, freedom = np.array([each.mean() for each in distances]), rows.sum() - len(rows)
    between = rows @ (means - np.average(means, weights=rows)) ** 2 / (len(rows) - 1)
    within = rows @ [each.var() for each in distances] / freedom
    p_value = special.fdtrc(len(rows) - 1, freedom, between / max(within, 1e-12))

    sd = np.maximum([sample.std(ddof=1) for sample in samples], 1e-6)
    kurtosis = np.array([np.mean((sample - sample.mean()) ** 4) for sample in samples]) / sd**4
    margin = np.exp(
        special.ndtri((1 + LEVEL) / 2) * np.sqrt(np.maximum(kurtosis - 1, 2) / rows) / 2
    )
    return sd, margin, float(p_value)


def _levels(factor: Factor) -> list[tuple[str | float, Array]]:
    commonest = np.sort(np.argsort(-np.bincount(factor.codes), kind="stable")[:_MOST_LEVELS])
    return [(factor.levels[level], factor.codes == level) for level in commonest]


def _bins(values: Floats) -> list[tuple[str | float, Array]]:
    count = min(_BINS, len(values) // LEAST_ROWS)
    if count < 2 or not varies(values):
        return []
    edges = np.quantile(values, np.arange(1, count) / count, method="inverted_cdf")
    # A value that fills a bin by itself is kept apart from the rarer ones on both sides of it.
    tied = [edge for edge in edges if np.mean(values == edge) >= 1 / count]
    bins = np.searchsorted(edges, values) + np.searchsorted(tied, values, side="right")
    return [(float(np.median(values[bins == each])), bins == each) for each in np.unique(bins)]
