"""Is my model adequate, and does my coefficient move?"""

from dme_core.ui import convergence_view, diagnosis
from dme_core.ui.watching import require_fit

fit = require_fit()
diagnosis.opening(fit)
convergence_view.warning(fit)
diagnosis.panels(fit)
diagnosis.what_was_fitted(fit)
diagnosis.coefficients(fit)
convergence_view.details(fit)
