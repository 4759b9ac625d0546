"""What the summary R² does not see: the noise's spread and tails, and prediction of new rows."""

from dme_core.summaries.checks.findings import Finding, Quantiles, ResidualChecks, Spread
from dme_core.summaries.checks.loo import LooComparison, compare_loo
from dme_core.summaries.checks.residuals import residual_checks

__all__ = [
    "Finding",
    "LooComparison",
    "Quantiles",
    "ResidualChecks",
    "Spread",
    "compare_loo",
    "residual_checks",
]
