"""Inference that survives outliers and a wrong error model."""

from dme_core.robust.methods import METHODS, posterior
from dme_core.robust.regression import Unsuitable
from dme_core.robust.result import RobustPosterior
from dme_core.robust.simulation import incompatible_summaries, simulation_posterior
from dme_core.robust.stress import stress_test
from dme_core.robust.stress_result import StressTest

__all__ = [
    "METHODS",
    "RobustPosterior",
    "StressTest",
    "Unsuitable",
    "incompatible_summaries",
    "posterior",
    "simulation_posterior",
    "stress_test",
]
