from dataclasses import replace

import numpy as np
import pytest

import ppl_models as pp
from ppl_models.api.result import Result
from ppl_models.checks.convergence import chain_convergence
from ppl_models.checks.probes import make_probes
from tests.samples import SMALL_NUTS, base_table, judged


def diagnose(result, change=lambda draws, weights: None, count=None):
    draws, rows, encoder = result.record.draws, result.fitted.rows, result.fitted.encoder
    weights = draws.weights.copy()
    change(draws, weights)
    draws = replace(draws, weights=weights[:, :count], hyper=draws.hyper[:, :count])
    return chain_convergence(
        draws, make_probes(rows.x, encoder.column_of_feature), draws.log_likelihood(rows), encoder.masks
    )


def test_sound_chains_converge(linear_nuts):
    found = diagnose(linear_nuts)
    assert found.state == "converged"
    assert found.rerun_error < 0.02


def test_permuting_and_flipping_units_changes_nothing(nuts_fit):
    def relabel(draws, weights):
        network = draws.description.network
        for draw in weights[0]:
            (first, biases), (last, _) = network.layers.split(draw[network.parts[network.layers]])
            first[:], biases[:], last[:] = -first[::-1], -biases[::-1], -last[:, ::-1]

    before, after = diagnose(nuts_fit), diagnose(nuts_fit, relabel)
    assert after.rhat == pytest.approx(before.rhat, abs=1e-3)
    assert judged(nuts_fit, convergence=after) == nuts_fit.verdict == "trust"


def shift(draws, weights):
    weights[0, :, -1] += 0.53  # One predictive sd.


def freeze(draws, weights):
    weights[0] = weights[0, 0]


def copy(draws, weights):
    weights[1] = weights[0]


def drift(draws, weights):
    weights[:, :, -1] += np.maximum(np.linspace(2, -1, weights.shape[1]), 0)


def spoil(draws, weights):
    weights[0, 0, 0] = np.nan


def make_constant(draws, weights):
    weights[:] = weights[0, 0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (freeze, "frozen"),
        (copy, "copies"),
        (drift, "drifting"),
        (spoil, "not finite"),
        (make_constant, "R-hat"),
    ],
)
def test_broken_chains_fail(linear_nuts, change, cause):
    found = diagnose(linear_nuts, change)
    assert found.state == "failed"
    assert cause in " ".join(found.failures)


def test_twenty_draws_are_too_few(linear_nuts):
    assert diagnose(linear_nuts, count=20).state == "failed"


def test_a_shifted_chain_differs_and_shows_in_the_rerun_error(linear_nuts):
    found = diagnose(linear_nuts, shift)
    assert found.state == "chains-differ"
    # Means of (1, 0, 0, 0) sds have sd 1/2; over root four that is 1/4 of an sd that the shift widens.
    assert found.rerun_error == pytest.approx(0.25 / np.sqrt(1 + 3 / 16), rel=0.1)


@pytest.fixture(scope="module")
def explored():
    return pp.fit(base_table(60, noise=0.5), "y", **SMALL_NUTS)


def test_short_chains_that_agree_converge_by_nested_r_hat(explored):
    assert explored.trace["posterior"].sizes["draw"] < 10
    # Dealt out afresh, the chains of every explorer come from one distribution.
    draws = explored.record.draws
    dealt = np.random.default_rng(0).permutation(draws.shape[0])
    agreeing = replace(draws, weights=draws.weights[dealt], hyper=draws.hyper[dealt])
    assert diagnose(Result(replace(explored.record, draws=agreeing))).state == "converged"


def test_an_explorer_in_another_mode_shows_however_many_chains_it_gave(explored):
    def shift_one_explorer(draws, weights):
        weights[: len(weights) // draws.starts, :, -1] += 2 * draws.hyper[..., -1].mean()

    shifted = diagnose(explored, shift_one_explorer)
    assert shifted.state == "chains-differ"
    # Means of (2, 0, 0, 0) sds have sd 1; over root four that is 1/2 of an sd that the shift widens.
    assert shifted.rerun_error == pytest.approx(0.5 / np.sqrt(1 + 3 / 4), rel=0.15)


@pytest.mark.parametrize(
    "fault", [{"rejected": 0.2}, {"energy_error": 9.0}, {"temperature": 2.5}, {"temperature": 0.4}]
)
def test_an_unsteady_explorer_costs_the_fit_its_trust(explored, fault):
    found = explored.record.checks.convergence
    assert found.explorers["temperature"] == pytest.approx(1, abs=0.3)
    for readings, unsteady in ((found.explorers, False), (found.explorers | fault, True)):
        verdict = judged(explored, convergence=replace(found, explorers=readings))
        assert (
            any(each.code == "unsteady" and each.level == "caution" for each in verdict.findings) == unsteady
        )
