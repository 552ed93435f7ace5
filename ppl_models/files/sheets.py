"""A spreadsheet's sheet, as a grid of cells whose index is their row."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import PurePosixPath
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from ppl_models.errors import InputError
from ppl_models.files import limits
from ppl_models.files.text import Percent, listed, name_key

_FORMATTED_ROWS = limits.HEADER_WITHIN + 100
_PERCENT_FORMATS = {"9": "0%", "10": "0.00%"}  # Those that are built in, by their numbers.


def read_sheet(content: bytes, source: Any, sheet: str | None, wanted: Sequence[str]) -> pd.DataFrame:
    """Return the grid of the named sheet, or else of the only one that has the `wanted` columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        percentages = _percentages(content, sheet)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [name for name in book.sheet_names if _is_chosen(name, sheet)]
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


def _is_chosen(name: str, sheet: str | None) -> bool:
    return sheet is None or name_key(name) == name_key(sheet)


def _percentages(content: bytes, sheet: str | None) -> dict[str, set[int]]:
    """Return, by sheet, the columns that are formatted as percentages.

    It also refuses what would be too large to open. calamine does not give formats, and openpyxl refuses
    files whose other styles it dislikes.
    """
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return {}
    archive = zipfile.ZipFile(io.BytesIO(content))
    limits.require_bytes(sum(each.file_size for each in archive.infolist()))

    def elements(part: str, path: str) -> list[dict[str, str]]:
        found = ElementTree.parse(archive.open(part)).findall(path) if part in archive.namelist() else []
        return [{key.rpartition("}")[2]: value for key, value in each.items()} for each in found]

    codes = _PERCENT_FORMATS | {
        each["numFmtId"]: each["formatCode"] for each in elements("xl/styles.xml", "{*}numFmts/*")
    }
    formats = [codes.get(each.get("numFmtId", ""), "") for each in elements("xl/styles.xml", "{*}cellXfs/*")]
    styles = {at for at, code in enumerate(formats) if code.rstrip("_) ").endswith("%") and "\\%" not in code}
    targets = {each["Id"]: each["Target"] for each in elements("xl/_rels/workbook.xml.rels", "*")}
    found = {}
    for each in elements("xl/workbook.xml", "{*}sheets/*"):
        if _is_chosen(each["name"], sheet):
            xml = archive.read(str(PurePosixPath("/xl", targets[each["id"]]).relative_to("/")))
            _require_compact(xml, each["name"])
            first = takewhile(lambda cell: cell[0] <= _FORMATTED_ROWS, _filled_cells(xml))
            found[each["name"]] = {column - 1 for _, column, style in first if style in styles}
    return found


def _filled_cells(xml: bytes) -> Iterator[tuple[int, int, int]]:
    """Yield the row, the column and the style of each cell that has a value."""
    from openpyxl.utils import coordinate_to_tuple

    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag.endswith("}c") and len(element) and "r" in element.attrib:
            row, column = coordinate_to_tuple(element.attrib["r"])
            yield row, column, int(element.get("s", 0))
        elif element.tag.endswith("}row"):
            element.clear()


def _require_compact(xml: bytes, name: str) -> None:
    """Refuse a sheet whose values lie too far apart.

    calamine sets memory aside for the whole range that a sheet's values span.
    """
    from openpyxl.utils import coordinate_to_tuple

    opened = (element for _, element in ElementTree.iterparse(io.BytesIO(xml), ["start"]))
    stated = next((each for each in opened if each.tag.endswith(("}dimension", "}sheetData"))), None)
    corner = "A1" if stated is None else stated.get("ref", "A1").rpartition(":")[2]
    rows, columns = coordinate_to_tuple(corner)
    if rows * columns > limits.MOST_VALUES:  # The stated range also covers cells that are merely formatted.
        rows, columns, _ = map(max, zip((1, 1, 0), *_filled_cells(xml), strict=True))
    remedy = "Delete any stray cell far from the table."
    limits.require_at_most(rows * columns, limits.MOST_VALUES, f"cells in the range of {name!r}", remedy)


def _grid(sheet: Any, percentages: set[int]) -> pd.DataFrame:
    if sheet.start is None:
        return pd.DataFrame()
    rows = {at: row for at, row in enumerate(sheet.iter_rows()) if row.count("") < len(row)}
    grid = pd.DataFrame.from_dict(rows, orient="index", dtype=object)
    grid.columns += sheet.end[1] + 1 - grid.shape[1]
    # A single blank row among the rest is a row that was left empty.
    grid = grid.reindex(grid.index.union((grid.index + 1).intersection(grid.index - 1)), fill_value="")
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top in grid.index and left in grid.columns:
            grid.loc[top:bottom, left] = grid.at[top, left]
    for column in grid:
        cells = [
            _number(cell, column in percentages) if type(cell) is float else cell for cell in grid[column]
        ]
        grid[column] = pd.Series(cells, grid.index, object)
    return grid


def _number(value: float, is_percentage: bool) -> float:
    """Return a cell's number in the type that the sheet shows.

    A sheet has one type of number, and shows a whole one as an integer.
    """
    if is_percentage:
        return Percent(value)
    return int(value) if value.is_integer() and abs(value) <= 2**53 else value
