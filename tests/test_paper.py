"""The paper's section 4.4, against what its own software gives on the same rows."""

import numpy as np
import pytest

import dme_core as dme

ADDITIVE = (
    "s(age) + s(bmi) + s(income_pct_poverty) + te(age, bmi) + te(age, income_pct_poverty) + "
    "education_years + region + sex + marital_status + race + seatbelt + smoker"
)


def test_a_default_fit_of_8000_meps_rows(reference_data):
    fit = dme.fit("health ~ .", dme.read_table(reference_data / "meps_8000.csv"), seed=1)
    softbart = dme.read_table(reference_data / "softbart_meps_8000.csv")["softbart_mean"]
    bmi = fit.project().coefficients.loc["bmi"]
    assert fit.converged
    assert 0.87 < fit.project().r2 < 0.93
    assert bmi["mean"] == pytest.approx(-0.0358, abs=0.001)
    assert 0.0016 < bmi["sd"] < 0.0020
    assert fit.project(ADDITIVE).r2 > 0.97
    assert np.corrcoef(fit.predict(), softbart)[0, 1] > 0.99
    assert fit.verdict().label == "inadequate"
