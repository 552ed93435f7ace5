"""Every figure by name, as suits the kind of target."""

from collections.abc import Callable
from typing import Any

from ppl_models.report import classes, effects, methods, numbers, questions, structure, surfaces
from ppl_models.report.canvas import Panel
from ppl_models.report.fit_view import FitView, NothingToShow
from ppl_models.tables.columns import Number


def _fitted(view: FitView, target: str | None = None) -> Panel:
    columns = [each for each in view.ranked_columns if isinstance(each, Number) and each.high > each.low]
    if len(columns) > 1:
        return draw("contours", view, columns[:2], view.target_position(target))
    if len(view.fit.inputs) == 1 and (view.record.posterior.outcome.size != 1 or view.groups):
        return effects.effect(view, view.fit.inputs[0], target)
    if len(view.fit.inputs) > 1 or not columns:
        raise NothingToShow("This figure needs one numeric input alone, or two or more. See plot_effect.")
    return draw("curve", view, columns[0], view.target_position(target))


_SHARED: dict[str, Callable[..., Panel]] = {
    "fitted": _fitted,
    "relevance": effects.relevance,
    "effect": effects.effect,
    "prior": surfaces.prior,
    "groups": structure.groups,
    "series": structure.series,
    "one_series": structure.one_series,
    "explanation": questions.explanation,
    "interaction": questions.interaction,
    "suggestions": questions.suggestions,
    "chains": methods.chains,
    "candidates": methods.candidates,
}
_BY_KIND = {"numbers": numbers, "classes": classes}


def draw(name: str, view: FitView, *arguments: Any) -> Any:
    """Draw the named figure, or raise `NothingToShow` if this kind of target has none."""
    kind = view.record.posterior.outcome.kind
    if (make := _SHARED.get(name) or getattr(_BY_KIND[kind], name, None)) is None:
        others = " or ".join(other for other, module in _BY_KIND.items() if hasattr(module, name))
        raise NothingToShow(f"This figure is for {others}, and this model predicts {kind}.")
    return make(view, *arguments)
