"""Was my table read correctly?"""

from dme_core.ui import loading, table_view
from dme_core.ui.session import current_workspace
from dme_core.ui.widgets import next_step

dataset = current_workspace().dataset
table_view.opening(dataset)
loading.reading_problem()
if dataset is not None:
    next_step("fit", "Choose a model")
    loading.sheet_picker(dataset)
    table_view.contents(dataset)
loading.sources()
