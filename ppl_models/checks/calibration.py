"""Whether stated uncertainty matches the errors on rows that the fit did not see."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ppl_models.arrays import Array, random_rows
from ppl_models.predictive.forecast import Forecast, mean_and_error
from ppl_models.tables.columns import Category
from ppl_models.tables.encoder import Encoder

_FEWEST_IN_REGION = 12
_THIRDS = ("lowest", "middle", "highest")


@dataclass(frozen=True)
class Coverage:
    """Of 90% intervals, for one target, on all held-out rows or on those of one region."""

    target: str
    region: str
    rows: int
    coverage: float
    spread: float  # Root mean square of the errors as normal scores: 1 when intervals are right.
    chance: float  # Of a result this bad from intervals that are nearly right.


@dataclass(frozen=True)
class Calibration:
    overall: tuple[Coverage, ...] = ()
    worst_region: Coverage | None = None  # Its chance allows for the number of regions searched.
    central: tuple[float, ...] = ()  # Coverage of 50% intervals, which shows the noise's shape.
    chi_squared: tuple[
        float, ...
    ] = ()  # Squared standardised errors per row: 1 +- sqrt(2 / rows) for normal noise.
    neighbour_correlation: float = 0.0  # Of nearby rows' errors: signal that the model missed.
    overconfidence: float = 0.0  # Classes: the mean probability of the predicted class, less the accuracy.
    overconfidence_error: float = 0.0


def normal_scores(found: Forecast) -> Array:
    """Errors that are standard normal whenever the predictive distribution is right, whatever its shape."""
    return special.ndtri(np.clip(found.pit, 1e-3, 1 - 1e-3))


def _coverage(target: str, region: str, scores: Array, searched: int = 1) -> Coverage:
    rows, missed = len(scores), int(np.sum(np.abs(scores) > special.ndtri(0.95)))
    by_misses = special.bdtrc(missed - 1, rows, 0.11) if missed else 1.0
    by_size = special.chdtrc(rows, scores @ scores / 1.05**2)
    return Coverage(
        target,
        region,
        rows,
        1 - missed / rows,
        float(np.sqrt(scores @ scores / rows)),
        float(min(1.0, 2 * searched * min(by_misses, by_size))),
    )


def _regions(encoder: Encoder, x: Array) -> dict[str, Array]:
    regions = {}
    for position, column in enumerate(encoder.columns):
        features = x[encoder.column_of_feature == position]
        if isinstance(column, Category):
            for level, code in zip(column.levels, column.encode(column.grid()).T, strict=True):
                regions[f"where {column.name!r} is {level!r}"] = np.isclose(features.T, code).all(axis=1)
        else:
            third = np.digitize(features[0], np.linspace(features[0].min(), features[0].max(), 4)[1:3])
            regions |= {
                f"in the {name} third of {column.name!r}": third == number
                for number, name in enumerate(_THIRDS)
            }
    return {name: rows for name, rows in regions.items() if rows.sum() >= _FEWEST_IN_REGION}


def _neighbour_correlation(x: Array, scores: Array) -> float:
    kept = random_rows(x.shape[1], 1500)
    x, scores = x[:, kept], scores[:, kept]
    lengths = np.square(x).sum(axis=0)
    distance = lengths[:, None] - 2 * x.T @ x + lengths
    distance[distance <= 1e-9 * lengths.max()] = np.inf  # Repeated rows share their errors by nature.
    nearby = scores[:, distance.argsort(axis=1)[:, :3]].mean(axis=2)
    with np.errstate(all="ignore"):
        return float(
            np.nan_to_num(
                [np.corrcoef(own, near)[0, 1] for own, near in zip(scores, nearby, strict=True)]
            ).max()
        )


def calibrate(
    found: Forecast, x: Array, encoder: Encoder, importance: Array, clusters: Array | None
) -> Calibration:
    """`x` holds the held-out rows; `importance` weighs each feature in deciding which rows are near."""
    if found.is_classifier:
        excess = found.mean.max(axis=0) - (found.mean.argmax(axis=0) == found.y[0])
        overconfidence, error = mean_and_error(excess, clusters)
        return Calibration(overconfidence=overconfidence, overconfidence_error=error)
    scores, regions = normal_scores(found), _regions(encoder, x)
    named = list(zip(encoder.targets.names, scores, strict=True))
    parts = [
        _coverage(target, name, values[rows], len(regions) * len(named))
        for target, values in named
        for name, rows in regions.items()
    ]
    return Calibration(
        overall=tuple(_coverage(target, "overall", values) for target, values in named),
        worst_region=min(parts, key=lambda part: (part.chance, part.coverage), default=None),
        central=tuple(np.mean(np.abs(found.pit - 0.5) < 0.25, axis=1).tolist()),
        chi_squared=tuple(np.mean(((found.y - found.mean) / found.sd) ** 2, axis=1).tolist()),
        neighbour_correlation=(
            _neighbour_correlation(x * importance[:, None], scores) if x.shape[1] >= 30 else 0.0
        ),
    )
