"""The largest table that is read. Past a limit, a file is refused before the costly work."""

from dme_core.errors import InputError

MAX_BYTES = 1_000_000_000  # also once unpacked
MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 250_000_000


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"The file holds more than {MAX_BYTES // 10**6:,} MB (unpacked), which is the limit. "
            "Save only the columns that the analysis needs."
        )


def check_shape(rows: int, columns: int) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"The table has {count:,} {what}; the limit is {limit:,}.")
