import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import log_loss

import ppl_models as pp
from tests.samples import base_table, class_table, shared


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
    train, test = base_table(), base_table(1000, seed=1)
    usual = pp.laplace.fit(train, "y", members=6, cores=1)

    poor = pp.laplace.fit(train, "y", initial={"scales": factor, "noise": factor}, members=6, cores=1)
    spread = max(
        np.ptp([fit.member(number).score(test)["log_density"] for number in range(6)])
        for fit in (usual, poor)
    )
    assert abs(poor.score(test)["log_density"] - usual.score(test)["log_density"]) <= spread


def test_thousands_of_weights_on_few_rows():
    fit = pp.laplace.fit(base_table(80), "y", hidden=(48, 48), members=1, rounds=25, start="middle", cores=1)
    assert fit.weights.shape[1] > 2500
    assert fit.score(base_table(300, seed=1))["rmse"] < 0.2


def test_a_unit_that_does_nothing_is_not_live():
    fit = pp.laplace.fit(class_table(sharpness=0), "y", priors={"output": 1e-5}, members=1)
    assert fit.evidence.live_units == (0,)
    assert pp.laplace.fit(base_table(), "y", members=1).evidence.live_units[0] >= 3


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
