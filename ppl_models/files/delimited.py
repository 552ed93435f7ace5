"""Text with a separator, as a grid of cells."""

import csv
import io
import re
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow.csv

from ppl_models.errors import InputError
from ppl_models.files import limits
from ppl_models.files.table import Reading

_SAMPLE_LINES, _SAMPLE_CHARACTERS = limits.HEADER_WITHIN + 60, 4_000_000
# A table has too few words to tell code pages apart. Given a second one, the detector misreads a tenth of
# Western files, and may read a training file and a later one differently.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def decode(content: bytes, source: Any, given: str | None) -> tuple[str, list[str]]:
    """Return the text, and a note of the encoding if that had to be assumed."""
    import chardet

    encoding = given or str(
        chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    )
    try:
        text = content.decode(encoding)
    except (LookupError, UnicodeError) as error:
        raise InputError(f"Cannot read {source} as {encoding}: {error}. See --encoding.") from None
    if given or text.isascii() or encoding.lower().startswith("utf"):
        return text, []
    sample = next(word[0] for word in re.finditer(r"[^\s,;|\"]+", text) if not word[0].isascii())
    return text, [
        f"The text is not Unicode, and was read as {encoding}, as in {sample[:40]!r}. If that looks wrong,"
        " give --encoding, such as cp1250 or mac_roman."
    ]


def read_delimited(text: str, source: Any, reading: Reading) -> tuple[pd.DataFrame, str]:
    """Return the grid of cells, whose index is their place in the file, and the separator."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    # pandas and R leave a lone carriage return in a cell unquoted. It ends rows only if it ends the first.
    text = text.replace("\r", "\n" if "\r" in text[:_SAMPLE_CHARACTERS].partition("\n")[0] else " ")
    if "\x00" in text:
        raise InputError(
            f"{source} holds NUL bytes, so it is not a text table. If it is UTF-16, give --encoding."
        )
    head = text[:_SAMPLE_CHARACTERS]
    sep = {"tab": "\t", "\\t": "\t"}.get(reading.sep or "", reading.sep) or _separator(head)
    if len(sep) != 1:
        raise InputError(f"--sep must be one character, or 'tab'; got {sep!r}.")
    if (comments := re.match(r"(#.*\n)+", head)) and '"' in comments[0]:
        # A quote in a comment would swallow the lines below it.
        text = re.sub(r"(?m)^(#\s).*", r"\1", comments[0]) + text[comments.end() :]
    try:
        rows = csv.reader(io.StringIO(text[:_SAMPLE_CHARACTERS]), delimiter=sep, skipinitialspace=True)
        widths = list(map(len, islice(rows, _SAMPLE_LINES))) or [1]
        # Lines above the header are narrower than the table, or there are none but the header.
        above = 1 + sum(width < max(widths) for width in widths)
        limits.require_table_size(text.rstrip("\n").count("\n") + 1 - above, max(widths))
        grid = _regular_grid(text, sep, widths)
        return _ragged_grid(text, sep, max(widths)) if grid is None else grid, sep
    except (csv.Error, pd.errors.ParserError) as error:
        cause = re.sub(r".*C error: ", "", str(error)).strip()
        raise InputError(
            f"Cannot read {source} as a table separated by {sep!r}: {cause}. Check quotes and --sep."
        ) from None


def _regular_grid(text: str, sep: str, widths: list[int]) -> pd.DataFrame | None:
    """Return the grid as Arrow reads it, or None if it cannot.

    Arrow is many times faster, but needs a row on each line, all of one width, with no padding.
    """
    if len(widths) < _SAMPLE_LINES or len(set(widths)) > 1 or sep == " " or not sep.isascii():
        return None
    if f"{sep} " in text[:_SAMPLE_CHARACTERS] and f'{sep} "' in text:
        return None
    names = list(map(str, range(widths[0])))
    try:
        cells = pyarrow.csv.read_csv(
            pyarrow.py_buffer(text.encode()),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=sep, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.large_string())),
        )
    except pyarrow.ArrowInvalid:
        return None
    if len(cells) != text.count("\n") + (not text.endswith("\n")):
        return None
    return pd.DataFrame({at: pd.arrays.ArrowStringArray(each) for at, each in enumerate(cells.columns)})


def _ragged_grid(text: str, sep: str, width: int) -> pd.DataFrame:
    grid = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=sep,
        header=None,
        names=range(width + 4),  # Some to spare, for a stray separator or a remark at the end of a row.
        index_col=False,
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    if width == 1 or not re.search(r"\n *\n", text):
        return grid
    # An empty line is no row, though a line of separators is.
    lengths = pd.Series(map(len, csv.reader(io.StringIO(text), delimiter=sep, skipinitialspace=True)))
    return grid[grid[0].ne("") | lengths.gt(1).reindex(grid.index, fill_value=False)]


def _separator(head: str) -> str:
    import clevercsv

    lines = [line[:2000] for line in head.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if line.strip()]
    last = ([line for line in lines if not line.startswith("#")] or lines)[-40:]
    if 2 * sum("  " in line.strip() and not re.search(r"[;\t|]|\D,|,\D", line) for line in last) > len(last):
        return " "  # The columns are aligned.
    # Single spaces separate only where names are quoted, as R writes them.
    quoted = any(re.fullmatch(r'"[^"]*"( "[^"]*")+', line) for line in lines)
    delimiters = ",;\t| " if quoted else ",;\t|"
    dialect = clevercsv.Detector().detect("\n".join(last), delimiters=list(delimiters))
    return (dialect and dialect.delimiter) or ","
