"""The panels that Diagnose shows for the anchor, and Refine for a richer summary."""

from dme_core.figures import draws, predictions
from dme_core.summaries.projection import Projection
from dme_core.ui.widgets import panel
from dme_core.ui.wording import outcome_of


def r2_panel(projection: Projection, subject: str) -> None:
    panel(
        f"How much does {subject} capture?",
        draws.r2_posterior(projection.r2_draws, projection.r2),
        f"Summary R² is the share of the flexible fit that {subject} reproduces, not the share "
        "of the outcome explained. Overall is for the average of the draws.",
        "r2",
    )


def predictions_panel(projection: Projection, subject: str) -> None:
    outcome = outcome_of(projection.posterior.data.formula)
    panel(
        "Do the predictions agree?",
        predictions.projected_against_full(projection.full, projection.projected, outcome),
        f"The projection is the closest that {subject} can come to the flexible fit. Points off "
        "the line are rows where it falls short.",
        "predictions",
    )
