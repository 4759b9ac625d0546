"""Checks of the noise, suited to the family."""

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.posterior import Posterior
from dme_core.models.projectors import LeastSquares
from dme_core.summaries.checks.binary import binary_checks
from dme_core.summaries.checks.findings import FALSE_ALARMS, Finding, Quantiles, ResidualChecks
from dme_core.summaries.checks.spread import LARGE_RATIO, Comparison, compare_spread
from dme_core.summaries.checks.surveyed import Surveyed
from dme_core.terms.rows import Rows

LARGE_SKEW, LARGE_KURTOSIS = 0.5, 1.0
_LEAST_ROWS, _FEW_VALUES, _PILED = 20, 10, 0.2
_MOST_LEVERAGE = 0.9
_DESIGN_NOTE = (
    "The tests follow the design, and the coefficients' intervals allow for unequal spread."
)


def residual_checks(posterior: Posterior) -> ResidualChecks:
    """A numeric outcome is judged about the full fit, so a wrong mean is not blamed on noise."""
    if posterior.family.link is not None:
        return binary_checks(posterior)
    residuals = _standardised(posterior)
    usable, notes = np.isfinite(residuals), _notes(posterior)
    kept = residuals[usable]
    if len(kept) < _LEAST_ROWS:
        few = f"Spread and tails were not checked: that takes at least {_LEAST_ROWS} residuals."
        return ResidualChecks((), (few, *notes), residuals)
    findings, spreads, response, design = [], [], posterior.response, None
    if response.survey is not None:
        design = Surveyed(response.survey.for_rows(usable), response.sizes[usable])
        notes = (*notes, _DESIGN_NOTE)
    if fitted := compare_spread(
        kept, posterior.mean_outcome[usable], "the fitted values", design=design
    ):
        findings.append(fitted.finding("Spread by fitted value"))
        spreads.append(fitted.spread)
    if each := _by_predictor(posterior, kept, usable, design):
        flagged = [
            c for c in each if c.ratio >= LARGE_RATIO and c.p_value * len(each) < FALSE_ALARMS
        ]
        worst = (
            max(flagged, key=lambda c: c.ratio) if flagged else min(each, key=lambda c: c.p_value)
        )
        findings.append(worst.finding("Spread by predictor", len(each)))
        spreads.append(worst.spread)
    if not spreads:
        notes = (*notes, "Spread was not checked: the rows do not make two large enough groups.")
    quantiles = Quantiles.of(residuals, "Standardised residual", response)
    return ResidualChecks(
        (*findings, *_shape(kept, design)), notes, residuals, quantiles, tuple(spreads)
    )


def _standardised(posterior: Posterior) -> Floats:
    """A row pulls the fit toward itself by its leverage, which the posterior variance shows."""
    data, response = posterior.data, posterior.response
    raw = np.sqrt(response.precision) * (response.values - posterior.mean_outcome)
    power, sizes = posterior.settings.alpha / response.design_effect, response.sizes
    pulls = power * response.weights * posterior.outcome_variance
    basis = LeastSquares(data.matrix, response, data.design.intercept).basis
    anchor = np.vecdot(basis, basis)
    leverage = np.maximum(
        anchor, np.minimum(pulls / np.mean(sizes * raw**2 + pulls), _MOST_LEVERAGE)
    )
    residuals = raw / np.sqrt(np.where(anchor < 0.99, 1 - leverage, np.nan))
    return residuals / np.sqrt(np.nansum(sizes * residuals**2) / (sizes @ np.isfinite(residuals)))


def _by_predictor(
    posterior: Posterior, residuals: Floats, usable: Array, design: Surveyed | None
) -> list[Comparison]:
    data, settings = posterior.data, posterior.settings
    weights = settings.weights if settings.kind_of_weight == "precision" else None
    rows = Rows(data.table).where(usable)
    # Weights that are not precisions show as a spread that grows with them.
    names = dict.fromkeys(
        filter(None, (*data.formula.term_columns, *data.predictors.names, weights))
    )
    each = (compare_spread(residuals, rows[n], n, rows.holds(n, "date"), design) for n in names)
    return [comparison for comparison in each if comparison]


def _independent_shape(residuals: Floats) -> tuple[float, float, float, float]:
    from scipy import stats

    return (
        stats.skew(residuals),
        stats.skewtest(residuals).pvalue,
        stats.kurtosis(residuals),
        stats.kurtosistest(residuals, alternative="greater").pvalue,
    )


def _shape(residuals: Floats, design: Surveyed | None) -> tuple[Finding, Finding]:
    measure = _independent_shape if design is None else design.shape
    skew, skew_p, excess, excess_p = measure(residuals)
    side = "high" if skew > 0 else "low"
    return (
        Finding.judged(
            "Skew",
            skew,
            skew_p,
            abs(skew) >= LARGE_SKEW,
            f"The residuals' skewness is {abs(skew):.2f}, toward {side} values",
            "A normal curve misstates single outcomes: try a transformation or the density family.",
        ),
        Finding.judged(
            "Heavy tails",
            excess,
            excess_p,
            excess >= LARGE_KURTOSIS,
            f"The residuals' excess kurtosis is {excess:.2f}",
            "Extreme rows are commoner than a normal curve allows: see if a robust fit agrees.",
        )
        if excess > 0
        else Finding("Heavy tails", False, "The tails are no heavier than normal.", excess, 1.0),
    )


def _notes(posterior: Posterior) -> tuple[str, ...]:
    values, codes = np.unique(posterior.response.values, return_inverse=True)
    counts = np.bincount(codes, posterior.response.sizes)
    notes, fullest = [], counts.argmax()
    whole = "the population" if posterior.response.sampled else "rows"
    if len(values) <= min(_FEW_VALUES, counts.sum() / 3):
        notes.append(
            f"The outcome takes only {len(values)} values, so its noise cannot be normal. The "
            "mean can still be checked, but not the chance of a single outcome."
        )
    elif counts[fullest] >= max(_PILED * counts.sum(), 5):
        notes.append(
            f"The outcome is exactly {values[fullest]:g} in {counts[fullest] / counts.sum():.0%} "
            f"of {whole}, which normal noise cannot produce."
        )
    if posterior.settings.family == "density":
        notes.append(
            "These checks are of the anchor's normal noise. The density fit does not assume it: "
            "its conditional densities show the shape that it found."
        )
    return tuple(notes)
