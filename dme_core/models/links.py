"""How a family turns the predictor into the outcome's mean, and scores an outcome."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import special

from dme_core.arrays import Floats


class Slopes(NamedTuple):
    """Of one trial's log-likelihood with respect to the predictor."""

    score: Floats
    information: Floats


class Link(ABC):
    noise_sd = 1.0  # of the latent noise, which sets the predictor's natural unit

    @abstractmethod
    def mean(self, predictor: Floats) -> Floats: ...

    @abstractmethod
    def inverse(self, mean: Floats) -> Floats: ...

    @abstractmethod
    def slopes(self, predictor: Floats, observed: Floats) -> Slopes: ...

    @abstractmethod
    def log_likelihood(self, predictor: Floats, observed: Floats) -> Floats:
        """Of a row of weight one, at unit dispersion, less what does not involve the predictor."""

    def score(self, predictor: Floats, observed: Floats) -> Floats:
        """For a canonical link."""
        mean = self.mean(predictor)
        return np.subtract(observed, mean, out=mean)


class Identity(Link):
    def mean(self, predictor: Floats) -> Floats:
        return predictor.copy()

    def inverse(self, mean: Floats) -> Floats:
        return mean

    def slopes(self, predictor: Floats, observed: Floats) -> Slopes:
        return Slopes(observed - predictor, np.ones_like(predictor))

    def log_likelihood(self, predictor: Floats, observed: Floats) -> Floats:
        return -((observed - predictor) ** 2) / 2


class Log(Link):
    _REACH = 200.0  # a wild step then gives a dreadful likelihood, not an overflow

    def mean(self, predictor: Floats) -> Floats:
        return np.exp(np.minimum(predictor, self._REACH))

    def inverse(self, mean: Floats) -> Floats:
        return np.log(mean)

    def slopes(self, predictor: Floats, observed: Floats) -> Slopes:
        mean = self.mean(predictor)
        return Slopes(observed - mean, mean)

    def log_likelihood(self, predictor: Floats, observed: Floats) -> Floats:
        return observed * np.minimum(predictor, self._REACH) - self.mean(predictor)


class Logit(Link):
    noise_sd = np.pi / np.sqrt(3)

    def mean(self, predictor: Floats) -> Floats:
        # Several times faster than scipy's expit. Overflow gives the right limit, zero.
        odds_against = np.negative(predictor)
        with np.errstate(over="ignore"):
            np.exp(odds_against, out=odds_against)
        odds_against += 1
        return np.reciprocal(odds_against, out=odds_against)

    def inverse(self, mean: Floats) -> Floats:
        return special.logit(mean)

    def slopes(self, predictor: Floats, observed: Floats) -> Slopes:
        mean = self.mean(predictor)
        return Slopes(observed - mean, mean * (1 - mean))

    def log_likelihood(self, predictor: Floats, observed: Floats) -> Floats:
        """Of one trial, averaged over outcomes that are events with probability `observed`."""
        # In place, because fresh arrays would cost more than the logarithms.
        result, scratch = observed * predictor, np.copysign(predictor, -1.0)
        result -= np.maximum(predictor, 0)
        result -= np.log1p(np.exp(scratch, out=scratch), out=scratch)
        return result


class Probit(Link):
    _REACH = 35.0  # the normal tail is still a double here

    def mean(self, predictor: Floats) -> Floats:
        return special.ndtr(predictor)

    def inverse(self, mean: Floats) -> Floats:
        return special.ndtri(mean)

    def slopes(self, predictor: Floats, observed: Floats) -> Slopes:
        distance = np.minimum(np.abs(predictor), self._REACH)
        tail, density = special.ndtr(-distance), np.exp(-(distance**2) / 2) / np.sqrt(2 * np.pi)
        ratio = density / (tail * (1 - tail))
        error = np.where(predictor > 0, tail - (1 - observed), observed - tail)
        return Slopes(ratio * error, ratio * density)

    def score(self, predictor: Floats, observed: Floats) -> Floats:
        return self.slopes(predictor, observed).score

    def log_likelihood(self, predictor: Floats, observed: Floats) -> Floats:
        tail = special.ndtr(-np.minimum(np.abs(predictor), self._REACH))
        in_tail = np.where(predictor > 0, 1 - observed, observed)
        return in_tail * np.log(tail) + (1 - in_tail) * np.log1p(-tail)
