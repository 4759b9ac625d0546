"""Inference that survives outliers and a wrong error model."""

from dme_core.robust.methods import METHODS, posterior
from dme_core.robust.regression import Unsuitable
from dme_core.robust.result import RobustPosterior

__all__ = ["METHODS", "RobustPosterior", "Unsuitable", "posterior"]
