"""One sheet of an Excel or OpenDocument workbook to a grid of cells."""

import io
from typing import Any

import numpy as np

from dme_core.errors import InputError
from dme_core.tables import limits
from dme_core.tables.grid import Grid, cells_of
from dme_core.tables.record import Record, listing


def grid_of(data: bytes, record: Record) -> Grid:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    record.sheets = tuple(sheet.name for sheet in sheets)
    wanted = record.options.sheet
    if wanted is not None and wanted not in record.sheets:
        raise InputError(f"There is no sheet '{wanted}'. There are {listing(record.sheets, 20)}.")
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    is_excel = b"opendocument" not in data[:100]  # calamine gives no merged cells otherwise
    name = ""
    rows: list[list[Any]] = []
    for candidate in [wanted] if wanted else visible:
        sheet = book.get_sheet_by_name(candidate, load_merged_cells=is_excel)
        limits.check_shape(sheet.height, sheet.width)
        values = sheet.to_python(skip_empty_area=False)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges if is_excel else ():
            for row in values[top + 1 : bottom + 1]:  # a value merged downwards is every row's
                row[left : left + 1] = values[top][left : left + 1]
        is_data = _holds_data(values)
        if is_data or len(values) > len(rows):
            name, rows = candidate, values
        if is_data:
            break
    if not rows:
        raise InputError(f"The sheet '{wanted}' is empty." if wanted else "The workbook is empty.")
    others = [other for other in record.sheets if other != name]
    record.note(f"Read the sheet '{name}'" + (f", not {listing(others)}" if others else ""))
    cells = cells_of([[_text(value) for value in row] for row in rows], len(rows[0]))
    return Grid(cells, np.arange(1, len(rows) + 1)).cleaned()


def _holds_data(rows: list[list[Any]]) -> bool:
    """Unlike a cover or a codebook, data has several rows with a number and something else."""
    numbered = (row for row in rows[:200] if any(isinstance(value, float | int) for value in row))
    return sum(len(row) - row.count("") > 1 for row in numbered) >= 3


def _text(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    # A stored 1.234 is no thousand, and 1.2340 cannot be taken for one.
    return f"{text}0" if text[-4:-3] == "." else text
