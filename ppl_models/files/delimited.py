"""Text with a separator, as a grid of cells."""

import csv
import io
import re
from itertools import islice
from typing import Any

import pandas as pd

from ppl_models.errors import InputError
from ppl_models.files import limits
from ppl_models.files.table import Reading

_SAMPLE_LINES, _SAMPLE_CHARACTERS = limits.HEADER_WITHIN + 60, 4_000_000
_NEARLY = 0.85
# How the letters of other code pages look in Windows-1252.
_SIGN_IN_WORD = re.compile(
    rb"[A-Za-z][\x80-\x91\x93-\x95\x98-\x9b][a-z]|[\xa3\xa5\xaf\xb3\xb9][a-z\xe0-\xff]|[a-z]\x9f"
)
_ACCENTED = re.compile(rb"[\xc0-\xd6\xd8-\xff]")


def _encoding(content: bytes, source: Any) -> str:
    """Only Unicode can be recognised for sure. Windows-1252 is taken if no other letters are likelier.

    A detector's own choice will not do: tables have so few words that it mostly gives wrong letters.
    """
    if content.isascii() and b"\x00" not in content:
        return "ascii"
    import chardet

    lines = b"".join(islice((line for line in io.BytesIO(content) if not line.isascii()), 2000))
    sample = content if b"\x00" in content else re.sub(rb"[\d.]+", b"", lines)
    best, *others = chardet.detect_all(sample, True, encoding_era=chardet.EncodingEra.MODERN_WEB)
    if str(best["encoding"]).lower().startswith("utf"):
        return str(best["encoding"])
    western = lines.decode("cp1252", "replace")
    likely = (
        each["encoding"] for each in (best, *others) if each["confidence"] >= _NEARLY * best["confidence"]
    )
    agreed = any(name and lines.decode(name, "replace") == western for name in likely)
    if (agreed or not _ACCENTED.search(lines)) and not _SIGN_IN_WORD.search(lines):
        return "cp1252"
    raise InputError(f"{source} is not Unicode text. Name its encoding, as in --encoding cp1252.")


def _decode(content: bytes, source: Any, encoding: str) -> str:
    try:
        return content.decode(encoding)
    except (LookupError, UnicodeError) as error:
        raise InputError(f"Cannot read {source} as {encoding}: {error}. See --encoding.") from None


def read_delimited(content: bytes, source: Any, reading: Reading) -> tuple[pd.DataFrame, str]:
    """And its separator."""
    text = _decode(content, source, reading.encoding or _encoding(content, source))
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    # pandas and R leave a lone carriage return in a cell unquoted. It ends rows only if it ends the first.
    text = text.replace("\r", "\n" if "\r" in text.partition("\n")[0] else " ")
    if "\x00" in text:
        raise InputError(
            f"{source} holds NUL bytes, so it is not a text table. If it is UTF-16, give --encoding."
        )
    limits.require_table_size(lines := text.count("\n") - limits.HEADER_WITHIN, 1)
    head = text[:_SAMPLE_CHARACTERS]
    sep = {"tab": "\t", "\\t": "\t"}.get(reading.sep or "", reading.sep) or _separator(head)
    if len(sep) != 1:
        raise InputError(f"--sep must be one character, or 'tab'; got {sep!r}.")
    if head.startswith("#"):  # A quote in a comment would swallow the lines below it.
        text = re.sub(
            r"\A(#.*\n)+",
            lambda comments: (
                re.sub(r"(?m)^(#\s).*", r"\1", comments[0]) if '"' in comments[0] else comments[0]
            ),
            text,
        )
    try:
        rows = csv.reader(io.StringIO(text[:_SAMPLE_CHARACTERS]), delimiter=sep, skipinitialspace=True)
        width = max(map(len, islice(rows, _SAMPLE_LINES)), default=1)
        limits.require_table_size(lines, width)
        grid = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=sep,
            header=None,
            names=range(width + 1),  # One to spare, for a stray separator at the end of a row.
            index_col=False,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        cause = re.sub(r".*C error: ", "", str(error)).strip()
        raise InputError(
            f"Cannot read {source} as a table separated by {sep!r}: {cause}. Check quotes and --sep."
        ) from None
    if width > 1 and re.search(r"\n *\n", text):  # An empty line is no row, though a line of separators is.
        lengths = map(len, csv.reader(io.StringIO(text), delimiter=sep, skipinitialspace=True))
        grid = grid[
            grid[0].ne("")
            | pd.Series([length > 1 for length in lengths]).reindex(grid.index, fill_value=False)
        ]
    return grid, sep


def _separator(head: str) -> str:
    import clevercsv

    lines = [line[:2000] for line in head.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if line.strip()]
    sample = "\n".join(([line for line in lines if not line.startswith("#")] or lines)[-40:])
    # Spaces separate only where names are quoted, as R writes them.
    quoted = any(re.fullmatch(r'"[^"]*"( "[^"]*")+', line) for line in lines)
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|", *" " * quoted])
    return (dialect and dialect.delimiter) or ","
