"""From the user's options to a request that the targets can meet."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.options import Options
from ppl_models.outcomes import CLASSES, LIKELIHOODS
from ppl_models.outcomes.counts import is_count
from ppl_models.outcomes.numbers import require_values
from ppl_models.outcomes.recogniser import UNBOUNDED, Request
from ppl_models.rows import Rows

NEVER_NEGATIVE = (0.0, np.inf)
_FEWEST_INSIDE = 3


def heaps_in(y: Array, bounds: tuple[float, float], least_share: float = 0.0) -> tuple[float, ...]:
    """Return the bounds on which more than this share of the rows lie."""
    return tuple(bound for bound in bounds if np.mean(y == bound, axis=1).max() > least_share)


def beta_request(y: Array, bounds: tuple[float, float]) -> Request:
    """Return the request for shares, with a hurdle at any bound that rows lie on."""
    heaps = heaps_in(y, bounds)
    return Request("beta", bounds=bounds, heaps=heaps, hurdled=bool(heaps))


def hurdle_request(family: str) -> Request:
    """Return the request for this family behind a hurdle at zero."""
    return Request(family, bounds=NEVER_NEGATIVE, heaps=(0.0,), hurdled=True)


def has_values_inside(request: Request, y: Array) -> bool:
    """Return whether each target has enough values off the heaps for the inner outcome."""
    return not request.hurdled or min(map(len, request.inside(y))) >= _FEWEST_INSIDE


def request_for_classes(options: Options, target: str, ordered: bool) -> Request:
    """Return the request for a target of classes, which are a rating if they are `ordered`."""
    of_numbers = options.likelihood not in ("auto", "normal", "ordinal") or options.noise not in (
        "auto",
        "constant",
    )
    if of_numbers or options.bounds:
        raise InputError(
            f"{target!r} holds classes, so likelihood, noise and bounds do not apply. If it holds numbers,"
            " give task='regression'."
        )
    return Request("ordinal" if ordered else CLASSES)


def request_for_numbers(options: Options, size_role: str, rows: Rows, targets: Sequence[str]) -> Request:
    """Return the request for numeric targets. `auto` gets the plainest family that suits the rows' sizes."""
    family, given = options.likelihood, options.bounds
    if family == "auto":
        family = _plainest(size_role, rows)
    LIKELIHOODS[family].require_noise(family, options.noise)
    _require_fit(family, size_role, rows)
    usual = {"beta": (0.0, 1.0), "hurdle": NEVER_NEGATIVE}.get(family, UNBOUNDED)
    low, high = (own if end is None else end for end, own in zip(given or (None, None), usual, strict=True))
    need = f"Values must lie within the bounds {low:g} and {high:g}"
    if given is None:
        need = {
            "beta": "The beta likelihood needs shares from 0 to 1, or other bounds such as bounds=(0, 100)",
            "hurdle": "The hurdle likelihood needs numbers from 0 up",
        }.get(family, need)
    require_values((low <= rows.y) & (rows.y <= high), need, rows, targets)
    request = Request(family)
    if LIKELIHOODS[family].noise_can_vary:
        request = replace(request, bounds=(low, high), heaps=heaps_in(rows.y, (low, high)))
    elif family == "beta":
        request = beta_request(rows.y, (low, high))
    elif low > 0 or high < np.inf:
        raise InputError(
            f"The {family} likelihood has bounds of its own. Leave out bounds, or use beta or normal."
        )
    elif family == "hurdle":
        request = hurdle_request("negative-binomial" if is_count(rows.y).all() else "gamma")
    if not has_values_inside(request, rows.y):
        raise InputError(
            f"The {family} likelihood needs at least {_FEWEST_INSIDE} values that are not on a bound."
        )
    return request


def _plainest(size_role: str, rows: Rows) -> str:
    y = rows.y
    if size_role == "exposure":
        return "negative-binomial" if is_count(y).all() else "gamma" if y.min() > 0 else "hurdle"
    if size_role == "trials":
        assert rows.sizes is not None
        # The beta-binomial contains the binomial, but single trials cannot show any extra spread.
        return "beta-binomial" if rows.sizes.max() > 1 else "binomial"
    return "normal"


def _require_fit(family: str, size_role: str, rows: Rows) -> None:
    kind = LIKELIHOODS[family]
    if kind.size_role == "trials" and size_role != "trials":
        raise InputError(
            f"The {family} likelihood needs trials: the column with each row's number of trials."
        )
    if size_role and kind.size_role != size_role:
        suited = ", ".join(name for name, other in LIKELIHOODS.items() if other.size_role == size_role)
        raise InputError(f"The {family} likelihood takes no {size_role}. These do: {suited}.")
    if rows.censoring is not None and not kind.can_be_censored:
        suited = ", ".join(name for name, other in LIKELIHOODS.items() if other.can_be_censored)
        raise InputError(f"The {family} likelihood takes no censored values. These do: {suited}.")
