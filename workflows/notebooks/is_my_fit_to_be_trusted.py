# %% [markdown]
# # Is my fit to be trusted?
#
# Here the noise grows with `x`. We fit it twice: leaving the noise free, and wrongly forcing it constant.

# %%
import arviz as az
import numpy as np
import pandas as pd

import ppl_models as pp

rng = np.random.default_rng(0)
x = rng.uniform(-2, 2, 300)
table = pd.DataFrame({"x": x, "y": np.sin(2 * x) + 0.15 * np.exp(x) * rng.normal(size=300)})
quick = {"effort": "quick", "hidden": (6,)}  # Keeps this notebook fast; leave it out for real work.
free = pp.fit(table, "y", **quick)
forced = pp.fit(table, "y", **quick, likelihood="normal", noise="constant")

# %% [markdown]
# Start with the verdict. It gives its reasons and the next step.

# %%
print(free.verdict.explain())
print(forced.verdict.explain())

# %%
forced.plot_fit()

# %%
free.plot_fit()

# %% [markdown]
# ## Do the chains agree?
#
# Hidden units can swap places, so the R-hat of a weight means nothing. Look at predictions.

# %%
az.summary(free.trace, var_names=["prediction"]).head()

# %% [markdown]
# ## Does a second method agree?

# %%
print(*free.cross_check().explanations, sep="\n")

# %% [markdown]
# ## Which model is better?

# %%
pp.compare({"free": free, "forced": forced})

# %% [markdown]
# A verdict speaks for rows like the training rows. Others are marked `unfamiliar`.

# %%
free.predict(pd.DataFrame({"x": [0, 2, 10]}))
