"""A fit's figures as plain values. The report and summary.json are both made from these."""

import math
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np

from ppl_models.checks.held_out import NEW_GROUPS
from ppl_models.checks.running import Checks
from ppl_models.findings.finding import Finding
from ppl_models.report.digits import rounded
from ppl_models.report.fit_view import FitView, NothingToShow
from ppl_models.report.series_scores import series_table
from ppl_models.spelling import spelled

_CHECKS = (
    "held_out",
    "baselines",
    "diagnostics",
    "calibration",
    "cross_check",
    "replications",
    "prior_sensitivity",
    "corrections",
)
_NEW_LEVELS = 8
HELD_OUT_METHODS = {
    "nuts-folds": "refitting the same model on folds, with less work, which undersells the whole fit",
    "laplace-folds": "refitting on folds with a smaller committee, which undersells the whole fit",
}


def plain(value: Any) -> Any:
    """Return a value as plain JSON, in which NaN and infinity become None."""
    if is_dataclass(value) and not isinstance(value, type):
        return plain(asdict(value))
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def summarise(view: FitView) -> dict[str, Any]:
    """Return the content of summary.json."""
    record, fit = view.record, view.fit
    verdict, checks, draws = view.verdict, record.checks, record.draws
    evidences = record.committee.evidences
    return plain(
        {
            "verdict": str(verdict),
            "uses": verdict.uses,
            "recalibrated": record.widening,
            "shifted": view.shifted,
            "reasons": verdict.reasons,
            "next_steps": verdict.next_steps,
            "findings": list(map(_finding, verdict.findings)),
            "convergence": checks.convergence.state if checks else "failed",
            "partial": checks is None,
            "method": "nuts" if draws else "laplace",
            "model": record.posterior.description.title,
            "task": record.inspection.task,
            "targets": fit.targets,
            "classes": fit.classes,
            "positive": fit.positive,
            "rows": record.inspection.rows,
            **_checks(checks),
            "test": view.test and record.training.encoder.targets.scores(view.test[0]),
            "relevance": fit.relevance().reset_index().to_dict("records"),
            "groups": _groups(view),
            "series": _series(view),
            "sampler": draws
            and {
                "chains": draws.shape[0],
                "starts": draws.starts,
                "gradients": draws.gradients,
                **vars(draws.sampler),
            },
            "laplace": {
                "model": record.committee.description.title,
                "members": len(evidences),
                "converged_members": sum(evidence.converged for evidence in evidences),
                "log_evidences": [evidence.log_evidence for evidence in evidences],
                "best": record.committee.best.parts(),
                "relevance": view.laplace.relevance.to_frame().reset_index().to_dict("records"),
            },
            "candidates": record.candidates,
            "table": asdict(record.inspection)
            | {
                "hints": list(map(spelled, record.inspection.hints)),
                "doubts": list(map(_finding, record.inspection.doubts)),
            },
            "options": record.options,
            "versions": record.versions,
            "seconds": record.seconds,
        }
    )


def _finding(finding: Finding) -> dict[str, Any]:
    return asdict(finding) | {"reason": finding.reason, "next_step": spelled(finding.next_step)}


def _series(view: FitView) -> list[dict[Any, Any]]:
    try:
        return series_table(view).to_dict("records")
    except NothingToShow:
        return []


def _groups(view: FitView) -> list[dict[str, Any]]:
    """Return each grouping's number of levels and spread.

    A spread is the sd that not knowing a row's level adds to its prediction, or to the first of them.
    """
    x, functions, found = view.record.training.reference[:, :30], view.fit.fitted.functions, []
    for name, (feature, group) in view.groups.items():
        unknown = np.where(np.arange(len(x))[:, None] == feature, 0, x)
        new = np.repeat(unknown, _NEW_LEVELS, axis=1)
        rng = np.random.default_rng(0)
        drawn = np.array([each.with_unseen_effects(new, {}, rng).per_unit(new)[0] for each in functions])
        spread = np.sqrt(drawn.reshape(-1, _NEW_LEVELS).var(axis=1, ddof=1).mean())
        found.append({"group": name, "levels": len(group.levels), "spread": spread})
    return found


def _checks(checks: Checks | None) -> dict[str, Any]:
    if checks is None:
        return dict.fromkeys(_CHECKS)
    held_out = checks.held_out
    values = (
        held_out.scores | {name: getattr(held_out, name) for name in ("error", "method", "parts")},
        [vars(baseline) | {"wins": baseline.wins} for baseline in held_out.baselines],
        checks.convergence,
        vars(checks.calibration) | {"error_over_claim": checks.error_over_claim},
        checks.cross_check,
        [vars(each) | {"fits": each.fits} for each in checks.replications],
        checks.prior_sensitivity,
        checks.correction and checks.correction.inputs,
    )
    return dict(zip(_CHECKS, values, strict=True))


def as_text(view: FitView) -> str:
    """Return the few lines that printing a fit shows."""
    record, fit = view.record, view.fit
    lines = [
        f"{', '.join(fit.targets)} from {len(fit.inputs)} input{'s' if len(fit.inputs) > 1 else ''} and"
        f" {record.inspection.rows:,} rows: {record.posterior.description.title}, by"
        f" {'NUTS' if record.draws else 'the Laplace method'}"
    ]
    if fit.positive is not None:
        lines.append(f"Scores, explanations and contrasts are for the class {fit.positive!r}.")
    if record.checks:
        held_out, scores = record.checks.held_out, record.checks.held_out.scores
        shown = [
            "log_density",
            *(
                name
                for name in scores
                if name.endswith(("accuracy", "rmse", "roc_auc", "concordance", "scaled_error"))
            ),
        ]
        for name, own in {"": scores, **held_out.parts}.items():
            if name or NEW_GROUPS not in held_out.parts:
                title = f"Held out, {name}" if name else f"Held out ({held_out.method})"
                figures = [*shown, *(each for each in own if name and each.endswith("coverage"))]
                lines.append(
                    f"{title}: "
                    + ", ".join(f"{each} {rounded(own[each])}" for each in figures if each in own)
                )
    lines.append(
        "Most relevant: "
        + ", ".join(f"{name} ({effect:.2f})" for name, effect in fit.relevance()["effect"].head(5).items())
    )
    return "\n".join([*lines, *map(spelled, record.inspection.hints), record.verdict.explain()])
