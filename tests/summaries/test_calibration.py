import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from statsmodels.stats.proportion import proportion_confint

from dme_core.errors import InputError
from dme_core.models.response import Response
from dme_core.summaries.calibration import calibration


def response(values, weights=1.0):
    zeros = np.zeros(len(values))
    return Response(np.asarray(values, float), zeros + weights, zeros, "y = 1")


@pytest.mark.parametrize("bins", [1, 5, 10])
def test_bins_are_scikit_learns_and_intervals_are_wilsons(bins):
    rng = np.random.default_rng(0)
    predicted = rng.random(600)
    events = rng.random(600) < predicted**2
    table = calibration(predicted, response(events), bins)
    observed, mean = calibration_curve(events, predicted, n_bins=bins, strategy="quantile")
    np.testing.assert_allclose(table[["observed", "predicted"]].T, [observed, mean])
    ends = proportion_confint(observed * 600 / bins, 600 // bins, method="wilson")
    np.testing.assert_allclose(table[["lower", "upper"]].T, ends, atol=1e-12)


def test_trials_count_as_that_many_rows():
    rng = np.random.default_rng(1)
    predicted, trials = rng.random(40), rng.integers(1, 30, 40)
    successes = rng.binomial(trials, predicted)
    events = np.concatenate([np.arange(n) < k for k, n in zip(successes, trials, strict=True)])
    pd.testing.assert_frame_equal(
        calibration(predicted, response(successes / trials, trials)),
        calibration(np.repeat(predicted, trials), response(events)),
    )


def test_equal_predictions_share_a_bin():
    table = calibration(np.repeat([0.2, 0.9], [90, 10]), response(np.arange(100) >= 72), 10)
    np.testing.assert_allclose(table[["observed", "trials"]], [[0.2, 90], [1, 10]])


def test_a_numeric_outcome_is_refused():
    with pytest.raises(InputError, match="logistic"):
        calibration(np.ones(3), Response(np.ones(3), np.ones(3), np.zeros(3)))
