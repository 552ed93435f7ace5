"""Which basis functions to use. Whatever the user leaves open is chosen by the evidence."""

import math
import re
from dataclasses import replace

import numpy as np

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.laplace.committee import train_member
from ppl_models.laplace.member import Member, Training
from ppl_models.model.recipe import Layout, Recipe
from ppl_models.model.terms import Basis
from ppl_models.rounding import rounded_towards
from ppl_models.rows import Rows
from ppl_models.tables.synthetic import donors, jittered

MOST_FUNCTIONS = 500
_CENTRES, _SYNTHETIC_ROWS = 60, 2000
_KNOTS = 48
_TRAINING = Training("loose", rounds=300, tolerance=1e-4)


def read_basis(basis: object) -> tuple[str, float | None]:
    """Return the family, and its degree, radius or number of segments where given."""
    match = re.fullmatch(
        r"(polynomial|spline)(?::(\d{1,3}))?|(radial)(?::(\d*\.?\d+(?:e-?\d)?))?", str(basis).strip().lower()
    )
    size = match and (match[2] or match[4])
    if (
        not match
        or (size and float(size) == 0)
        or (match[1] == "spline" and size and int(size) > _KNOTS // 2)
    ):
        raise InputError(
            "basis must be polynomial[:degree], radial[:radius] or spline[:segments], with a number above 0"
            f" (segments up to {_KNOTS // 2}); got {basis!r}."
        )
    return match[1] or match[3], float(size) if size else None


def _centres(x: Array) -> Array:
    """Return radial centres that cover the data: each is the synthetic row furthest from those before."""
    rng = np.random.default_rng(0)
    drawn = zip(x, donors(x, np.arange(len(x)), _SYNTHETIC_ROWS, rng), strict=True)
    x = np.array([jittered(values[rows], values, rng) for values, rows in drawn])
    chosen: list[Array] = []
    distance = np.square(x - x.mean(axis=1, keepdims=True)).sum(axis=0) + 1e-9
    while len(chosen) < _CENTRES * min(len(x), 3) and distance.max() > 0:
        chosen.append(x[:, distance.argmax()])
        distance = np.minimum(distance, np.square(x - chosen[-1][:, None]).sum(axis=0))
    return np.array(chosen)


def _bases(basis: str, x: Array) -> list[Basis]:
    family, size = read_basis(basis)
    ends = list(zip(x.min(axis=1), x.max(axis=1), strict=True))
    low = np.array([rounded_towards(least, most, away=True) for least, most in ends])
    high = np.array([rounded_towards(most, least, away=True) for least, most in ends])
    span = tuple(low.tolist()), tuple(np.where(high > low, high, low + 1).tolist())
    if family == "radial":
        centres = tuple(map(tuple, _centres(x).tolist()))
        radii = [size] if size else np.sqrt(len(x)) * np.geomspace(0.05, 3.2, 19)
        return [Basis(family, len(centres), *span, float(radius), centres) for radius in radii]
    if family == "spline":
        if len(x) > 1:
            raise InputError(
                "A spline needs exactly one input, a number with no blanks. Use basis='radial', or ignore the"
                " other columns."
            )
        return [
            Basis(family, _KNOTS, *span, segments=int(segments))
            for segments in ([size] if size else (1, 2, 3, 4, 6, 8))
        ]
    degrees = [
        degree
        for degree in ([int(size)] if size else range(1, 16))
        if math.comb(len(x) + degree, degree) - 1 <= MOST_FUNCTIONS
    ]
    if not degrees:
        raise InputError(
            f"This polynomial in {len(x)} features would have over {MOST_FUNCTIONS} terms, which is the"
            " limit. Lower the degree or ignore some columns."
        )
    return [Basis(family, degree, *span) for degree in degrees]


def choose_basis(
    basis: str, base: Recipe, layout: Layout, rows: Rows
) -> tuple[Recipe, Member, list[tuple[Recipe, Member]]]:
    """Return the recipe of highest evidence, its fit, and everything that was tried."""
    recipes = [replace(base, basis=each) for each in _bases(basis, rows.x)]
    tried = [(recipe, train_member(recipe.for_laplace(), layout, rows, _TRAINING, 0)) for recipe in recipes]
    return *max(tried, key=lambda pair: pair[1].evidence.log_integrated_evidence), tried
