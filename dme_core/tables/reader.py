"""The one way in for a table."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from dme_core.errors import InputError
from dme_core.tables.options import ReadOptions

Source = str | Path | bytes | BinaryIO


@dataclass(frozen=True)
class Reading:
    table: pd.DataFrame
    decisions: tuple[str, ...] = ()
    labels: dict[str, str] = field(default_factory=dict)
    sheets: tuple[str, ...] = ()


def read(source: Source, name: str | None = None, options: ReadOptions | None = None) -> Reading:
    try:
        if isinstance(source, str | Path):
            source = Path(source).read_bytes()
        data = source if isinstance(source, bytes) else source.read()
        table = pd.read_csv(io.BytesIO(data), keep_default_na=False, na_values=["", "NA"])
    except (OSError, ValueError) as error:
        raise InputError(f"The file cannot be read: {error}") from error
    return Reading(table, ("Read as comma-separated text.",))


def read_table(source: Source, **options: Any) -> pd.DataFrame:
    return read(source, options=ReadOptions(**options)).table
