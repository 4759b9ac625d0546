"""Two-stage models: a trusted module that feeds a doubtful one."""

from dme_core.modular.bootstrap import bootstrap
from dme_core.modular.conflict import Conflict, conflict_check
from dme_core.modular.influence import InfluencePath, path
from dme_core.modular.model import TwoModules
from dme_core.modular.prevalence import PrevalenceRate
from dme_core.modular.propensity import PropensityEffect
from dme_core.modular.sampling import posterior
from dme_core.modular.two_samples import TwoSamples

__all__ = [
    "Conflict",
    "InfluencePath",
    "PrevalenceRate",
    "PropensityEffect",
    "TwoModules",
    "TwoSamples",
    "bootstrap",
    "conflict_check",
    "path",
    "posterior",
]
