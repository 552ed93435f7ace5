"""Figures of how the fit was reached: its candidates and its chains."""

import numpy as np

from ppl_models.report.canvas import MAIN, SECOND, Panel, canvas, class_colour, legend
from ppl_models.report.fit_view import FitView


def chains(view: FitView) -> Panel:
    """Draw each start's log likelihood, draw by draw."""
    draws, rows = view.draws, view.record.rows
    if rows is None:
        name, values = "log posterior density", draws.statistics["logp"]
    else:
        name = "log likelihood per row"
        values = draws.log_likelihood(rows.sample(500)).mean(axis=2)
    figure, axes = canvas("draw", name)
    values = draws.by_start(values)
    for number, chain in enumerate(values):
        axes.plot(chain, color=class_colour(number), linewidth=0.6, alpha=0.8, rasterized=True)
    apart = values.mean(axis=1).std() / (values.std(axis=1).mean() + 1e-300)
    return Panel(
        figure,
        f"Each colour is the draws from one of {len(values)} starts; steady ones look like level noise."
        f" Their levels differ by {apart:.2f} of the scatter within one.",
    )


def candidates(view: FitView) -> Panel:
    """Draw the models that were tried, by evidence and held-out score."""
    tried = view.record.candidates
    evidence, score, chosen = np.transpose(
        [(each.evidence_per_row, each.log_density, each.chosen) for each in tried]
    )
    near = score >= score[chosen.argmax()] - 10
    figure, axes = canvas("log evidence per row", "held-out log density")
    others = axes.plot(evidence[near], score[near], "o", color=MAIN)[0]
    best = axes.plot(evidence[chosen > 0], score[chosen > 0], "o", color=SECOND, markersize=9)[0]
    legend(axes, [(others, "tried"), (best, "chosen")])
    by_evidence, by_score = tried[evidence.argmax()].title, tried[score.argmax()].title
    said = (
        f"Evidence and held-out rows both favour “{by_score}”."
        if by_evidence == by_score
        else f"The evidence favours “{by_evidence}”, and held-out rows “{by_score}”."
    )
    return Panel(figure, said)
