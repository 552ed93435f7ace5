"""Numbers as a reader would write them."""


def rounded(value: float, digits: int = 4, sign: str = "") -> str:
    """Return a number to so many digits, but as 16,511 and not 1.65e+04."""
    short = f"{value:{sign}.{digits}g}"
    return f"{value:{sign},.0f}" if "e+" in short and abs(value) < 1e12 else short
