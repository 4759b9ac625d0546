"""What a residual check returns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from dme_core.arrays import Floats
from dme_core.models.response import Response
from dme_core.summaries.intervals import LEVEL

# Of each finding. There are at most four, so a true model is flagged at most 4% of the time.
FALSE_ALARMS = 0.01
_MOST_POINTS = 400


@dataclass(frozen=True)
class Finding:
    name: str
    flagged: bool  # both beyond chance and large enough to matter
    sentence: str
    size: float
    p_value: float

    @classmethod
    def judged(
        cls, name: str, size: float, p_value: float, large: bool, fact: str, advice: str
    ) -> "Finding":
        """`fact` states the size, without a full stop. `advice` follows it if it is flagged."""
        clear = p_value < FALSE_ALARMS
        ending = ": more than chance, but modest." if clear else ", which chance could explain."
        flagged = bool(clear and large)
        sentence = f"{fact}. {advice}" if flagged else fact + ending
        return cls(name, flagged, sentence, float(size), float(p_value))


@dataclass(frozen=True, eq=False)
class Spread:
    """The SD of the standardised residuals in groups of rows; 1 is that of the whole table."""

    against: str
    groups: pd.DataFrame  # at (a median, a date or a level), rows, sd, lower, upper


@dataclass(frozen=True, eq=False)
class Quantiles:
    """Sorted residuals against a normal sample's; of a long table, the tails and a selection."""

    expected: Floats
    observed: Floats
    lower: Floats | None  # of a pointwise 95% band for normal residuals; none under a design
    upper: Floats | None
    kind: str

    @classmethod
    def of(cls, residuals: Floats, kind: str, response: Response) -> "Quantiles":
        """`residuals` are by row of `response`, and NaN where there is none."""
        count = int(np.isfinite(residuals).sum())
        order = np.argsort(residuals)[:count]
        sizes = response.sizes[order]
        ranks = np.arange(1, count + 1)
        expected = special.ndtri((sizes.cumsum() - sizes / 2) / sizes.sum())
        if count > _MOST_POINTS:
            steps = np.linspace(expected[0], expected[-1], _MOST_POINTS)
            ranks = ranks[np.unique(np.searchsorted(expected, steps))]
        expected, observed = expected[ranks - 1], residuals[order[ranks - 1]]
        if response.survey is not None:
            return cls(expected, observed, None, None, kind)
        lower, upper = (
            special.ndtri(special.betaincinv(ranks, count + 1 - ranks, end))
            for end in ((1 - LEVEL) / 2, (1 + LEVEL) / 2)
        )
        return cls(expected, observed, lower, upper, kind)


@dataclass(frozen=True, eq=False, repr=False)
class ResidualChecks:
    """Whatever does not suit the family is None or empty."""

    findings: tuple[Finding, ...]
    notes: tuple[str, ...] = ()
    residuals: Floats | None = None  # by fitted row; NaN where the row fits itself
    quantiles: Quantiles | None = None
    spreads: tuple[Spread, ...] = ()  # against the fitted value, then the worst predictor
    binned: pd.DataFrame | None = None  # predicted, residual, margin, trials

    @property
    def flagged(self) -> bool:
        return any(finding.flagged for finding in self.findings)

    def __repr__(self) -> str:
        lines = [f"{f.name}{' (flagged)' * f.flagged}: {f.sentence}" for f in self.findings]
        return "\n".join([*lines, *self.notes])
