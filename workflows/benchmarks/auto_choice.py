"""`auto` against each fixed choice of noise, judged by NUTS on validation rows cut from the training rows."""

from itertools import product

import pandas as pd

import ppl_models as pp
from workflows.benchmarks.measuring import uci_split
from workflows.reporting import Report, data_folder


def main() -> None:
    folder, rows = data_folder(__doc__), []
    choices = {"auto": {}} | {
        f"{likelihood}, {noise}": {"likelihood": likelihood, "noise": noise}
        for likelihood, noise in product(("normal", "student"), ("constant", "varying"))
    }
    with Report("benchmarks/auto_choice", "What auto chooses", arguments="DATA") as report:
        for name in ("yacht", "concrete", "wine"):
            whole = uci_split(folder, name, 0)[0]
            held = whole.sample(frac=0.25, random_state=1)
            found = pd.DataFrame(
                {
                    title: (
                        pp.fit(
                            whole.drop(held.index), whole.columns[-1], effort="quick", **options
                        ).log_density(held)
                    )
                    for title, options in choices.items()
                }
            )
            best = found.drop(columns="auto").mean().idxmax()
            rows.append(
                {
                    "table": name,
                    **found.mean(),
                    "auto less the best": (found["auto"] - found[best]).mean(),
                    "its standard error": (found["auto"] - found[best]).sem(),
                }
            )
        report.say("Validation log density at quick effort. The standard error is of the paired difference.")
        report.table(pd.DataFrame(rows).round(3))


if __name__ == "__main__":
    main()
