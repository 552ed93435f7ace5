# %% [markdown]
# # Design a concrete mix
#
# From a table of tests to a batch of mixes to try, and back again. Set `CONCRETE` to the path of Yeh's (1998)
# table, with the strength last. Without it, a made-up laboratory that follows Abrams's law stands in.

# %%
import os

import numpy as np
import pandas as pd

import ppl_models as pp

rng = np.random.default_rng(0)
if path := os.environ.get("CONCRETE"):
    mixes = pd.read_csv(path)
else:
    ranges = {"cement": (150, 520), "slag": (0, 300), "water": (130, 230), "age": (3, 90)}
    mixes = pd.DataFrame({name: rng.integers(*ends, 800) for name, ends in ranges.items()})
    ratio = mixes["water"] / (mixes["cement"] + 0.6 * mixes["slag"])
    mixes["strength"] = 130 / 7**ratio * mixes["age"] / (4 + 0.85 * mixes["age"]) + rng.normal(0, 2, 800)
strength = mixes.columns[-1]

# %% [markdown]
# Suppose that only 80 mixes have been tested. The rest are mixes that we could make.

# %%
tested = mixes.sample(80, random_state=0)
result = pp.fit(tested, strength, effort="quick")
result

# %% [markdown]
# Why is the best mix so far as strong as it is, and which ingredients act together?

# %%
result.plot_explanation(tested.nlargest(1, strength))

# %%
result.interactions().head()

# %% [markdown]
# Cement is dear, so we ask for five strong mixes with at most 350 kg of it.

# %%
possible = mixes.drop(index=tested.index, columns=strength)
batch = result.suggest(5, "maximise", possible, bounds={"cement": (0, 350)})
batch

# %%
result.plot_suggestions(batch)

# %% [markdown]
# The laboratory reports back. The fit carries on with these rows, and is checked anew.

# %%
measured = mixes.loc[batch.index]
before = tested.query("cement <= 350")[strength].max()
print(f"The best such mix was {before:.1f} MPa, and the batch's best is {measured[strength].max():.1f} MPa.")
result = result.update(measured)
result.suggest(5, "maximise", possible.drop(index=batch.index), bounds={"cement": (0, 350)})
