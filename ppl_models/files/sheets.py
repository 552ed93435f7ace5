"""A spreadsheet's sheet, as a grid of cells whose index is their row."""

import io
import zipfile
from collections.abc import Sequence
from itertools import islice
from typing import Any

import pandas as pd

from ppl_models.errors import InputError
from ppl_models.files import limits
from ppl_models.files.text import Percent, listed, name_key

_FORMATTED_ROWS = limits.HEADER_WITHIN + 100


def read_sheet(content: bytes, source: Any, sheet: str | None, wanted: Sequence[str]) -> pd.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        percentages = _percentages(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [name for name in book.sheet_names if sheet is None or name_key(name) == name_key(sheet)]
        grids = {name: _grid(book.get_sheet_by_name(name), percentages.get(name, set())) for name in names}
    except (CalamineError, zipfile.BadZipFile, SyntaxError, KeyError) as error:
        raise InputError(f"Cannot read {source} as a spreadsheet: {error}") from None
    keys = {name_key(name) for name in wanted}
    usable = [grid for grid in grids.values() if grid.size]
    if len(usable) > 1:
        usable = [grid for grid in usable if keys <= set(map(name_key, grid.head(30).to_numpy().ravel()))]
    if len(usable) != 1:
        raise InputError(
            f"Choose a sheet that holds the table with --sheet. {source} has {listed(book.sheet_names)}."
        )
    return usable[0]


def _percentages(content: bytes) -> dict[str, set[int]]:
    """By sheet, the columns that are formatted so. It also refuses what would be too large to open."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.require_bytes(sum(each.file_size for each in archive.infolist()))
        if "xl/workbook.xml" not in archive.namelist():
            return {}
    import openpyxl

    found = {}
    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
        limits.require_at_most(
            (sheet.max_row or 1) * (sheet.max_column or 1),
            limits.MOST_VALUES,
            f"cells in the range of {sheet.title!r}",
            "Delete any stray cell far from the table.",
        )
        cells = (
            cell
            for row in islice(sheet.iter_rows(), _FORMATTED_ROWS)
            for cell in row
            if cell.value is not None
        )
        found[sheet.title] = {
            cell.column - 1
            for cell in cells
            if cell.data_type == "n"
            and cell.number_format.rstrip("_) ").endswith("%")
            and "\\%" not in cell.number_format
        }
    return found


def _grid(sheet: Any, percentages: set[int]) -> pd.DataFrame:
    if sheet.start is None:
        return pd.DataFrame()
    rows = {at: row for at, row in enumerate(sheet.iter_rows()) if row.count("") < len(row)}
    grid = pd.DataFrame.from_dict(rows, orient="index", dtype=object)
    grid.columns += sheet.end[1] + 1 - grid.shape[1]
    limits.require_table_size(*grid.shape)
    # A single blank row among the rest is a row that was left empty.
    grid = grid.reindex(grid.index.union((grid.index + 1).intersection(grid.index - 1)), fill_value="")
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top in grid.index and left in grid.columns:
            grid.loc[top:bottom, left] = grid.at[top, left]
    for column in percentages.intersection(grid.columns):
        grid[column] = pd.Series(
            [Percent(cell) if type(cell) in (int, float) else cell for cell in grid[column]],
            grid.index,
            object,
        )
    return grid
