"""Tables and small helpers that tests share."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ppl_models.api.result import Result
from ppl_models.cli import main
from ppl_models.fitting.running import run_fit
from ppl_models.options import Options

ROOT = Path(__file__).parents[1]
QUICK = {"method": "laplace", "effort": "quick", "cores": 1}
SMALL = QUICK | {"hidden": (6,), "likelihood": "normal", "noise": "constant"}
SMALL_NUTS = SMALL | {"method": "nuts"}
HOSTILE = ["a b/é", "$x$ \\frac{", "<script>alert(1)</script>", "=1+1"]


def fit_unchecked(table, target, **options):
    """The predictions of `pp.fit` in half its time, for tests that need no verdict."""
    return Result(run_fit(table, target, Options(**options), checked=False))


def judged(fit, **changes):
    """The verdict that a fit would get, were some of its checks' figures otherwise."""
    return replace(fit.record, checks=replace(fit.record.checks, **changes)).judged().verdict


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs ../shared/data/{name}, which is not part of this repository")
    return pd.read_csv(path)


def truth(frame):
    return np.sin(2 * frame["x1"]) + 0.5 * frame["x2"]


def base_table(rows=120, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(-2, 2, (rows, 2)), columns=["x1", "x2"])
    return frame.assign(y=truth(frame) + rng.normal(0, noise, rows))


def class_table(rows=150, seed=0, labels=("no", "yes"), sharpness=2.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["x1", "x2"])
    angles = 2 * np.pi * np.arange(len(labels)) / len(labels)
    logits = sharpness * frame.to_numpy() @ np.array([np.cos(angles), np.sin(angles)])
    return frame.assign(y=np.array(labels)[(logits + rng.gumbel(size=logits.shape)).argmax(axis=1)])


def mixed_table(rows=90, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": rng.uniform(1, 9, rows).round(2),
            "town": rng.choice(["Köln", "Paris", "St. John's"], rows),
            "age": rng.integers(18, 80, rows),
            "member": rng.choice([True, False], rows),
        }
    )
    frame["price"] = (frame["size"] + 2 * (frame["town"] == "Paris") + rng.normal(0, 0.3, rows)).round(2)
    frame.loc[[3, 17], "size"] = np.nan
    frame.loc[[5, 40], "town"] = None
    return frame


class LinearModel:
    """The closed form, with weights of sd `scale / sqrt(inputs)` and a bias of sd `scale`."""

    def __init__(self, rows=30, inputs=3, noise=0.5, scale=0.8):
        rng = np.random.default_rng(1)
        x = rng.normal(size=(rows + 5, inputs))
        x = (x - x[:rows].mean(axis=0)) / x[:rows].std(axis=0)
        y = x @ rng.normal(size=inputs) / np.sqrt(inputs) + rng.uniform(-1, 1, rows + 5)
        # Ranks have no far value, so the package's robust scaling leaves these targets as they are.
        self.y = stats.zscore(stats.rankdata(y[:rows]))
        self.frame = pd.DataFrame(x[:rows]).add_prefix("x").assign(y=self.y)
        self.new = pd.DataFrame(x[rows:]).add_prefix("x")
        self.options = {"hidden": (), "likelihood": "normal", "noise": noise, "priors": {"scales": scale}}
        self.design, new = np.split(np.column_stack([x, np.ones(len(x))]), [rows])
        self.prior = np.diag([scale**2 / inputs] * inputs + [scale**2])
        self.covariance = np.linalg.inv(self.design.T @ self.design / noise**2 + np.linalg.inv(self.prior))
        self.weights = self.covariance @ self.design.T @ self.y / noise**2
        self.mean, self.function_covariance = new @ self.weights, new @ self.covariance @ new.T
        self.mean_sd = np.sqrt(self.function_covariance.diagonal())
        self.sd = np.hypot(self.mean_sd, noise)
        self.marginal = self.design @ self.prior @ self.design.T + noise**2 * np.eye(rows)
        self.log_evidence = stats.multivariate_normal(cov=self.marginal).logpdf(self.y)

    def leave_one_out(self):
        precision = np.linalg.inv(self.marginal)
        return stats.norm.logpdf(precision @ self.y / precision.diagonal(), 0, precision.diagonal() ** -0.5)


def ridge_log_density(train, test, target):
    from sklearn.linear_model import BayesianRidge

    inputs = train.drop(columns=target)
    scaled = [(frame[inputs.columns] - inputs.mean()) / inputs.std() for frame in (train, test)]
    mean, sd = BayesianRidge().fit(scaled[0], train[target]).predict(scaled[1], return_std=True)
    return stats.norm.logpdf(test[target], mean, sd).mean()


def command(text, status=0):
    """Run the command line, and check how it ends."""
    with pytest.raises(SystemExit) as ended:
        main(text.split())
    assert ended.value.code == status
