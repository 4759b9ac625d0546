"""What a residual check returns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from dme_core.arrays import Floats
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
    lower: Floats  # of a pointwise 95% band for normal residuals
    upper: Floats
    kind: str

    @classmethod
    def of(cls, residuals: Floats, kind: str) -> "Quantiles":
        count = len(residuals)
        ranks = np.arange(1, count + 1)
        expected = special.ndtri((ranks - 0.5) / count)
        if count > _MOST_POINTS:
            steps = np.linspace(expected[0], expected[-1], _MOST_POINTS)
            ranks = ranks[np.unique(np.searchsorted(expected, steps))]
        lower, upper = (
            special.ndtri(special.betaincinv(ranks, count + 1 - ranks, end))
            for end in ((1 - LEVEL) / 2, (1 + LEVEL) / 2)
        )
        return cls(expected[ranks - 1], np.sort(residuals)[ranks - 1], lower, upper, kind)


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
