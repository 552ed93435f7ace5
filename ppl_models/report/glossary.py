"""Technical words. The report explains each where it first appears, and the manual lists them all."""

import re
from typing import NamedTuple


class GlossaryEntry(NamedTuple):
    """A technical word, the pattern that finds it, and its meaning."""

    name: str
    pattern: str
    meaning: str


WORDS = (
    GlossaryEntry(
        "ARD scale",
        r"\bARD\b",
        "Automatic relevance determination. Each input has a learned scale, which shrinks towards zero if the"
        " input is of no use.",
    ),
    GlossaryEntry(
        "Baseline",
        "baseline",
        "A simpler model, scored on the same rows: a straight line, boosted trees, or last season's value.",
    ),
    GlossaryEntry(
        "Bayesian neural network",
        "bayesian",
        "A flexible curve, fitted not once but in all the ways that the rows allow. Their spread gives the"
        " error bars.",
    ),
    GlossaryEntry(
        "Censored", "censor", "Known only to be above or below a limit, like a lifetime that has not ended."
    ),
    GlossaryEntry(
        "Chain",
        r"\bchains?\b",
        "One run of the sampler. Chains have converged when runs from different starts give the same answer.",
    ),
    GlossaryEntry(
        "Committee",
        "committee",
        "Several fits by the Laplace method, its members, whose predictions are averaged.",
    ),
    GlossaryEntry(
        "Divergence",
        "diverge",
        "A step, or transition, at which the sampler's arithmetic broke down. A few do no harm.",
    ),
    GlossaryEntry(
        "Effective draws",
        "effective draws",
        "How many independent draws would tell as much as the sampler's related ones do.",
    ),
    GlossaryEntry(
        "Energy fraction (BFMI)",
        "BFMI",
        "How freely the sampler moves between good and poor fits. Under 0.3 is slow.",
    ),
    GlossaryEntry(
        "Evidence",
        "evidence",
        "How probable a model made the training rows before it saw them. It rewards a close fit, and the"
        " Occam factor charges for complexity.",
    ),
    GlossaryEntry(
        "Explorer", "explorer", "A quick, rough sampler that finds good places for short chains to start."
    ),
    GlossaryEntry(
        "Fold",
        r"\bfolds?\b",
        "A part of the rows that is held out while the model is fitted again to the others.",
    ),
    GlossaryEntry(
        "Hurdle",
        "hurdle",
        "A model in two parts: whether the value is zero or at a bound, and how large it is if not.",
    ),
    GlossaryEntry(
        "Laplace method",
        "laplace",
        "A quick approximation. It finds the best fit, and takes the doubt around it to be a bell curve.",
    ),
    GlossaryEntry(
        "Log density",
        r"log (density|loss|likelihood)|\bnats\b",
        "A score for accuracy and honest error bars together, in nats a row. Higher is better: a lead of 0.1"
        " makes what happened about 10% more probable. Log loss is its negative, and log likelihood is the"
        " same score on the training rows.",
    ),
    GlossaryEntry(
        "Moderated",
        "moderat(ed|ion)",
        "Of a probability: averaged over every plausible fit, which makes it less extreme where rows"
        " are few.",
    ),
    GlossaryEntry("Noise", r"\bnoise\b", "The part of the target that the inputs cannot explain."),
    GlossaryEntry(
        "NUTS",
        "NUTS",
        "The No-U-Turn Sampler, which draws plausible models in proportion to how well they fit.",
    ),
    GlossaryEntry(
        "PIT",
        r"\bPIT\b",
        "Where a real value falls within its prediction, from 0 to 1. Honest predictions spread"
        " these evenly.",
    ),
    GlossaryEntry(
        "Posterior",
        "posterior",
        "All the models that remain plausible after the training rows, with their odds.",
    ),
    GlossaryEntry(
        "Predictive sd",
        "predictive sd",
        "The standard deviation of a prediction: the usual distance from it to the real value.",
    ),
    GlossaryEntry(
        "Prior",
        "prior",
        "What the model assumes before it sees any rows. A hyperprior is the prior of a scale or of"
        " the noise.",
    ),
    GlossaryEntry(
        "R-hat",
        "r-hat",
        "How much the chains disagree. At 1 they agree. Networks are often above that and still"
        " predict well.",
    ),
    GlossaryEntry("Residual", "residual", "A real value less its prediction."),
    GlossaryEntry("RMSE", "RMSE", "Root mean squared error: the typical error, in the target's units."),
    GlossaryEntry(
        "Scaled error",
        "[Ss]caled error",
        "An error over its series' usual change from one season to the next. Under 1 is good.",
    ),
    GlossaryEntry(
        "Seed", r"\bseeds?\b", "The number that fixes a fit's random choices, so that it can be repeated."
    ),
    GlossaryEntry(
        "Standard error",
        "standard error|\N{PLUS-MINUS SIGN}",
        "How far a figure could be off by chance. It follows \N{PLUS-MINUS SIGN}, and a gap of under two of"
        " them may be luck.",
    ),
    GlossaryEntry(
        "Student-t",
        "student-t",
        "Noise that allows a few large errors, so that odd rows do not bend the fit.",
    ),
    GlossaryEntry(
        "tanh",
        "tanh",
        "The S-shaped curve from which the network is built. 16 x 16 is two layers of sixteen.",
    ),
)


class Glossary:
    """The words that one page has yet to explain."""

    def __init__(self) -> None:
        self._unexplained = list(WORDS)

    def new_in(self, text: str) -> list[GlossaryEntry]:
        """Return the entries that this text is the first to need."""
        found = [word for word in self._unexplained if re.search(word.pattern, text, re.IGNORECASE)]
        self._unexplained = [word for word in self._unexplained if word not in found]
        return found
