"""Models that users define by their log densities."""

import numpy as np
import pytest
from scipy import special

from dme_core import InputError
from dme_core.modular import TwoModules, conflict_check, path, posterior
from tests.monte_carlo import assert_means_agree


class Skewed(TwoModules):
    """φ ~ N(0, 1), and exp(ζ + 5φ) ~ Gamma(2): ζ is skewed, and moves far with each new φ."""

    trusted_names, doubtful_names, outcome = ("phi",), ("zeta",), np.array([2.0])

    def trusted_log_likelihood(self, phi):
        return -(phi[:, 0] ** 2) / 2

    def doubtful_log_likelihood(self, zeta, phi, outcome):
        return outcome * (zeta + 5 * phi) - np.exp(zeta + 5 * phi)


def test_each_phi_gets_a_whole_chain_for_zeta():
    zeta, phi = np.moveaxis(posterior(Skewed(), seed=1, draws=4_000).draws, 2, 0)
    gap = zeta + 5 * phi - special.digamma(2)
    moments = {"mean": gap, "variance": gap**2, "skew": gap**3, "link": gap * phi}
    variance, skew = special.polygamma([1, 2], 2)
    assert_means_agree(moments, {"mean": 0, "variance": variance, "skew": skew, "link": 0})


def test_without_rows_or_a_simulator_the_path_advises_the_cut():
    result = path(Skewed(), [], seed=1)
    assert (result.conflict, result.advised) == (None, 0)
    assert result.table["elpd_trusted"].isna().all()
    with pytest.raises(InputError, match="give the model a simulate"):
        conflict_check(Skewed())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"trusted_log_likelihood": lambda _, phi: 0.0}, r"trusted_log_likelihood.*shape \(2,\)"),
        ({"trusted_log_prior": lambda _, phi: None}, "returned nothing"),
        ({"trusted_log_prior": lambda _, phi: np.log(phi[:, 0] - 1)}, "NaN"),
        ({"trusted_log_prior": lambda _, phi: np.log(phi[:, 0])}, "zero at its start"),
        ({"trusted_log_likelihood": lambda _, phi: 0 * phi}, "No smooth peak.*trusted module"),
        ({"doubtful_log_likelihood": lambda _, z, p, y: z[:, 0]}, r"shape \(2, 1\)"),
        ({"report": lambda _, zeta, phi: zeta}, "report must return"),
        ({"start": lambda _: ([0, 0], [0])}, "start"),
        ({"doubtful_names": ("phi",)}, "different names"),
        ({"outcome": np.array([])}, "doubtful module is empty"),
        ({"outcome": np.array([np.nan])}, "finite number"),
    ],
)
def test_a_model_that_misbehaves_is_told_how(changes, message):
    with pytest.raises(InputError, match=message):
        posterior(type("Broken", (Skewed,), changes)())


@pytest.mark.parametrize(
    ("options", "message"),
    [({"influence": 2}, "from 0"), ({"form": "cut"}, "form must"), ({"sed": 1}, "mean 'seed'")],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        posterior(Skewed(), **options)
