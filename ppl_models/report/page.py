"""The HTML report: one offline file."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import jinja2
import numpy as np

from ppl_models.outcomes.forecast import prefixes
from ppl_models.report import opening
from ppl_models.report.digits import rounded
from ppl_models.report.fit_view import FitView, NothingToShow
from ppl_models.report.glossary import Glossary
from ppl_models.report.summary import HELD_OUT_METHODS, summarise
from ppl_models.tables.numbers import CURRENCIES, FRACTION

_MOST_TARGETS, _MOST_EXPLAINED = 3, 40
_WORST_SERIES, _MOST_MONITORED = 4, 20
_MOST_EFFECTS = 6
_LEAST_EXPECTED = 8
_WORTH_SHOWING = 0.02


def _number(value: Any, digits: int = 4) -> str:
    if value is None or isinstance(value, jinja2.Undefined):
        return "\N{EN DASH}"
    if not isinstance(value, float | np.floating):
        return str(value)
    return (
        f"{value:,.0f}"
        if 10**digits <= abs(float(value)) < 1e12
        else f"{value:#.{digits}g}".removesuffix(".")
    )


def _in_unit(value: float, unit: str) -> str:
    if unit and unit in CURRENCIES:
        return unit + _number(value, 3)
    if unit in ("%", FRACTION):
        return f"{_number(value * (1 if unit == '%' else 100), 3)} points"
    return f"{_number(value, 3)} {unit}".rstrip()


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ppl_models.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": _number,
        "in_unit": _in_unit,
        "percent": lambda share: _number(None) if share is None else f"{share:.1%}",
    }
    return environment


def _context(view: FitView) -> dict[str, Any]:
    summary = summarise(view)
    return {
        "s": summary,
        "prefixes": prefixes(summary["targets"]),
        "held_out_methods": HELD_OUT_METHODS,
        "findings": view.verdict.findings,
    }


def render_card(view: FitView) -> str:
    """Return the short HTML that a notebook shows of a fit."""
    return _templates().get_template("card.html").render(_context(view))


def render(view: FitView) -> str:
    """Return the whole report as HTML."""
    from ppl_models.report.canvas import as_data_address
    from ppl_models.report.figures import draw

    def panels(*requests: tuple[Any, ...]) -> list[dict[str, str]]:
        drawn = filter(None, (_if_any(draw, name, view, *arguments) for name, *arguments in requests))
        return [{"address": as_data_address(panel.figure), "caption": panel.caption} for panel in drawn]

    targets, few_inputs = view.fit.targets[:_MOST_TARGETS], len(view.fit.inputs) <= 2
    curved = [column.name for column in view.curved_columns[: _MOST_EFFECTS // min(len(targets), 2)]]
    kinds = ["predictions", "calibration", "residuals"]
    if len(targets) == 1:
        kinds += ["pit", "distribution"]
    responses = view.encoder.targets.responses
    claimed = view.interactions.query(f"lower > 0 and strength > {_WORTH_SHOWING}").head(_MOST_EFFECTS)
    figures = {
        "accuracy": panels(
            *((name, target) for target in targets for name in kinds), ("lift",), ("moderation",)
        ),
        "relevance": panels(("relevance",), *(("fitted", target) for target in targets if few_inputs)),
        "effects": panels(
            *(
                ("effect", name, target)
                for target in targets
                for name in curved
                if len(view.fit.inputs) > 1 or view.ranked_columns[0].role != "number"
            )
        ),
        "together": panels(
            *(("interaction", each.first, each.second) for each in claimed.head(2).itertuples())
        ),
        "series": panels(*(("series", target) for target in targets)),
        "groups": panels(*(("groups", name) for name in list(view.groups)[:_MOST_TARGETS])),
        "cross_check": panels(("cross_check",)),
        "chains": panels(("chains",)),
        "candidates": panels(("candidates",)),
        "prior": panels(("prior",)),
    }
    context, followed = _context(view), opening.followed_response(view)
    figures["worst_series"] = panels(
        *(("one_series", each["series"]) for each in context["s"]["series"][:_WORST_SERIES])
    )
    return (
        _templates()
        .get_template("report.html")
        .render(
            context,
            figures=figures,
            glossary=Glossary(),
            closeness=opening.closeness(view, context["s"]),
            influences=opening.influences(view),
            followed=None if followed is None else view.titles[followed],
            claimed=claimed.to_dict("records"),
            reasons=_if_any(_reasons_for_least_expected, view),
            unseen=view.unseen_name,
            monitored=None if view.monitored is None else view.monitored.head(_MOST_MONITORED),
            least_expected=_if_any(
                lambda: view.unseen[0].least_expected(
                    responses, np.asarray(view.unseen[1].numbers), _LEAST_EXPECTED
                )
            ),
            confusion=_if_any(draw, "confusion", view),
            thresholds=_if_any(draw, "thresholds", view),
            priors=str(view.record.posterior.description),
            targets_shown=len(targets),
        )
    )


def _reasons_for_least_expected(view: FitView) -> dict[int, str]:
    """Return, by row number, the input that contributes most to the first or the positive response."""
    (forecast, rows), training = view.unseen, view.record.training
    numbers = [
        each["row"]
        for each in forecast.least_expected(view.titles, np.asarray(rows.numbers), _LEAST_EXPECTED)
    ]
    shown = rows.take(np.flatnonzero(np.isin(np.asarray(rows.numbers), numbers))[: 2 * _LEAST_EXPECTED])
    names = list(dict.fromkeys(training.encoder.names))
    if len(names) > _MOST_EXPLAINED:
        return {}
    columns = view.fit.fitted.explainer.explain(shown.x, shown.sizes, None)
    parts = np.array([each[training.encoder.targets.position(None)] for each in list(columns.values())[1:]]).T
    return {
        shown.number(at): f"{names[top]} ({rounded(parts[at, top], 3, '+')})"
        for at, top in enumerate(np.abs(parts).argmax(axis=1))
    }


def _if_any[T](make: Callable[..., T], *arguments: Any) -> T | None:
    with suppress(NothingToShow):
        return make(*arguments)
    return None
