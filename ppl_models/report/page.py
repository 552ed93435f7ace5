"""The HTML report: one offline file."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import jinja2
import numpy as np

from ppl_models.predictive.forecast import prefixes
from ppl_models.report.subject import NothingToShow, Subject
from ppl_models.report.summary import HELD_OUT_METHODS, summarise

_MOST_TARGETS = 3
_MOST_EFFECTS = 6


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
        "percent": lambda share: _number(None) if share is None else f"{share:.1%}",
    }
    return environment


def _context(subject: Subject) -> dict[str, Any]:
    summary = summarise(subject)
    return {
        "s": summary,
        "prefixes": prefixes(summary["targets"]),
        "held_out_methods": HELD_OUT_METHODS,
        "findings": subject.record.verdict.findings,
    }


def render_card(subject: Subject) -> str:
    return _templates().get_template("card.html").render(_context(subject))


def render(subject: Subject) -> str:
    from ppl_models.report import accuracy, effects, methods, surfaces
    from ppl_models.report.canvas import Panel, as_data_address

    def panels(*requests: tuple[Any, ...]) -> list[dict[str, str]]:
        found = []
        for make, *arguments in requests:
            panel: Panel | None = _if_any(make, subject, *arguments)
            found += [{"address": as_data_address(panel.figure), "caption": panel.caption}] if panel else []
        return found

    targets, few_inputs = subject.fit.targets[:_MOST_TARGETS], len(subject.fit.inputs) <= 2
    curved = [column.name for column in subject.ranked_columns[: _MOST_EFFECTS // min(len(targets), 2)]]
    kinds = (accuracy.predictions, accuracy.calibration, accuracy.residuals, accuracy.pit)[
        : 4 if len(targets) == 1 else 3
    ]
    figures = {
        "accuracy": panels(*((make, target) for target in targets for make in kinds), (methods.moderation,)),
        "relevance": panels(
            (effects.relevance,), *((surfaces.fitted, target) for target in targets * few_inputs)
        ),
        "effects": panels(
            *(
                (effects.effect, name, target)
                for target in targets
                for name in curved
                if len(subject.fit.inputs) > 1 or subject.ranked_columns[0].role != "number"
            )
        ),
        "cross_check": panels((methods.cross_check,)),
        "chains": panels((methods.chains,)),
        "candidates": panels((methods.candidates,)),
        "prior": panels((surfaces.prior,)),
    }
    return (
        _templates()
        .get_template("report.html")
        .render(
            _context(subject),
            figures=figures,
            unseen=subject.unseen_name,
            least_expected=_if_any(accuracy.least_expected, subject),
            confusion=_if_any(accuracy.confusion, subject) if subject.fit.classes else None,
            priors=str(subject.record.posterior.description),
            targets_shown=len(targets),
        )
    )


def _if_any[T](make: Callable[..., T], *arguments: Any) -> T | None:
    with suppress(NothingToShow):
        return make(*arguments)
    return None
