import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of real tables, which is not part of the project."""
    folder = os.environ.get("DME_REFERENCE_DATA")
    if not folder:
        pytest.skip("DME_REFERENCE_DATA does not name the folder of reference tables")
    return Path(folder)
