# %% [markdown]
# # From a table to a report
#
# We predict how far diabetes progresses in a year from ten baseline measurements.
# Put your own DataFrame, or a file's path, in place of the example.

# %%
import ppl_models as pp

table = pp.examples.load("diabetes").sample(frac=1, random_state=0)
train, test = table[:350], table[350:]
pp.inspect(train, "progression")

# %% [markdown]
# There is nothing to tune. `effort="quick"` keeps this notebook fast; leave it out for real work.

# %%
result = pp.fit(train, "progression", effort="quick")
result

# %% [markdown]
# `lower` and `upper` should hold nine new observations in ten. `coverage` says whether they do.

# %%
result.predict(test).head()

# %%
result.score(test)

# %% [markdown]
# ## What matters, and how

# %%
result.plot_relevance()

# %%
result.plot_effect("bmi")

# %% [markdown]
# Draws are joint across rows, so a total gets the right uncertainty.

# %%
result.draws(test, 1000).sum("row").quantile([0.05, 0.5, 0.95]).to_series()

# %% [markdown]
# ## Keep it

# %%
result.save("diabetes.nc")
result.report("diabetes.html", test)
