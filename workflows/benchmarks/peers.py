"""Other methods, at their recommended settings. Each gives test rows' log densities and predictions.

Inputs and numeric targets arrive standardised. Predictions are means, or probabilities as (row, class).
"""

import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy import special, stats
from sklearn import ensemble, gaussian_process, linear_model
from sklearn.gaussian_process import kernels
from sklearn.model_selection import KFold, cross_val_predict


class Scored(NamedTuple):
    log_density: np.ndarray
    predicted: np.ndarray
    mixing: Mapping[str, float] = {}


type Peer = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], Scored]


def hand_written(x: np.ndarray, y: np.ndarray, new: np.ndarray, observed: np.ndarray) -> Scored:
    from workflows.benchmarks.hand_written import fit_and_score

    return Scored(*fit_and_score(x, y, new, observed))


def ngboost(x: np.ndarray, y: np.ndarray, new: np.ndarray, observed: np.ndarray) -> Scored:
    """As in its paper: up to 2,000 stages, chosen on a fifth of the rows, then refitted."""
    from ngboost import NGBRegressor

    held = np.random.default_rng(0).permutation(len(y)) < len(y) // 5
    trial = NGBRegressor(n_estimators=2000, verbose=False, random_state=0).fit(
        x[~held], y[~held], x[held], y[held], early_stopping_rounds=200
    )
    found = (
        NGBRegressor(n_estimators=trial.best_val_loss_itr + 1, verbose=False, random_state=0)
        .fit(x, y)
        .pred_dist(new)
    )
    return Scored(found.logpdf(observed), found.loc)


def deep_ensemble(x: np.ndarray, y: np.ndarray, new: np.ndarray, observed: np.ndarray) -> Scored:
    """sklearn-contrib-bde, with the settings of its README's regression example."""
    os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=8"
    from bde import BdeRegressor

    model = BdeRegressor(
        n_members=8, hidden_layers=[16, 16], epochs=200, patience=10, warmup_steps=5000, n_samples=2000
    )
    mean, raw_sd = (
        np.array(model.fit(x, y[:, None]).predict(new, raw=True), float)
        .reshape(-1, len(new), 2)
        .transpose(2, 0, 1)
    )
    each = stats.norm.logpdf(observed, mean, np.logaddexp(0, raw_sd) + 1e-6)
    return Scored(special.logsumexp(each, axis=0, b=1 / len(each)), mean.mean(axis=0))


def laplace_torch(x: np.ndarray, y: np.ndarray, new: np.ndarray, observed: np.ndarray) -> Scored:
    """Its marginal-likelihood training, on a 16 by 16 tanh network with the full Hessian."""
    import torch
    from laplace import marglik_training
    from torch import nn

    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Linear(x.shape[1], 16), nn.Tanh(), nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 1)
    )
    rows = torch.utils.data.TensorDataset(torch.tensor(x).float(), torch.tensor(y[:, None]).float())
    posterior, *_ = marglik_training(
        network,
        torch.utils.data.DataLoader(rows, batch_size=150, shuffle=True),
        likelihood="regression",
        hessian_structure="full",
        n_epochs=1000,
        marglik_frequency=10,
        optimizer_kwargs={"lr": 1e-2},
    )
    mean, variance = (part.detach().numpy().ravel() for part in posterior(torch.tensor(new).float()))
    return Scored(
        stats.norm.logpdf(observed, mean, np.sqrt(variance + posterior.sigma_noise.item() ** 2)), mean
    )


def process(x: np.ndarray, y: np.ndarray, new: np.ndarray, observed: np.ndarray) -> Scored:
    kernel = kernels.ConstantKernel() * kernels.RBF(np.ones(x.shape[1])) + kernels.WhiteKernel(0.1)
    mean, sd = gaussian_process.GaussianProcessRegressor(kernel).fit(x, y).predict(new, return_std=True)
    return Scored(stats.norm.logpdf(observed, mean, sd), mean)


def trees(x: np.ndarray, y: np.ndarray, new: np.ndarray, observed: np.ndarray) -> Scored:
    """With normal noise of the size of their cross-validated errors."""
    model = ensemble.HistGradientBoostingRegressor(random_state=0)
    errors = cross_val_predict(model, x, y, cv=KFold(shuffle=True, random_state=0)) - y
    mean = model.fit(x, y).predict(new)
    return Scored(stats.norm.logpdf(observed, mean, np.sqrt(np.mean(errors**2))), mean)


def _classifier(model: object) -> Peer:
    def score(x: np.ndarray, y: np.ndarray, new: np.ndarray, observed: np.ndarray) -> Scored:
        probabilities = model.fit(x, y).predict_proba(new)
        return Scored(
            np.log(probabilities[np.arange(len(new)), np.searchsorted(model.classes_, observed)]),
            probabilities,
        )

    return score


REGRESSORS: dict[str, Peer] = {
    "hand-written": hand_written,
    "bde": deep_ensemble,
    "laplace-torch": laplace_torch,
    "ngboost": ngboost,
    "gaussian-process": process,
    "trees": trees,
}
CLASSIFIERS: dict[str, Peer] = {
    "logistic": _classifier(linear_model.LogisticRegression(max_iter=1000)),
    "gaussian-process": _classifier(
        gaussian_process.GaussianProcessClassifier(kernels.ConstantKernel() * kernels.RBF(3.0))
    ),
    "trees": _classifier(ensemble.HistGradientBoostingClassifier(random_state=0)),
}
