"""Parts of the inputs' range, in each of which intervals should still cover."""

import numpy as np

from ppl_models.arrays import Array
from ppl_models.outcomes.forecast import Forecast
from ppl_models.tables.columns import Category, shown_values
from ppl_models.tables.encoder import Encoder

_FEWEST_IN_REGION = 12
_THIRDS = ("lowest", "middle", "highest")


def find_regions(encoder: Encoder, x: Array, forecast: Forecast) -> dict[str, Array]:
    """Return masks over the rows, by name: thirds of each number, levels, and extreme predictions."""
    fifth = forecast.mean[0].argsort().argsort() * 5 // x.shape[1]
    regions = {"with the lowest predictions": fifth == 0, "with the highest predictions": fifth == 4}
    for column in encoder.columns:
        features = x[encoder.features_of(column)]
        if isinstance(column, Category):
            grid = column.grid()
            for level, code in zip(shown_values(column, grid), column.encode(grid).T, strict=True):
                regions[f"where {column.name!r} is {level!r}"] = np.isclose(features.T, code, 0).all(axis=1)
        else:
            third = np.digitize(features[0], np.linspace(features[0].min(), features[0].max(), 4)[1:3])
            regions |= {
                f"in the {name} third of {column.name!r}": third == number
                for number, name in enumerate(_THIRDS)
            }
    return {name: rows for name, rows in regions.items() if rows.sum() >= _FEWEST_IN_REGION}
