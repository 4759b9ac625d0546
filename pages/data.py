"""Was my table read correctly?"""

from dme_core.ui import loading, table_view
from dme_core.ui.session import current_workspace
from dme_core.ui.widgets import next_step

dataset = current_workspace().dataset
table_view.opening(dataset)
loading.reading_problem()
if dataset is None:
    loading.sources()
else:
    next_step("fit", "Choose a model")
    loading.other_sources(dataset)
    loading.sheet_picker(dataset)
    table_view.contents(dataset)
