# %% [markdown]
# # A network inside my own PyMC model
#
# Three sites share one unknown curve, each with its own offset, and the gauge reads nothing above 0.8.

# %%
import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm

import ppl_models as pp

rng = np.random.default_rng(0)
x, site = rng.uniform(-2, 2, (150, 1)), rng.integers(3, size=150)
y = np.minimum(np.sin(1.5 * x[:, 0]) + np.array([-0.6, 0, 0.6])[site] + rng.normal(0, 0.15, 150), 0.8)

# %% [markdown]
# `pp.network` adds the weights and their scales, and returns one value for each row.
# Its prior expects values of about unit size.

# %%
with pm.Model() as model:
    curve = pp.network("curve", pm.Data("x", x), hidden=(5,))
    mean = curve + pm.ZeroSumNormal("offset", shape=3)[pm.Data("site", site)]
    pm.Censored(
        "y", pm.Normal.dist(mean, pm.HalfNormal("noise", 0.5)), upper=0.8, observed=y, shape=mean.shape
    )
    trace = pm.sample(200, tune=250, chains=2, nuts_sampler="nutpie", random_seed=0, quiet=True)

az.summary(trace, var_names=["offset", "noise"])

# %% [markdown]
# New rows go in through `pm.set_data`.

# %%
grid = np.linspace(-2, 2, 50)
with model:
    pm.set_data({"x": grid[:, None], "site": np.ones(50, int)})
    drawn = pm.sample_posterior_predictive(trace, var_names=["curve"], random_seed=0, progressbar=False)

plt.fill_between(
    grid, *drawn["posterior_predictive"]["curve"].quantile([0.05, 0.95], ("chain", "draw")), alpha=0.4
)
plt.plot(grid, np.sin(1.5 * grid), "k--", label="truth")
plt.scatter(x, y, c=site, s=8)
plt.legend()
