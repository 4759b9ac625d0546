"""The cells of a text file or a sheet, as text, before any of them has a meaning."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dme_core.arrays import Array

PADDING = " \t\r\n\0\u00a0\u200b\u202f\u3000\ufeff\x1a"


def raw_bytes(cells: pa.ChunkedArray) -> list[Array]:
    """The bytes behind the cells, which are quick to search. They may hold other rows too."""
    return [np.frombuffer(chunk.buffers()[-1] or b"", np.int8) for chunk in cells.chunks]


def _may_be_padded(chunk: pa.StringArray, text: Array) -> bool:
    # As signed bytes, all that is not ASCII lies below the space too.
    if text.min(initial=127) > ord(" "):
        return False
    starts = np.frombuffer(chunk.buffers()[1], np.int32)[chunk.offset :][: len(chunk) + 1]
    return any(text.take(edge, mode="clip").min() <= ord(" ") for edge in (starts, starts - 1))


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cells without stray spaces, and null where nothing is left."""
    if not any(map(_may_be_padded, cells.chunks, raw_bytes(cells))):
        return cells
    cells = pc.utf8_trim(cells, PADDING)
    lengths = pc.binary_length(cells)
    return pc.if_else(pc.equal(lengths, 0), None, cells) if pc.min(lengths).as_py() == 0 else cells


def cells_of(rows: Sequence[Sequence[str]], width: int) -> pa.Table:
    return pa.table(
        {
            str(j): pa.array(
                [(row[j] or None) if j < len(row) else None for row in rows], pa.string()
            )
            for j in range(width)
        }
    )


@dataclass(frozen=True)
class Grid:
    cells: pa.Table
    rows: Array  # each row's number in the file, as a spreadsheet counts
    separator: str | None = None  # None for a sheet
    width: int = 0  # of the usual row of a text file
    widths: dict[int, int] = field(default_factory=dict)  # of the others, by row number

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> "Grid":
        return replace(self, cells=self.cells[part], rows=self.rows[part])

    def without(self, numbers: Sequence[int] | Array) -> "Grid":
        if not len(numbers):
            return self
        keep = ~np.isin(self.rows, numbers)
        return replace(self, cells=self.cells.filter(keep), rows=self.rows[keep])

    def cleaned(self) -> "Grid":
        """Without stray spaces and empty rows."""
        columns = [trimmed(column) for column in self.cells.columns]
        empty = np.full(len(self), all(column.null_count for column in columns))
        for column in columns:
            if empty.any():
                empty &= column.is_null().to_numpy()
        grid = replace(self, cells=pa.table(columns, names=self.cells.column_names))
        return grid.without(self.rows[empty])

    def texts(self) -> Array:
        """A small grid as a matrix of str, with "" for an empty cell."""
        columns = [[cell or "" for cell in column.to_pylist()] for column in self.cells.columns]
        return np.array(columns, dtype=object).T
