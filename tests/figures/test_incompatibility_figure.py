import numpy as np

from dme_core.figures.incompatibility import prior_against_posterior
from dme_core.robust.simulation.adjustment import SimulationPosterior, incompatible_summaries


def test_the_figure_marks_the_flagged_summary_and_keeps_names_as_text():
    gamma = np.random.default_rng(1).laplace([0, -6], 0.5, (2, 200, 2))
    names = ("<i>level</i>", "$tails$")
    result = SimulationPosterior(
        ("a",), gamma[..., :1], {"gamma": gamma}, summaries=names, form="mean"
    )
    figure = prior_against_posterior(incompatible_summaries(result))
    assert [(trace.name, list(trace.y)) for trace in figure.data[1:]] == [
        ("Posterior", [0]),
        ("Cannot be matched", [1]),
    ]
    assert figure.layout.yaxis.ticktext == ("&lt;i&gt;level&lt;/i&gt;", "<b>&#36;tails&#36;</b>")
