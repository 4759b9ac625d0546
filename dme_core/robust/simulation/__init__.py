"""Posteriors given summaries alone, by simulation: ABC and synthetic likelihood."""

from dme_core.robust.simulation.adjustment import incompatible_summaries
from dme_core.robust.simulation.own_model import simulation_posterior
from dme_core.robust.simulation.regressions import abc, synthetic

__all__ = ["abc", "incompatible_summaries", "simulation_posterior", "synthetic"]
