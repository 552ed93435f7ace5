"""Figures of how the fit was reached: candidates, chains, and one method against the other."""

import numpy as np

from ppl_models.arrays import random_rows
from ppl_models.checks.cross_check import means_and_sds
from ppl_models.report.canvas import MAIN, SECOND, Panel, canvas, class_colour, diagonal, dots, legend
from ppl_models.report.subject import NothingToShow, Subject
from ppl_models.sampling.draws import Draws


def _draws(subject: Subject) -> Draws:
    if subject.record.draws is None:
        raise NothingToShow("This figure needs a fit by NUTS.")
    return subject.record.draws


def cross_check(subject: Subject, target: str | None = None) -> Panel:
    at, x = subject.target_position(target), subject.fresh_rows
    ours, theirs = (
        means_and_sds(_draws(subject).posterior, x),
        means_and_sds(subject.record.committee.posterior, x),
    )
    if subject.fit.classes:
        figure, axes = canvas("probability by Laplace", "probability by NUTS")
        dots(
            axes,
            theirs[0, -1] if len(ours[0]) == 2 else theirs.ravel(),
            ours[0, -1] if len(ours[0]) == 2 else ours.ravel(),
        )
        diagonal(axes, [0, 1])
        return Panel(
            figure,
            "The two methods choose the same class for"
            f" {np.mean(ours[0].argmax(axis=0) == theirs[0].argmax(axis=0)):.0%} of rows like the training"
            " rows.",
        )
    sd, other_sd = np.hypot(*ours[1:, at]), np.hypot(*theirs[1:, at])
    gaps = (ours[0, at] - theirs[0, at]) / np.sqrt((sd**2 + other_sd**2) / 2)
    figure, axes = canvas(
        "mean, NUTS less Laplace, in predictive sds",
        "error bar, NUTS over Laplace",
    )
    dots(axes, gaps, sd / other_sd)
    axes.plot(0, 1, "+", color=SECOND, markersize=18, markeredgewidth=2)
    return Panel(
        figure,
        "Each dot is a row like the training rows; the cross is perfect agreement. For"
        f" {np.mean(np.abs(gaps) < 0.5):.0%} of them the means of {subject.fit.targets[at]} are within half a"
        " predictive sd.",
    )


def moderation(subject: Subject) -> Panel:
    if not subject.fit.classes:
        raise NothingToShow("Moderation applies to classes.")
    sharp, moderated = (
        subject.record.committee.posterior.probabilities(subject.fresh_rows, kind)
        for kind in ("none", "standard")
    )
    shown = slice(1, None) if len(sharp) == 2 else slice(None)
    figure, axes = canvas("probability at the most probable weights", "moderated probability")
    dots(axes, sharp[shown].ravel(), moderated[shown].ravel())
    diagonal(axes, [0, 1])
    return Panel(
        figure,
        "Doubt about the weights pulls probabilities away from 0 and 1. In the Laplace fit the likeliest"
        f" class gets {moderated.max(axis=0).mean():.0%} on average, not {sharp.max(axis=0).mean():.0%}.",
    )


def chains(subject: Subject) -> Panel:
    draws, rows = _draws(subject), subject.record.rows
    if rows is None:
        name, values = "log posterior density", draws.statistics["logp"]
    else:
        kept = random_rows(rows.x.shape[1], 500)
        name, values = (
            "log likelihood per row",
            draws.log_likelihood(rows.x[:, kept], rows.y[:, kept]).mean(axis=2),
        )
    figure, axes = canvas("draw", name)
    for number, chain in enumerate(values):
        axes.plot(chain, color=class_colour(number), linewidth=0.6, alpha=0.8, rasterized=True)
    apart = values.mean(axis=1).std() / (values.std(axis=1).mean() + 1e-300)
    return Panel(
        figure,
        f"Each colour is one of {len(values)} chains; steady chains look like level noise. Their levels"
        f" differ by {apart:.2f} of the scatter within one.",
    )


def candidates(subject: Subject) -> Panel:
    tried = subject.record.candidates
    if len(tried) < 2:
        raise NothingToShow("Only one model was tried.")
    evidence, score, chosen = np.transpose(
        [(each.evidence_per_row, each.log_density, each.chosen) for each in tried]
    )
    near = score >= score[chosen.argmax()] - 10
    figure, axes = canvas("log evidence per row", "held-out log density")
    others = axes.plot(evidence[near], score[near], "o", color=MAIN)[0]
    legend(
        axes,
        [
            (others, "tried"),
            (
                axes.plot(evidence[chosen > 0], score[chosen > 0], "o", color=SECOND, markersize=9)[0],
                "chosen",
            ),
        ],
    )
    by_evidence, by_score = tried[evidence.argmax()].title, tried[score.argmax()].title
    said = (
        f"Evidence and held-out rows both favour “{by_score}”."
        if by_evidence == by_score
        else f"The evidence favours “{by_evidence}”, and held-out rows “{by_score}”."
    )
    return Panel(figure, said + " A plainer model is kept unless held-out rows clearly prefer another.")
