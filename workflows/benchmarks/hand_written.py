"""The hierarchical network as a PyMC user would write it, sampled with the defaults."""

import os
import time
from itertools import pairwise

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from arviz_stats.base import array_stats
from scipy import special, stats


def hand_written_model(x: np.ndarray, y: np.ndarray, hidden: tuple[int, ...] = (16, 16)) -> pm.Model:
    with pm.Model() as model:
        values = pm.Data("x", x)
        for depth, (sources, units) in enumerate(pairwise((x.shape[1], *hidden, 1))):
            scale = pm.HalfStudentT(f"scale_{depth}", nu=3, sigma=1, shape=(sources, 1) if depth == 0 else ())
            bias_scale = pm.HalfStudentT("bias_scale", nu=3, sigma=1) if depth == 0 else scale
            weights = pm.Normal(f"weights_{depth}", shape=(sources, units)) * scale / np.sqrt(sources)
            values = values @ weights + pm.Normal(f"biases_{depth}", shape=units) * bias_scale
            values = pt.tanh(values) if depth < len(hidden) else pm.Deterministic("f", values[:, 0])
        pm.Normal("y", values, pm.HalfStudentT("noise", nu=3, sigma=0.5), observed=y, shape=values.shape)
    return model


def fit_and_score(
    x: np.ndarray, y: np.ndarray, new: np.ndarray, observed: np.ndarray
) -> tuple[np.ndarray, np.ndarray, dict[str, float]]:
    with hand_written_model(x, y):
        started = time.perf_counter()
        # PyMC would take half the cores for hyper-threads, and leave them idle.
        trace = pm.sample(cores=os.cpu_count(), random_seed=0, quiet=True)
        seconds, posterior = time.perf_counter() - started, trace["posterior"].to_dataset()
        pm.set_data({"x": new})
        f = pm.compute_deterministics(posterior.drop_vars("f"), progressbar=False)["f"].to_numpy()
    each = stats.norm.logpdf(observed, f, posterior["noise"].to_numpy()[..., None])
    # As our own diagnostics do it: the 10% quantile over a hundred training rows.
    watched = posterior["f"].to_numpy()[..., np.linspace(0, len(y) - 1, 100).astype(int)]
    mixing = {
        "sampling_seconds": seconds,
        "effective_draws": np.quantile(array_stats.ess(watched, chain_axis=0, draw_axis=1), 0.1),
        "divergent": trace["sample_stats"]["diverging"].to_numpy().mean(),
    }
    return special.logsumexp(each, axis=(0, 1), b=1 / posterior["noise"].size), f.mean(axis=(0, 1)), mixing
