"""Tables to try things on. In each, the targets are the last columns."""

import numpy as np
import pandas as pd

from ppl_models.errors import require_choice

__all__ = ["TARGETS", "load", "robot_arm"]

TARGETS = {
    "robot-arm": ["y1", "y2"],
    "diabetes": ["progression"],
    "breast-cancer": ["diagnosis"],
    "wine": ["cultivar"],
    "iris": ["species"],
}


def robot_arm(
    rows: int = 200, *, extra_inputs: bool = False, noise: float = 0.05, seed: int = 0
) -> pd.DataFrame:
    """MacKay's two-joint arm: its position `y1`, `y2` from the angles `x1`, `x2`.

    Parameters
    ----------
    rows
        How many.
    extra_inputs
        Add Neal's: noisy copies of the angles, and two of pure noise.
    noise
        The sd of the position's.
    seed
        Fixes the random choices.

    Examples
    --------
    >>> pp.examples.robot_arm(50, extra_inputs=True)
    """
    rng = np.random.default_rng(seed)
    x1, x2 = rng.uniform(0.453, 1.932, rows) * rng.choice([-1, 1], rows), rng.uniform(0.534, 3.142, rows)
    targets = {
        name: 2 * turn(x1) + 1.3 * turn(x1 + x2) + rng.normal(0, noise, rows)
        for name, turn in (("y1", np.cos), ("y2", np.sin))
    }
    extra = {
        "x1_noisy": rng.normal(x1, 0.02),
        "x2_noisy": rng.normal(x2, 0.02),
        "noise1": rng.normal(size=rows),
        "noise2": rng.normal(size=rows),
    }
    return pd.DataFrame({"x1": x1, "x2": x2} | (extra if extra_inputs else {}) | targets)


def load(name: str) -> pd.DataFrame:
    """An example table, whose targets `TARGETS` names. All but the robot arm are real, from scikit-learn.

    Parameters
    ----------
    name
        `robot-arm`, `diabetes`, `breast-cancer`, `wine` or `iris`.

    Examples
    --------
    >>> pp.examples.load("wine")[pp.examples.TARGETS["wine"]]
    """
    require_choice("The example", name, TARGETS)
    if name == "robot-arm":
        return robot_arm()
    from sklearn import datasets

    if name == "diabetes":
        return datasets.load_diabetes(as_frame=True, scaled=False).frame.rename(
            columns={"target": TARGETS[name][0]}
        )
    bundle = getattr(datasets, f"load_{name.replace('-', '_')}")(as_frame=True)
    return bundle.data.assign(**{TARGETS[name][0]: bundle.target_names[bundle.target]})
