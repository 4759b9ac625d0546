"""The population's spread and shape of residuals, with tests that follow a survey design."""

from dataclasses import dataclass

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.survey import Survey
from dme_core.summaries.intervals import LEVEL


@dataclass(frozen=True, eq=False)
class Surveyed:
    """The design and the sizes of the rows that have a residual."""

    survey: Survey
    sizes: Floats

    def spread(self, residuals: Floats, groups: list[Array]) -> tuple[Floats, Floats, float]:
        """Each group's SD, the factor that gives its interval, and Brown and Forsythe's p-value."""
        sds, errors, means, influences = [], [], [], []
        for inside in groups:
            shares = self.sizes * inside / (self.sizes @ inside)
            squares = (residuals - shares @ residuals) ** 2
            variance = max(float(shares @ squares), 1e-12)
            sds.append(np.sqrt(variance))
            errors.append(self.survey.standard_error(shares * (squares / variance - 1) / 2))
            median = np.quantile(
                residuals[inside], 0.5, weights=shares[inside], method="inverted_cdf"
            )
            distances = np.abs(residuals - median)
            means.append(shares @ distances)
            influences.append(shares * (distances - means[-1]))
        masses = np.array([self.sizes @ inside for inside in groups])
        masses /= masses.sum()
        contrasts = (np.eye(len(groups)) - masses[:, None]) * np.sqrt(masses)
        p_value = self.survey.p_value(means @ contrasts, np.column_stack(influences) @ contrasts)
        return np.array(sds), np.exp(self.survey.multiplier(LEVEL) * np.array(errors)), p_value

    def shape(self, residuals: Floats) -> tuple[float, float, float, float]:
        """The skewness and its p-value, then the excess kurtosis and its p-value.

        Third and fourth powers have such noisy standard errors that a gross case would pass. So
        the tests are of the mean of z|z|, and of Geary's mean of |z|.
        """
        shares = self.sizes / self.sizes.sum()
        z = residuals - shares @ residuals
        z /= np.sqrt(shares @ z**2)
        lean, reach = shares @ (z * np.abs(z)), shares @ np.abs(z)
        # Each influence allows for the mean and the SD having been estimated.
        on_lean = z * np.abs(z) - 2 * reach * z - lean * z**2
        on_reach = np.abs(z) - (shares @ np.sign(z)) * z - reach * (z**2 + 1) / 2
        return (
            shares @ z**3,
            2 * self.survey.p_above(abs(lean), shares * on_lean),
            shares @ z**4 - 3,
            self.survey.p_above(np.sqrt(2 / np.pi) - reach, shares * on_reach),
        )
