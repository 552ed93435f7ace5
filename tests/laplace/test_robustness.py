import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import log_loss

import ppl_models as pp
from tests.samples import base_table, shared


def test_runs_without_pymc():
    code = (
        "import sys, ppl_models as pp; pp.laplace.fit(pp.examples.robot_arm(30), 'y1', cores=1);"
        " print({'pymc', 'pytensor', 'nutpie'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_running_out_of_rounds_is_reported():
    fit = pp.laplace.fit(base_table(), "y", rounds=1, cores=1)
    assert not fit.converged
    assert "ran out of rounds" in repr(fit)


def test_a_converged_member_is_at_a_minimum():
    members = pp.laplace.fit(base_table(), "y", hidden=(4,), rounds=300, cores=1).members()
    assert members["converged"].any()
    assert members.loc[members["converged"], "gradient_norm"].max() < 0.05


@pytest.mark.parametrize("factor", [0.01, 100])
def test_poor_starting_values_do_no_harm(factor):
    poor = pp.laplace.fit(
        base_table(), "y", initial={"scales": factor, "noise": factor}, start="loose", members=2
    )
    # The noise alone gives 0.1, and the mean 0.9.
    assert max(poor.member(number).score(base_table(1000, seed=1))["rmse"] for number in range(2)) < 0.13


def test_a_starting_value_in_the_usual_range_is_where_re_estimation_begins():
    low, high = (
        pp.laplace.fit(base_table(), "y", initial={"output": value}, start="loose", members=1, rounds=1)
        .hyperparameters()
        .loc["output", "value"]
        for value in (0.7, 2.0)
    )
    assert high > 1.2 * low


def test_thousands_of_weights_on_few_rows():
    fit = pp.laplace.fit(base_table(80), "y", hidden=(48, 48), members=1, rounds=25, start="middle", cores=1)
    assert fit.weights.shape[1] > 2500
    assert fit.score(base_table(300, seed=1))["rmse"] < 0.2


def test_live_units_are_those_whose_removal_would_move_predictions():
    counts = []
    for table in (base_table(100), base_table(100, noise=30)):
        fit = pp.laplace.fit(table, "y", hidden=(12,), members=1, start="loose", cores=1)
        incoming, biases, outgoing, _ = np.split(fit.weights[0], [24, 36, 48])
        added = outgoing * np.tanh(stats.zscore(table[["x1", "x2"]]) @ incoming.reshape(12, 2).T + biases)
        counts.append(np.sum(np.std(added, axis=0) > 0.01))
        assert fit.evidence.live_units == (counts[-1],)
    assert counts[0] > counts[1]


def test_robot_arm_switches_off_the_noise_columns():
    fit = pp.laplace.fit(shared("classic/robot_arm_train.csv"), "y1", cores=1)
    assert fit.score(shared("classic/robot_arm_test.csv"))["rmse"] ** 2 <= 0.0028
    rows = shared("classic/robot_arm_train.csv")
    moved = (
        fit.predict(rows.assign(noise1=rows["noise2"], noise2=-rows["noise1"]))["mean"]
        - fit.predict(rows)["mean"]
    )
    assert np.sqrt(np.mean(moved**2)) < 0.05 / 2
    assert set(fit.relevance().index[:2]) == {"x1", "x2"}


def test_moderated_outputs_beat_most_probable_ones_on_pima():
    fit, test = (
        pp.laplace.fit(shared("classic/pima_train.csv"), "type", cores=1),
        shared("classic/pima_test.csv"),
    )
    moderated, sharp = (
        log_loss(test["type"], fit.predict(test, moderation=way)["p_Yes"]) for way in ("standard", "none")
    )
    assert moderated < sharp
