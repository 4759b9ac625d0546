"""Whether events happen as often as a model says that they will."""

import numpy as np
import pandas as pd
from scipy import special

from dme_core.arrays import Floats
from dme_core.errors import InputError
from dme_core.models.response import Response
from dme_core.models.settings import check_count
from dme_core.summaries.intervals import LEVEL

_MOST_BINS, _LEAST_BINS, _TRIALS_A_BIN = 10, 3, 30


def calibration(predicted: Floats, response: Response, bins: int | None = None) -> pd.DataFrame:
    """By bin of `predicted` probability: predicted, observed, lower, upper, trials.

    Bins hold about equal numbers of trials, and rows with the same prediction share one. As in
    the likelihood, a row counts as its trials times its weight. The interval is Wilson's.
    """
    if response.event is None:
        raise InputError("Calibration needs the logistic or the probit family.")
    weights = response.weights
    if bins is None:
        bins = int(np.clip(weights.sum() // _TRIALS_A_BIN, _LEAST_BINS, _MOST_BINS))
    check_count("bins", bins, 1, 1_000)
    # Rounding must not move an edge that falls exactly on a row to the next row.
    shares = np.arange(1, bins) / bins - 1e-12
    edges = np.quantile(predicted, shares, weights=weights, method="inverted_cdf")
    _, bin_of_row = np.unique(np.searchsorted(edges, predicted), return_inverse=True)
    trials = np.bincount(bin_of_row, weights)
    observed = np.bincount(bin_of_row, weights * response.values) / trials
    pull = special.ndtri((1 + LEVEL) / 2) ** 2 / trials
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
