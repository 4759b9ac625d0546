import numpy as np
import pytest
import statsmodels.api as sm

from tests.summaries.posteriors import known_fit, random_table


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ 0 + x + z", "y ~ x", "y ~ 1"])
@pytest.mark.parametrize("options", [{}, {"weights": "w", "offset": "z"}])
def test_agrees_with_statsmodels(formula, options):
    table = random_table(25)
    fit = known_fit(formula, table, **options)
    offset, weights = (table.z, table.w) if options else (0, 1)
    oracle = sm.WLS(table.y - offset, fit.data.matrix, weights).fit()
    expected = np.column_stack([oracle.params, oracle.bse, oracle.conf_int()])
    np.testing.assert_allclose(fit.classical.coefficients, expected)
    np.testing.assert_allclose(fit.classical.fitted, oracle.fittedvalues + offset)
    assert fit.classical.sigma == pytest.approx(np.sqrt(oracle.scale))
    assert fit.classical.degrees_of_freedom == oracle.df_resid


def test_a_column_far_from_zero_keeps_its_slope_and_error():
    table = random_table()
    near = known_fit("y ~ x", table).classical.coefficients.loc["x"]
    far = known_fit("y ~ x", table.assign(x=table.x + 1e8)).classical.coefficients.loc["x"]
    np.testing.assert_allclose(far, near, rtol=1e-5)
