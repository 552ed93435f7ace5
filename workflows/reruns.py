"""Is the stated rerun error what whole refits show? And do Laplace starts beat starts from the prior?"""

import numpy as np
import pandas as pd

import ppl_models as pp
from workflows.reporting import Report, data_folder

SEEDS = 3


def refits(train: pd.DataFrame, test: pd.DataFrame, start: str) -> dict[str, float]:
    fits = [pp.fit(train, train.columns[-1], effort="quick", start=start, seed=seed) for seed in range(SEEDS)]
    means, sds = np.transpose([fit.predict(test)[["mean", "sd"]] for fit in fits], (2, 0, 1))
    return {
        "stated rerun error": np.mean([fit.summary()["diagnostics"]["rerun_error"] for fit in fits]),
        "seen over refits": np.sqrt(np.mean(means.var(axis=0, ddof=1) / np.mean(sds**2, axis=0))),
        "test log density": np.mean([fit.score(test)["log_density"] for fit in fits]),
    }


def main() -> None:
    folder = data_folder(__doc__) / "uci"
    tables = {
        "robot arm": pp.examples.robot_arm(1000).drop(columns="y2"),
        "energy": pd.read_csv(folder / "energy.csv").sample(frac=1, random_state=0),
    }
    sizes = {"robot arm": 200, "energy": 500}
    with Report("reruns", "Reruns and starts", arguments="DATA") as report:
        found = pd.DataFrame(
            [
                {"table": name, "start": start} | refits(table[: sizes[name]], table[sizes[name] :], start)
                for name, table in tables.items()
                for start in ("auto", "laplace", "prior")
            ]
        ).set_index(["table", "start"])
        report.say(
            f"Each row is {SEEDS} whole fits under different seeds, at quick effort. Rerun"
            " errors are in predictive sds."
        )
        report.table(found, 3)
        ratio, gain = (
            found["seen over refits"] / found["stated rerun error"],
            found["test log density"].unstack().eval("laplace - prior"),
        )
        report.say(
            f"Refits moved {ratio.min():.2f} to {ratio.max():.2f} times as far as stated.",
            "Laplace starts changed test log density by "
            + ", ".join(f"{value:+.2f} on {name}" for name, value in gain.items())
            + ".",
        )


if __name__ == "__main__":
    main()
