"""The manual's tables of thresholds, made from the code, and its figures. A test keeps the tables current."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

import ppl_models as pp
from ppl_models.answers.correction import APART
from ppl_models.checks import convergence
from ppl_models.checks.rules import accuracy, effects, intervals, sampling, scored_rows, totals
from ppl_models.tuning import TUNING

DOCS = Path(__file__).parents[1] / "docs"
# A table follows its marker, and runs to the next blank line.
_MADE = re.compile(r"(<!-- workflows\.manual: (\w+) -->\n\n)(?:\|.*\n)*")


def verdict() -> list[tuple[str, ...]]:
    return [
        ("Use", "Measurement", "`caution`", "`distrust`"),
        (
            "predictions",
            "our error, over a baseline's",
            f"over {accuracy.WORSE:g}",
            f"over {accuracy.FAR_WORSE:g}",
        ),
        (
            "intervals",
            "coverage of 90% intervals",
            f"under {intervals.DOUBTFUL_COVERAGE:.0%}",
            f"under {intervals.POOR_COVERAGE:.0%}",
        ),
        ("intervals", "the same, in one part of the rows", f"under {intervals.POOR_IN_REGION:.0%}", ""),
        (
            "intervals",
            "for classes, stated confidence less accuracy",
            f"over {intervals.OVERCONFIDENT:.0%}",
            f"over {intervals.FAR_OVERCONFIDENT:.0%}",
        ),
        (
            "totals",
            "bias of a target's total, or of a class's count",
            f"over {totals.BIASED:.0%}",
            f"over {totals.FAR_OFF:.0%}",
        ),
        (
            "effects",
            "how far the correction moves an effect, as a share of the largest",
            f"over {effects.MOVED:.0%}",
            "",
        ),
        ("effects", "an input's variance that the others do not explain", f"under {APART:.0%}", ""),
        (
            "all",
            "transitions of NUTS that diverged",
            f"over {sampling.MANY_DIVERGENT:.0%}",
            f"over {convergence.FAILED_DIVERGENT:.0%}",
        ),
    ]


def minimums() -> list[tuple[str, ...]]:
    return [
        ("Needed", "At least", "Otherwise"),
        (
            "held-out rows",
            str(scored_rows.FEWEST_HELD_OUT),
            "predictions, intervals and totals are `unchecked`",
        ),
        ("groups", str(scored_rows.FEWEST_GROUPS), "intervals get `caution`"),
        ("draws in a plain chain", str(convergence.FEWEST_DRAWS), "sampling has `failed`"),
    ]


def _by_rows(values: dict[int, object]) -> str:
    return "; ".join(f"from {rows:,} rows, {value}" if rows else str(value) for rows, value in values.items())


def effort() -> list[tuple[str, ...]]:
    table = [("`effort`", "Hidden layers", "Explorers", "Most rounds", "Plain NUTS: tuning steps + draws")]
    for name in ("quick", "standard", "thorough"):
        own = getattr(TUNING, name)
        layers: dict[int, object] = {}
        for rows, capacity in own.capacities.items():
            if (shape := " x ".join(map(str, capacity.hidden))) not in layers.values():
                layers[rows] = shape
        chains = {rows: f"{tune} + {draws:,}" for rows, (tune, draws, *_) in own.long_chains.items()}
        table.append(
            (f"`{name}`", _by_rows(layers), str(own.explorers), _by_rows(own.most_rounds), _by_rows(chains))
        )
    return table


def with_tables(page: str) -> str:
    """Return a page in which each marked table is as the code now gives it."""

    def made(marked: re.Match[str]) -> str:
        header, *rows = {each.__name__: each for each in (verdict, minimums, effort)}[marked[2]]()
        return marked[1] + "".join(
            f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows)
        )

    return _MADE.sub(made, page)


def draw_figures() -> None:
    """Draw one default fit of a curve that has a gap in its rows, and noise that grows."""
    rng = np.random.default_rng(0)
    x = np.append(rng.uniform(-3, -0.5, 90), rng.uniform(1, 3, 90))
    result = pp.fit(pd.DataFrame({"x": x, "y": rng.normal(np.sin(2 * x), 0.05 + 0.07 * (x + 3))}), "y")
    for name in ("fit", "chains", "calibration"):
        getattr(result, f"plot_{name}")().savefig(DOCS / "figures" / f"{name}.png", dpi=100)


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(with_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
    draw_figures()
