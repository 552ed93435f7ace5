"""Sizes past which input is refused, before memory is spent on it."""

from ppl_models.errors import InputError

MOST_FILE_BYTES = 1_000_000_000
MOST_ROWS = 2_000_000
MOST_COLUMNS = 1_000
MOST_FEATURES = 1_000
MOST_VALUES = 100_000_000
MOST_CLASSES = 50
MOST_TARGETS = 20
MOST_LEVELS = 40  # With more, a category has partially pooled effects in place of indicators.
MOST_GROUPS = 100_000
FEWEST_ROWS = 4
HEADER_WITHIN = 200  # Lines.


def require_at_most(count: int, limit: int, what: str, remedy: str) -> None:
    """Refuse a count that is past its limit, and name the remedy."""
    if count > limit:
        raise InputError(f"There are {count:,} {what}; the limit is {limit:,}. {remedy}")


def require_bytes(count: int) -> None:
    """Refuse a file that is too large."""
    require_at_most(count, MOST_FILE_BYTES, "bytes", "Use a sample of the rows.")


def require_table_size(rows: int, columns: int) -> None:
    """Refuse a table with too many rows, columns or values."""
    require_at_most(rows, MOST_ROWS, "rows", "Use a sample of the rows, or predict in parts.")
    require_at_most(columns, MOST_COLUMNS, "columns", "Keep only the columns that may matter.")
    require_at_most(rows * columns, MOST_VALUES, "values", "Use fewer rows or columns.")


def strays_allowed(rows: int, training: bool) -> int:
    """Return how many unreadable cells one input may have.

    In rows to predict, one bad row should not cost the rest.
    """
    return max(rows // 50, rows >= 20) if training else max(rows // 10, rows > 1)
