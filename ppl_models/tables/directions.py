"""The inputs that the user wants predictions to follow one way only."""

from collections.abc import Mapping

import numpy as np

from ppl_models.errors import InputError
from ppl_models.tables.columns import Category, Column, Number
from ppl_models.tables.encoder import Encoder


def _ends(column: Column) -> tuple[float, float] | None:
    """Return a column's lowest and highest value, if its values have an order."""
    if isinstance(column, Number):
        return column.low, column.high + column.scale
    return (0, len(column.levels) - 1) if isinstance(column, Category) and column.role != "category" else None


def read_directions(encoder: Encoder, monotone: Mapping[str, str] | None) -> dict[str, int]:
    """Return 1 or -1 for each monotone input, by its own name, or refuse one that has no direction."""
    targets, found = encoder.targets, {}
    if monotone and len(targets.labels) > 2 and not targets.ordered:
        raise InputError(
            f"The classes of {targets.names[0]!r} have no order, so monotone means nothing. Give `order`."
        )
    for name, way in (monotone or {}).items():
        column = encoder.find(name)
        if _ends(column) is None or column.name == encoder.time:
            raise InputError(
                f"{column.name!r} cannot be monotone. That needs a number other than the time, a yes or no,"
                " or an ordered Categorical."
            )
        found[column.name] = 1 if way == "increasing" else -1
    return found


def directions_of_features(encoder: Encoder) -> tuple[tuple[int, int], ...]:
    """Return each feature that must move the outputs one way, with that way."""
    # The output of two classes is the log odds of the second.
    flip = -1 if len(encoder.targets.labels) == 2 and encoder.targets.positive == 0 else 1
    found = []
    for first, column in encoder.first_features:
        if column.name in encoder.monotone and (ends := _ends(column)):
            rises = np.sign(np.diff(column.encode(np.array(ends, float)))[:, 0])
            found += [
                (first + at, int(each) * flip * encoder.monotone[column.name])
                for at, each in enumerate(rises)
                if each
            ]
    return tuple(found)
