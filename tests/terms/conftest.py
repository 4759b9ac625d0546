import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    rows = 240
    return pd.DataFrame(
        {
            "y": rng.normal(size=rows),
            "x": rng.normal(size=rows),
            "z": rng.gamma(2, size=rows),
            "k": rng.integers(1, 5, rows),
            "a": rng.choice(["p", "q", "r"], rows),
            "b": rng.choice(["u", "v"], rows),
            "flag": rng.random(rows) < 0.5,
        }
    )
