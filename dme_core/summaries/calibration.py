"""Whether events happen as often as a model says that they will."""

import numpy as np
import pandas as pd
from scipy import special

from dme_core.arrays import Array, Floats
from dme_core.errors import InputError
from dme_core.models.response import Response
from dme_core.models.settings import check_count
from dme_core.summaries.intervals import LEVEL

_MOST_BINS, _LEAST_BINS, _TRIALS_A_BIN = 10, 3, 30


def calibration(predicted: Floats, response: Response, bins: int | None = None) -> pd.DataFrame:
    """By bin of `predicted` probability: predicted, observed, lower, upper, trials.

    Bins hold about equal numbers of trials, and rows with the same prediction share one. As in
    the likelihood, a row counts as its trials times its weight. The interval is Wilson's, on
    `effective_trials`.
    """
    if response.event is None:
        raise InputError("Calibration needs the logistic or the probit family.")
    weights = response.weights
    if bins is None:
        bins = int(np.clip(weights.sum() // _TRIALS_A_BIN, _LEAST_BINS, _MOST_BINS))
    check_count("bins", bins, 1, 1_000)
    bin_of_row = equal_bins(predicted, weights, bins)
    trials = np.bincount(bin_of_row, weights)
    observed = np.bincount(bin_of_row, weights * response.values) / trials
    pull = special.ndtri((1 + LEVEL) / 2) ** 2 / effective_trials(response, bin_of_row)
    centre = (observed + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * observed * (1 - observed) + pull**2 / 4) / (1 + pull)
    return pd.DataFrame(
        {
            "predicted": np.bincount(bin_of_row, weights * predicted) / trials,
            "observed": observed,
            "lower": np.clip(centre - margin, 0, observed),
            "upper": np.clip(centre + margin, observed, 1),
            "trials": trials,
        }
    )


def equal_bins(predicted: Floats, weights: Floats, bins: int) -> Array:
    # Rounding must not move an edge that falls exactly on a row to the next row.
    shares = np.arange(1, bins) / bins - 1e-12
    edges = np.quantile(predicted, shares, weights=weights, method="inverted_cdf")
    return np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]


def effective_trials(response: Response, bin_of_row: Array) -> Floats:
    """The independent trials that would tell each bin's rate as well as its rows do.

    Under a design this is Korn and Graubard's size, and no more than the weights alone allow.
    """
    weights, survey = response.weights, response.survey
    trials = np.bincount(bin_of_row, weights).astype(float)
    if survey is None:
        return trials
    rates = np.bincount(bin_of_row, weights * response.values) / trials
    scores = weights * (response.values - rates[bin_of_row]) / trials[bin_of_row]
    errors = np.array(
        [survey.standard_error(scores * (bin_of_row == b)) for b in range(len(rates))]
    )
    from_design = errors**2 / np.maximum(rates * (1 - rates), 1e-12)
    from_weights = np.bincount(bin_of_row, weights**2 / response.precision) / trials**2
    widening = survey.multiplier(LEVEL) / special.ndtri((1 + LEVEL) / 2)
    return 1 / (np.maximum(from_design, from_weights) * widening**2)
