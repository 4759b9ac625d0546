"""Is my model adequate, and does my coefficient move?"""

from dme_core.ui import binary_view, convergence_view, density_view, diagnosis, projection_view
from dme_core.ui.watching import require_fit

fit = require_fit()
anchor = projection_view.projected(fit)
diagnosis.opening(anchor)
projection_view.notes(fit)
convergence_view.warning(fit)
if fit.settings.family == "density":
    density_view.section(fit)
diagnosis.panels(fit, anchor)
diagnosis.what_was_fitted(fit)
binary_view.section(anchor)
diagnosis.coefficients(anchor)
convergence_view.details(fit)
