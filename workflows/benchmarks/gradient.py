"""One log-density gradient on concrete, against the same network written by hand with pt.tanh.

It reaches inside the package for the very function that the sampler calls.
"""

import timeit

import numpy as np
import pymc as pm
import pytensor
from threadpoolctl import threadpool_limits

from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.rows import Rows
from ppl_models.sampling.coordinates import Coordinates
from ppl_models.sampling.density import compile_density
from ppl_models.sampling.starting import explorer_starts
from workflows.benchmarks.hand_written import hand_written_model
from workflows.benchmarks.measuring import HARDWARE, uci_split
from workflows.reporting import Report, data_folder


def seconds(function: object, calls: int) -> float:
    return min(timeit.repeat(function, number=calls, repeat=7)) / calls


def gradient_seconds(model: pm.Model) -> float:
    (log_density,), point = pm.pytensorf.join_nonshared_inputs(
        model.initial_point(), [pm.pytensorf.rewrite_pregrad(model.logp())], model.value_vars
    )
    function = pm.compile(
        [point], [log_density, pytensor.grad(log_density, point)], mode="NUMBA", trust_input=True
    )
    at = np.random.default_rng(0).normal(
        0, 0.5, sum(np.size(value) for value in model.initial_point().values())
    )
    return seconds(lambda: function(at), 300)


def shipped_seconds(recipe: Recipe, scaled: np.ndarray) -> float:
    rows, inputs = Rows(scaled[:, :-1].T, scaled[:, -1:].T), range(scaled.shape[1] - 1)
    description = describe(recipe, Layout(tuple(map(str, inputs)), tuple(inputs), ("y",)), rows)
    density, at = (
        compile_density(description, rows),
        Coordinates(description).flatten(*explorer_starts(description, [0], rows)[0]),
    )
    return seconds(lambda: density(at), 300)


def main() -> None:
    train = uci_split(data_folder(__doc__), "concrete", 0)[0]
    scaled = ((train - train.mean()) / train.std()).to_numpy()
    with threadpool_limits(1), Report("benchmarks/gradient", "One gradient", arguments="DATA") as report:
        tuned, plain = (
            shipped_seconds(Recipe(), scaled),
            gradient_seconds(hand_written_model(scaled[:, :-1], scaled[:, -1])),
        )
        square = np.ones((1000, 1000), np.float32)
        peak = 2e9 / seconds(lambda: square @ square, 3)
        # Forward and weight-gradient products for every layer, and a backward one for all but the first.
        operations = 2 * len(train) * (2 * 8 * 16 + 3 * (16 * 16 + 16))
        report.say(
            f"16 by 16 units, normal noise, {len(train)} rows, one core, both compiled by Numba.",
            f"The density that the sampler calls takes {1e6 * tuned:.0f} microseconds and the hand-written"
            f" network {1e6 * plain:.0f}: **{plain / tuned:.1f} times as fast**.",
            f"Counting its matrix products alone, it reaches {operations / tuned / peak:.0%} of the"
            f" {peak / 1e9:.0f} GFLOP/s that BLAS reaches on large single-precision matrices.",
            "The default model, with input warps, heavy tails and varying Student-t noise, takes"
            f" {1e6 * shipped_seconds(Recipe('student', 'varying', flexible=True), scaled):.0f}.",
            HARDWARE,
        )


if __name__ == "__main__":
    main()
