"""Roughly how much memory a workspace holds."""

from collections.abc import Mapping

import numpy as np
import pandas as pd


def bytes_held(root: object) -> int:
    """The arrays, tables and files within reach of `root`, each counted once."""
    total, seen, pending = 0, set(), [root]
    while pending:
        item = pending.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, np.ndarray):
            total += item.nbytes
        elif isinstance(item, pd.DataFrame | pd.Series):
            total += int(np.sum(item.memory_usage(deep=True)))
        elif isinstance(item, bytes):
            total += len(item)
        elif isinstance(item, Mapping):
            pending.extend(list(item.values()))
        elif isinstance(item, list | tuple):
            pending.extend(item)
        elif type(item).__module__.startswith("dme_core"):
            pending.append(getattr(item, "__dict__", None))
    return total
