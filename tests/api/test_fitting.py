import numpy as np
import pandas as pd
import pytest
import threadpoolctl

import ppl_models as pp
from ppl_models.fitting import stages
from ppl_models.sampling import chains
from tests.samples import QUICK, SMALL, SMALL_NUTS, base_table, class_table, fit_unchecked, shared

BOTH = pytest.mark.parametrize("options", [SMALL, SMALL_NUTS], ids=["laplace", "nuts"])
NUMBERS = ["mean", "median", "sd", "lower", "upper", "mean_sd"]


@BOTH
@pytest.mark.parametrize(("scale", "shift"), [(50_000, 1e6), (1e-6, 0)])
@pytest.mark.slow_except("50000-1000000.0-laplace")
def test_rescaling_the_target_rescales_everything(options, scale, shift):
    table = base_table()
    usual, scaled = (
        fit_unchecked(each, "y", **options) for each in (table, table.assign(y=scale * table["y"] + shift))
    )
    expected, found = usual.predict(table)[NUMBERS], scaled.predict(table)[NUMBERS]
    found[["mean", "median", "lower", "upper"]] -= shift
    # Rounding sends chains on other paths, so they agree only to Monte Carlo error.
    assert np.sqrt(np.mean((found / scale - expected) ** 2)) < (0.03 if options is SMALL_NUTS else 1e-3)
    assert scaled.laplace.log_evidence == pytest.approx(
        usual.laplace.log_evidence - 120 * np.log(scale), abs=0.1
    )


@BOTH
@pytest.mark.slow_except("nuts")
def test_surer_near_the_data_wherever_the_origin_is(options):
    rng = np.random.default_rng(0)
    x, new = rng.uniform(80, 100, 50), np.array([90.0, 0.0])
    y = x + rng.normal(size=50)
    near, far = (
        fit_unchecked(pd.DataFrame({"x": x + shift, "y": y}), "y", **options).predict(
            pd.DataFrame({"x": new + shift})
        )
        for shift in (0, 1e6)
    )
    assert near["mean_sd"][1] > 5 * near["mean_sd"][0]
    # Rounding sends the chains apart, and between two runs an interval's end moves by about 0.12.
    tolerance = 0.45 if options["method"] == "nuts" else 0.15
    np.testing.assert_allclose(near[NUMBERS][:1], far[NUMBERS][:1], atol=tolerance)


@BOTH
def test_doubt_grows_in_a_gap(options):
    table = base_table(190).query("abs(x1) > 0.7")
    predicted = fit_unchecked(table, "y", **options).predict(pd.DataFrame({"x1": [0, 1.3], "x2": 0}))
    assert 0.07 < np.sqrt(predicted["sd"] ** 2 - predicted["mean_sd"] ** 2)[1] < 0.14
    assert predicted["mean_sd"][0] > 1.3 * predicted["mean_sd"][1]
    assert predicted["unfamiliar"].tolist() == [True, False]


@pytest.mark.parametrize("method", ["laplace", "nuts"])
@pytest.mark.parametrize("noise", [0.02, 0.3, 3])
@pytest.mark.slow_except("0.3-laplace", "0.3-nuts")
def test_noise_is_found_and_intervals_cover(method, noise):
    result, fresh = (
        fit_unchecked(base_table(400, noise=noise), "y", method=method, hidden=(8,), effort="quick"),
        base_table(2000, 1, noise),
    )
    predicted = result.predict(fresh)
    assert np.sqrt(predicted["sd"] ** 2 - predicted["mean_sd"] ** 2).median() == pytest.approx(
        noise, rel=0.25
    )
    assert 0.85 <= result.score(fresh)["coverage"] <= 0.95


@pytest.mark.slow
def test_targets_in_any_container_give_the_same_fit(laplace_fit):
    table = base_table()
    for y in (table["y"].to_numpy(), table[["y"]].to_numpy(), table["y"], table[["y"]], table["y"].tolist()):
        pd.testing.assert_frame_equal(
            fit_unchecked(table[["x1", "x2"]], y, **SMALL).predict(table), laplace_fit.predict(table)
        )


@pytest.mark.slow
def test_blank_targets_are_left_out_and_the_user_is_told():
    table, blank = base_table(), [3, 20, 21, 77, 119]
    with pytest.warns(pp.TableWarning, match="Left out 5 rows with a blank target"):
        result = fit_unchecked(table.assign(y=table["y"].drop(blank)), "y", **SMALL)
    pd.testing.assert_frame_equal(
        result.predict(table), fit_unchecked(table.drop(blank), "y", **SMALL).predict(table)
    )


@pytest.mark.parametrize("method", ["laplace", "nuts"])
@pytest.mark.parametrize(
    "change",
    [
        {"y": lambda frame: 2 * frame["x1"]},
        {"y": lambda frame: frame["x1"] > 0},
        {"twin": lambda frame: frame["x1"]},
    ],
    ids=["no noise", "separable", "duplicated"],
)
@pytest.mark.slow_except("no noise-nuts", "separable-laplace")
def test_degenerate_tables_end_with_finite_numbers(method, change):
    table = base_table().assign(**change)
    result = pp.fit(table, "y", method=method, hidden=(4,) if method == "nuts" else "auto", effort="quick")
    assert np.isfinite(result.predict(table).select_dtypes(float)).all(axis=None)
    assert result.score(table)["log_density"] > (-0.2 if result.classes else 0.5)


@pytest.mark.parametrize("labels", [("No", "Yes"), (False, True), (2, 1), "reversed"])
def test_probabilities_carry_the_right_labels(labels):
    table = class_table(labels=("b", "a") if labels == "reversed" else labels)
    left = "a" if labels == "reversed" else labels[1]
    if labels == "reversed":
        table["y"] = pd.Categorical(table["y"], ["b", "a"])
    predicted = fit_unchecked(table, "y", **QUICK, hidden=()).predict(pd.DataFrame({"x1": [-2], "x2": [0]}))
    assert predicted[f"p_{left}"].item() > 0.95
    assert predicted["prediction"].item() == left


def test_six_classes_of_glass():
    glass = shared("classic/fgl.csv").sample(frac=1, random_state=0)
    result = fit_unchecked(glass[:160], "type", hidden=(6,), effort="quick")
    np.testing.assert_allclose(result.predict(glass).filter(regex="^p_").sum(axis=1), 1)
    assert len(result.classes) == 6
    assert result.score(glass[160:])["accuracy"] > 0.55


def test_one_core_means_one_thread_in_this_process(monkeypatch):
    threads, train_member = [], stages.train_member

    def watched(*arguments):
        threads.extend(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
        return train_member(*arguments)

    monkeypatch.setattr(stages, "train_member", watched)
    pp.fit(base_table(), "y", **SMALL)
    assert set(threads) == {1}


def test_an_interrupt_keeps_finished_chains_and_is_marked(monkeypatch, tmp_path):
    run_chain, calls = chains.run_chain, []

    def interrupted(plan):
        calls.append(plan)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return run_chain(plan)

    monkeypatch.setattr(chains, "run_chain", interrupted)
    with pytest.warns(UserWarning, match="partial"):
        path = pp.fit(base_table(), "y", **SMALL_NUTS).save(tmp_path / "model.nc")
    with pytest.warns(UserWarning, match="partial"):
        result = pp.load(path)
    assert (result.partial, result.verdict, result.summary()["sampler"]["starts"]) == (True, "distrust", 1)
    assert result.laplace.score(base_table(seed=1))["rmse"] < 0.15
    assert "partial" in result.report(tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "magic"}, "method must be one of"),
        ({"hidden": "wide"}, "hidden must be"),
        ({"hidden": (500, 500)}, "the limit is 20,000"),
        ({"noise": -1}, "noise must be"),
        ({"likelihood": "poisson"}, "whole numbers"),
        ({"chains": 0}, "chains must be"),
        ({"seed": -1}, "seed must be"),
        ({"priors": {"wieghts": 1}}, "no prior named 'wieghts'"),
        ({"ignore": "x9"}, "no column 'x9'"),
        ({"basis": "wavelet"}, "basis must be"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(pp.InputError, match=cause):
        pp.fit(base_table(), "y", cores=1, **options)
