"""A program written against release 0.1, which every later release must run unchanged.

It uses each public name and argument, and asserts what they mean. Defaults, digits and wording may change.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from matplotlib.figure import Figure
from scipy import stats

import ppl_models as pp
from ppl_models.errors import InputError, TableWarning

SUMMARY_KEYS = json.loads((Path(__file__).parent / "summary_keys.json").read_text())
GERMAN = pp.Reading(sep=";", decimal=",", encoding="cp1252", sheet=None, dates="day-first")
NUMBERS, CLASSES = ["x1", "x2", "y"], ["x1", "x2", "grade"]
PREDICTED = {"mean", "median", "sd", "lower", "upper", "mean_sd", "unfamiliar"}
SCORED = {"rows", "log_density", "rmse", "mae", "trimmed_mse", "crps", "coverage"}
DECIDED = {"action", "expected_cost", "unfamiliar"}
QUICK = {"method": "laplace", "effort": "quick", "cores": 1}
LINE = {"hidden": (), "likelihood": "normal", "noise": "constant"}
SHORT_CHAINS = {"method": "nuts", "effort": "quick", "cores": 1, "chains": 2, "draws": 30, "tune": 40}
ESTIMATOR = {
    "method": "laplace",
    "hidden": (),
    "likelihood": "auto",
    "noise": "constant",
    "ignore": ["note"],
    "categorical": ["code"],
    "keep": ["batch"],
    "groups": "site",
    "time": None,
    "effort": "quick",
    "chains": None,
    "draws": None,
    "tune": None,
    "start": "prior",
    "priors": {"biases": 2.0},
    "regularisation": "layer",
    "direct": "none",
    "weight_power": 2.0,
    "basis": None,
    "backend": "numba",
    "cores": 1,
    "scheduler": None,
    "progress": False,
    "seed": 1,
}


@pytest.fixture(scope="module")
def sampled(train):
    return pp.fit(
        train[NUMBERS],
        "y",
        hidden=(3,),
        likelihood="student",
        noise="varying",
        direct="separate",
        start="laplace",
        backend="numba",
        priors={"biases": pp.HalfStudentT(4, 2)},
        **SHORT_CHAINS,
    )


@pytest.fixture(scope="module")
def classifier(train):
    return pp.fit(train[CLASSES], "grade", hidden=(3,), task="classification", start="prior", **SHORT_CHAINS)


@pytest.fixture(scope="module")
def line(train):
    return pp.fit(data=train[NUMBERS], target="y", hidden=(), priors={"biases": 2.0}, **QUICK)


@pytest.fixture(scope="module")
def committee(train):
    return pp.laplace.fit(train[NUMBERS], "y", hidden=(3,), members=2, cores=1)


@pytest.fixture(scope="module")
def curve(train):
    return pp.basis.fit(train[["x1", "y"]], "y", "polynomial")


@pytest.fixture(scope="module")
def blend(sampled, line):
    return pp.average({"network": sampled, "line": line}, "equal")


@pytest.fixture(params=["sampled", "line", "committee", "curve", "blend"])
def regressor(request):
    return request.getfixturevalue(request.param)


def key_paths(value, path=""):
    """Stage names and the names of priors are data rather than keys."""
    if isinstance(value, list):
        return set().union(*(key_paths(item, f"{path}[]") for item in value))
    if not isinstance(value, dict) or path in ("/seconds", "/options/priors"):
        return set()
    return set().union(*({f"{path}/{key}"} | key_paths(item, f"{path}/{key}") for key, item in value.items()))


@pytest.mark.parametrize(
    ("kind", "fit"), [("nuts regression", "sampled"), ("nuts classes", "classifier"), ("laplace", "line")]
)
def test_the_summary_keeps_every_key(kind, fit, request):
    summary = json.loads(json.dumps(request.getfixturevalue(fit).summary(), allow_nan=False))
    assert set(SUMMARY_KEYS[kind]) - key_paths(summary) == set()


def test_predictions_follow_the_data(regressor, fresh):
    wide, narrow = regressor.predict(fresh, 0.95), regressor.predict(rows=fresh, level=0.5)
    assert set(wide) >= PREDICTED
    assert wide.index.equals(fresh.index)
    assert (wide["mean"] - fresh["y"]).abs().mean() < 1
    rising = [wide["lower"], narrow["lower"], wide["median"], narrow["upper"], wide["upper"]]
    assert (np.diff(rising, axis=0) > 0).all()
    assert (wide["mean_sd"] < wide["sd"]).all()
    assert regressor.predict({"x1": [0.0, 50.0], "x2": [0.0, 0.0]})["unfamiliar"].tolist() == [False, True]
    assert (regressor.targets, regressor.inputs[0], regressor.classes) == (["y"], "x1", [])


def test_scores(regressor, fresh):
    scores = regressor.score(fresh, 0.99)
    assert set(scores) >= SCORED
    assert scores["rows"] == len(fresh)
    assert scores["log_density"] == pytest.approx(regressor.log_density(fresh).mean())
    assert scores["coverage"] > regressor.score(rows=fresh, level=0.1)["coverage"]


def test_decisions_about_numbers(regressor, fresh):
    decided = regressor.decide(fresh, over=1, under=3)
    assert set(decided) >= DECIDED
    assert (decided["action"] > regressor.predict(fresh)["median"]).all()
    assert (regressor.probability_above(fresh, -9)["p_above"] > 0.9).all()
    assert (regressor.probability_above(rows=fresh, threshold=9)["p_above"] < 0.1).all()
    offered = regressor.decide(fresh, lambda action, outcome: abs(action - outcome) > 2, actions=[-3, 0, 3])
    assert set(offered["action"]) <= {-3, 0, 3}


def test_draws(regressor, fresh):
    observed = regressor.draws(fresh, 60, kind="observation", seed=1)
    assert dict(observed.sizes) == {"draw": 60, "row": len(fresh)}
    assert observed.equals(regressor.draws(rows=fresh, count=60, kind="observation", seed=1))
    assert not observed.equals(regressor.draws(fresh, 60, kind="observation", seed=2))
    covariances = [
        regressor.draws(fresh, 60, kind="function", prior=prior).std("draw").mean() for prior in (False, True)
    ]
    assert covariances[0] < observed.std("draw").mean() < covariances[1]


def test_explanations(regressor):
    relevance = regressor.relevance(0.9)
    assert set(relevance) >= {name + end for name in ("effect", "scale") for end in ("", "_lower", "_upper")}
    assert relevance.index[0] == "x1"
    assert regressor.relevance(level=0.2)["effect_upper"]["x1"] < relevance["effect_upper"]["x1"]
    wide, narrow = regressor.effect("x1", 0.9), regressor.effect(column="x1", level=0.2)
    assert wide["mean"].iloc[-1] - wide["mean"].iloc[0] > 4
    assert ((wide["lower"] < narrow["lower"]) & (narrow["upper"] < wide["upper"])).all()


def test_rows_may_be_a_file_or_an_array(line, fresh, files):
    path, same = files / "fresh-german.csv", np.testing.assert_allclose
    same(line.predict(path, reading=GERMAN)["mean"], line.predict(fresh[["x1", "x2"]].to_numpy())["mean"])
    assert line.score(path, reading=GERMAN) == pytest.approx(line.score(fresh))
    same(line.log_density(rows=path, reading=GERMAN), line.log_density(fresh))
    same(line.probability_above(path, 0, reading=GERMAN), line.probability_above(fresh, 0))
    same(line.draws(path, 2, reading=GERMAN), line.draws(fresh, 2))
    same(line.laplace.covariance(path, reading=GERMAN), line.laplace.covariance(fresh))
    decided = line.decide(path, over=1, under=1, reading=GERMAN)
    same(decided["action"], line.predict(fresh)["median"], atol=1e-3)
    sheet = pp.Reading(None, None, None, "final", None)
    assert len(line.predict(files / "fresh.xlsx", reading=sheet)) == len(fresh)
    assert (GERMAN.sep, GERMAN.decimal, GERMAN.encoding) == (";", ",", "cp1252")
    assert (GERMAN.dates, sheet.sheet) == ("day-first", "final")


def test_classes(classifier, fresh):
    predicted = classifier.predict(fresh, moderation="standard")
    assert set(predicted) >= {"prediction", "p_low", "p_mid", "p_high", "unfamiliar"}
    assert sorted(classifier.classes) == ["high", "low", "mid"]
    np.testing.assert_allclose(predicted[["p_low", "p_mid", "p_high"]].sum(axis=1), 1)
    scores = classifier.score(fresh)
    assert set(scores) >= {"rows", "log_density", "accuracy", "brier"}
    assert scores["accuracy"] == (predicted["prediction"] == fresh["grade"]).mean() >= 0.5
    rare = classifier.predict(fresh, base_rates={"high": 0.01, "low": 0.5})
    assert rare["p_high"].mean() < predicted["p_high"].mean()
    sureness = {
        kind: classifier.laplace.predict(fresh, moderation=kind).filter(regex="^p_").max(axis=1).mean()
        for kind in ("none", "standard", "base-rate")
    }
    assert sureness["none"] > max(sureness["standard"], sureness["base-rate"])
    assert classifier.draws(fresh, 4, kind="function").sizes["class"] == 3
    assert set(classifier.effect("x1")) >= {"p_high_mean", "p_high_lower", "p_high_upper"}


def test_decisions_about_classes(classifier, fresh):
    costs = {"act": {"low": 3, "mid": 3, "high": 0}, "wait": {"low": 0, "mid": 0, "high": 9}}
    decided = classifier.decide(rows=fresh, costs=costs, moderation="standard")
    assert set(decided) >= DECIDED
    assert set(decided["action"]) == {"act", "wait"}
    assert set(classifier.decide(fresh, costs, risk_aversion=np.inf)["action"]) == {"act"}
    assert set(classifier.decide(fresh, costs, refer=-1)["action"]) == {"refer"}
    rare = classifier.decide(fresh, costs, base_rates={"high": 1e-4, "low": 0.5})
    assert (rare["action"] == "act").sum() < (decided["action"] == "act").sum()


def test_a_result_says_how_it_was_made(sampled, line):
    assert isinstance(sampled, pp.Result)
    verdict = sampled.verdict
    assert verdict in ("trust", "caution", "distrust")
    assert all(text in verdict.explain() for text in [*verdict.reasons, *verdict.next_steps])
    assert verdict in repr(sampled)
    assert not sampled.partial
    assert all(word in str(sampled.model) for word in ("student", "direct", "noise_variation", "input:x1"))
    assert sampled.options.items() >= {"method": "nuts", "chains": 2, "draws": 30, "tune": 40}.items()
    assert sampled.inspection.to_frame()["role"]["y"] == "target"
    assert set(line.candidates()) >= {"log_density", "error", "evidence_per_row", "chosen"}
    assert line.candidates()["chosen"].any()
    assert isinstance(sampled.laplace, pp.laplace.LaplaceFit)


def test_the_trace_and_the_pymc_model(sampled, line, train):
    trace = sampled.trace
    groups = {"sample_stats", "log_prior", "observed_data", "posterior_predictive", "log_likelihood"}
    assert set(trace.children) >= groups
    assert set(trace["posterior"]) >= {"weight_value", "weight_raw", "scale", "noise", "tail", "prediction"}
    assert trace["log_likelihood"]["y"].shape == (2, 30, len(train))
    assert line.trace is None
    assert isinstance(sampled.pymc_model(), pm.Model)


def test_cross_checks(sampled, train):
    found = sampled.cross_check()
    ratios = [found.error_bar_ratio, found.function_ratio, found.noise_ratio]
    assert min(found.mean_gap, found.relevance_gap, found.travel, *ratios) >= 0
    assert found.explanations
    exact = pp.fit(train[NUMBERS], "y", **LINE, **QUICK).cross_check(fixed_scales=True, cores=1, seed=1)
    assert exact.mean_gap < 0.3
    assert exact.error_bar_ratio == pytest.approx(1, abs=0.2)


def test_figures(sampled, classifier, line):
    figures = [
        *(sampled.plot_predictions("y"), line.plot_predictions(target="y")),
        *(sampled.plot_residuals("y"), line.plot_residuals(target="y")),
        *(sampled.plot_calibration("y"), line.plot_calibration(target="y")),
        *(sampled.plot_pit("y"), line.plot_pit(target="y")),
        *(sampled.plot_effect("x1", "y"), line.plot_effect(column="x1", target="y")),
        *(sampled.plot_fit("y"), line.plot_fit(target="y")),
        *(sampled.plot_prior("y"), line.plot_prior(target="y")),
        *(sampled.plot_cross_check("y"), sampled.plot_cross_check(target="y")),
        *(sampled.plot_relevance(), sampled.plot_chains()),
        *(classifier.plot_moderation(), line.plot_candidates()),
    ]
    assert all(isinstance(figure, Figure) and figure.axes for figure in figures)


def test_saving(sampled, blend, fresh, tmp_path):
    for fit in (sampled, blend):
        whole = pp.load(fit.save(tmp_path / "whole.nc"))
        private = pp.load(path=fit.save(path=str(tmp_path / "private.nc"), rows=False))
        for loaded in (whole, private):
            assert type(loaded) is type(fit)
            pd.testing.assert_frame_equal(loaded.predict(fresh), fit.predict(fresh))


def test_reports(line, fresh, files, tmp_path):
    first = line.report(tmp_path / "first.html", fresh)
    second = line.report(path=tmp_path / "second.html", test=files / "fresh-german.csv", reading=GERMAN)
    assert (first, second) == (tmp_path / "first.html", tmp_path / "second.html")
    assert all(line.verdict in page.read_text(encoding="utf-8") for page in (first, second))


def test_roles(survey, files):
    path = files / "survey-german.csv"
    found = pp.inspect(
        data=path,
        target="y",
        task="regression",
        ignore=["note"],
        categorical=["code"],
        keep=["batch"],
        groups="site",
        reading=GERMAN,
    )
    assert set(found.to_frame()) >= {"role", "blanks", "summary"}
    roles = found.to_frame()["role"]
    assert set(roles.index[roles == "left out"]) == {"note", "site"}
    assert roles["code"] != roles["x1"] == roles["größe"]
    assert "größe" in str(pp.inspect(survey, "y", time="day"))
    fit = pp.fit(
        path,
        "y",
        ignore=["note"],
        categorical=["code"],
        keep=["batch"],
        groups="site",
        reading=GERMAN,
        **LINE,
        **QUICK,
    )
    assert set(fit.inputs) == {"x1", "größe", "code", "batch", "day"}
    assert pp.fit(survey[["x1", "day", "y"]], "y", time="day", **LINE, **QUICK).options["time"] == "day"


def test_several_targets_and_targets_as_values(train, fresh):
    both = pp.fit(train[[*NUMBERS, "z"]], ["y", "z"], **LINE, **QUICK)
    assert set(both.predict(fresh)) >= {f"{target}_{name}" for target in "yz" for name in PREDICTED}
    assert set(both.score(fresh)) >= {"log_density", "y_log_density", "y_rmse", "z_rmse"}
    assert both.draws(fresh, 2).shape == (2, len(fresh), 2)
    arrays = pp.fit(train[["x1", "x2"]].to_numpy(), train["y"].to_numpy(), **LINE, **QUICK)
    predicted = arrays.predict(fresh[["x1", "x2"]].to_numpy())
    np.testing.assert_allclose(predicted["mean"], both.predict(fresh)["y_mean"], atol=0.3)


@pytest.mark.parametrize(
    "likelihood", ["normal", "student", "laplace", "power", "poisson", "negative-binomial"]
)
def test_likelihoods(likelihood, train):
    fit = pp.fit(
        train[["x1", "visits"]], "visits", hidden="none", likelihood=likelihood, noise="constant", **QUICK
    )
    assert likelihood in str(fit.model)
    assert fit.predict({"x1": [-1.0, 1.0]})["mean"].diff().iloc[1] > 1


@pytest.mark.parametrize("effort", ["standard", "thorough"])
def test_efforts_and_known_noise(effort, train, fresh):
    fit = pp.fit(
        train[NUMBERS],
        "y",
        method="laplace",
        effort=effort,
        hidden=(),
        likelihood="normal",
        noise=2.0,
        cores=1,
    )
    predicted = fit.predict(fresh)
    np.testing.assert_allclose(predicted["sd"] ** 2 - predicted["mean_sd"] ** 2, 4, rtol=0.02)


@pytest.mark.parametrize("basis", ["polynomial:2", "radial:1", "spline:2"])
def test_bases(basis, train, fresh):
    fit = pp.fit(train[["x1", "y"]], "y", basis=basis, likelihood="normal", noise="constant", **QUICK)
    assert basis.split(":")[0] in str(fit.model)
    assert fit.score(fresh)["rmse"] < 1.5


def test_sparse_weights_through_jax(train, fresh):
    fit = pp.fit(
        train[NUMBERS], "y", weight_power=1.5, backend="jax", regularisation="shared", **LINE, **SHORT_CHAINS
    )
    assert "1.5" in str(fit.model)
    assert fit.score(fresh)["rmse"] < 1


def test_a_seed_repeats_on_a_cluster_and_progress_goes_to_standard_error(client, train, fresh, capsys):
    options = LINE | QUICK | {"hidden": (2,)}
    local = pp.fit(train[NUMBERS], "y", seed=5, progress=False, **options)
    assert capsys.readouterr() == ("", "")
    remote = pp.fit(train[NUMBERS], "y", seed=5, progress=True, scheduler=client, **options)
    shown = capsys.readouterr()
    assert shown.err
    assert not shown.out
    pd.testing.assert_frame_equal(local.predict(fresh), remote.predict(fresh))


def test_errors_and_warnings(train):
    assert (pp.InputError, pp.TableWarning) == (InputError, TableWarning)
    assert issubclass(InputError, ValueError)
    with pytest.raises(InputError, match="absent"):
        pp.fit(train, "absent")
    with pytest.warns(TableWarning, match="batch"):
        pp.laplace.fit(train[NUMBERS].assign(batch=1), "y", hidden=())


def test_hyperpriors():
    half, log, gamma = (
        pp.HalfStudentT(nu=4, scale=2),
        pp.LogNormal(median=2, spread=0.5),
        pp.GammaPrecision(shape=3, rate=2),
    )
    assert (half, log, gamma) == (pp.HalfStudentT(4, 2), pp.LogNormal(2, 0.5), pp.GammaPrecision(3, 2))
    assert (half.nu, half.scale, log.median, log.spread, gamma.shape, gamma.rate) == (4, 2, 2, 0.5, 3, 2)
    assert len({half.family, log.family, gamma.family}) == 3
    medians = 2 * stats.t(4).ppf(0.75), 2, stats.gamma(3, scale=1 / 2).median() ** -0.5
    for prior, median in zip((half, log, gamma), medians, strict=True):
        assert prior.quantile(0.5) == prior.quantile(probability=0.5) == pytest.approx(median)
        rise = (prior.log_density(value=np.exp(1e-6)) - prior.log_density(1.0)) / 1e-6
        assert prior.slope(1.0) == prior.slope(value=1.0) == pytest.approx(rise, abs=1e-3)


def test_a_laplace_fit_shows_its_parts(committee, fresh):
    members = committee.members()
    assert len(members) == len(committee.weights) == 2
    assert committee.log_evidence == members["log_evidence"].max()
    assert committee.converged == members["converged"].all()
    assert (
        committee.member(1).log_evidence
        == committee.member(number=1).log_evidence
        == members["log_evidence"][1]
    )
    assert set(committee.hyperparameters()) >= {"value", "log_sd", "gamma", "gradient", "precision"}
    assert set(committee.hyperparameters().index) >= {"input:x1", "input:x2", "biases", "output", "noise:y"}
    assert "tanh" in str(committee.model)
    predicted = committee.predict(fresh)
    for noise, column in ((False, "mean_sd"), (True, "sd")):
        variance = committee.covariance(rows=fresh, noise=noise)[:, 0, 0]
        np.testing.assert_allclose(variance, predicted[column] ** 2, rtol=0.2)
    refits = committee.perturbed(4, 1).predict(fresh)
    pd.testing.assert_frame_equal(refits, committee.perturbed(count=4, seed=1).predict(fresh))
    np.testing.assert_allclose(refits["mean"], predicted["mean"], atol=1)


def test_the_evidence_adds_up(committee):
    found = committee.evidence
    assert isinstance(found, pp.laplace.Evidence)
    assert found.log_evidence == pytest.approx(found.log_likelihood + found.log_occam_factor)
    assert found.log_integrated_evidence == pytest.approx(
        found.log_evidence + found.log_hyperparameter_factor
    )
    assert found.description_length == pytest.approx(-found.log_evidence / np.log(2))
    assert found.log_symmetry == pytest.approx(np.log(6 * 2**3))
    assert 0 < found.gamma < committee.weights.shape[1]
    assert 1 <= found.live_units[0] <= 3
    assert [each.name for each in found.hyperparameters] == list(committee.hyperparameters().index)
    assert np.isfinite([found.entropy, found.rounds, found.gradient_norm, found.clipped_eigenvalues]).all()
    assert found.parts().items() >= {"start": found.start, "converged": found.converged}.items()


@pytest.mark.parametrize(
    ("start", "curvature", "hyperparameters"),
    [
        ("loose", "gauss-newton", "joint"),
        ("middle", "exact", "evidence"),
        ("tight", "differences", "evidence"),
    ],
)
def test_options_of_the_laplace_method(start, curvature, hyperparameters, files):
    fit = pp.laplace.fit(
        data=files / "survey-german.csv",
        target="y",
        hidden=(2,),
        likelihood="normal",
        noise="constant",
        regularisation="layer",
        direct="separate",
        priors={"biases": 0.7, "output": pp.LogNormal(1, 1), "noise": pp.GammaPrecision(1, 0.1)},
        members=1,
        start=start,
        initial={"output": 0.5},
        hyperparameters=hyperparameters,
        curvature=curvature,
        rounds=3,
        tolerance=0.1,
        task="regression",
        ignore=["note", "site", "day"],
        categorical=["code"],
        keep=["batch"],
        reading=GERMAN,
        cores=1,
        seed=2,
    )
    values = fit.hyperparameters()["value"]
    assert set(values.index) == {"inputs", "biases", "output", "direct", "noise:y"}
    assert values["biases"] == pytest.approx(0.7)
    assert set(fit.inputs) == {"x1", "größe", "code", "batch"}
    assert (fit.evidence.start, len(fit.members())) == (start, 1)
    assert fit.evidence.rounds <= 3


def test_exact_interpolation(curve, train, files):
    assert isinstance(curve, pp.basis.BasisFit)
    assert set(curve.candidates()) >= {
        "log_evidence",
        "log_integrated_evidence",
        "log_likelihood",
        "log_occam_factor",
        "gamma",
        "chosen",
    }
    left_out = curve.leave_one_out()
    assert set(left_out) >= {"observed", "mean", "sd", "log_density"}
    assert curve.gcv == pytest.approx(((left_out["observed"] - left_out["mean"]) ** 2).mean(), rel=0.3)
    backwards = np.arange(len(train))[::-1]
    for steps in (
        curve.one_step_ahead(),
        curve.one_step_ahead(backwards),
        curve.one_step_ahead(order=backwards),
    ):
        assert steps["log_density"].sum() == pytest.approx(curve.log_evidence, abs=1e-3)
    assert curve.design(train).shape == curve.design(rows=train).shape == (len(train), curve.weights.shape[1])
    fit = pp.basis.fit(
        data=files / "train-german.csv",
        target="y",
        basis="radial:1",
        noise=0.5,
        priors={"biases": 2.0},
        ignore=["x2", "z", "visits", "grade"],
        reading=GERMAN,
    )
    assert fit.inputs == ["x1"]
    assert fit.hyperparameters()["value"]["biases"] == pytest.approx(2)


def test_a_grid_of_curves():
    prior = pp.basis.grid(1, -2, 2, 0.5, noise=0.2, likelihood="laplace")
    assert isinstance(prior, pp.basis.GridPosterior)
    assert prior.entropy == pytest.approx(pp.basis.grid(degree=1, low=-2, high=2, step=0.5).entropy)
    assert (len(prior.values), prior.log_probability.shape) == (9, (9, 9))
    assert (prior.noise, prior.likelihood) == (0.2, "laplace")
    seen = prior.update([0, 1], [1, 0.5]).update(x=2, y=0)
    assert (list(seen.x), list(seen.y)) == ([0, 1, 2], [1, 0.5, 0])
    assert seen.entropy < prior.entropy == pytest.approx(np.log(81))
    assert seen.log_evidence < prior.log_evidence == 0
    assert seen.most_probable(1)[["c0", "c1"]].to_numpy().tolist() == [[1, -0.5]]
    assert seen.most_probable(count=81)["probability"].sum() == pytest.approx(1)
    wide, narrow = seen.predict([4], 0.9), seen.predict(x=[4], level=0.5)
    assert set(wide) >= PREDICTED - {"unfamiliar"}
    assert wide["lower"].item() < narrow["lower"].item() < -1 < narrow["upper"].item()
    assert all(
        isinstance(figure, Figure) for figure in (seen.plot(0, 2, 20), seen.plot(low=0, high=2, curves=20))
    )


def test_comparing_and_averaging(sampled, line, blend, fresh, files):
    fits = {"network": sampled, "line": line}
    columns = {"log_density", "difference", "error", "held_out", "log_evidence", "log_integrated_evidence"}
    assert set(pp.compare([sampled, line])) >= columns | {"stacking_weight", "evidence_weight", "disagree"}
    tested = pp.compare(fits, fresh)
    assert tested["log_density"]["line"] == pytest.approx(line.score(fresh)["log_density"])
    pd.testing.assert_frame_equal(
        pp.compare(fits=fits, test=files / "fresh-german.csv", reading=GERMAN), tested
    )
    assert isinstance(blend, pp.Average)
    assert blend.weights.to_dict() == pytest.approx({"network": 0.5, "line": 0.5})
    for weights in ("stacking", "evidence"):
        assert pp.average(fits=fits, weights=weights).weights.sum() == pytest.approx(1)


def test_cross_validation(train):
    found = pp.crossval(train[NUMBERS], "y", 2, **LINE, **QUICK)
    assert set(found) >= SCORED - {"crps"} | {"error", "folds", "baselines"}
    assert (found["rows"], len(found["folds"])) == (len(train), 2)
    assert all(set(baseline) >= {"name", "wins"} for baseline in found["baselines"])
    classes = pp.crossval(data=train[CLASSES], target="grade", folds=3, hidden=(), **QUICK)
    assert len(classes["folds"]) == 3
    assert classes["accuracy"] > 0.5


def test_sampled_evidence(train):
    with pm.Model() as model:
        pm.Normal("seen", pm.Normal("mean"), 1, observed=0.5)
    found = pp.sampled_evidence(model=model, particles=30, runs=3, seed=1)
    assert found.log_evidence == pytest.approx(stats.norm(0, np.sqrt(2)).logpdf(0.5), abs=0.5)
    assert found.error > 0
    assert found.reliable == (not found.doubts)
    fit = pp.laplace.fit(train[["x1", "y"]], "y", hidden=())
    exact = pp.sampled_evidence(fit, fixed_scales=True, particles=20, runs=2)
    assert exact.log_evidence == pytest.approx(fit.log_evidence, abs=2)


def test_a_network_inside_a_pymc_model(train):
    inputs = train[["x1", "x2"]]
    with pm.Model(coords={"row": train.index, "output": ["a", "b"]}) as model:
        single = pp.network("f", inputs, (3,))
        double = pp.network(
            name="g",
            X=inputs.to_numpy(),
            hidden=(2, 2),
            outputs=2,
            dims=("row", "output"),
            priors={"biases": 1.0},
            regularisation="ard",
            direct="coupled",
            standardise=False,
            tuned=False,
        )
    assert {"f", "g", "f_X", "g_X"} <= set(model.named_vars)
    assert tuple(model.named_vars_to_dims["g"]) == ("row", "output")
    drawn = pm.draw([single, double], random_seed=0, mode="FAST_COMPILE")
    assert [values.shape for values in drawn] == [(len(train),), (len(train), 2)]


def test_the_regressor(survey):
    inputs, model = survey.drop(columns="y"), pp.BNNRegressor(**ESTIMATOR)
    assert model.get_params().items() >= ESTIMATOR.items()
    assert model.fit(inputs, survey["y"]) is model
    mean, sd = model.predict(inputs, True)
    np.testing.assert_array_equal(mean, model.predict(X=inputs, return_std=False))
    assert (sd > 0).all()
    assert model.score(inputs, survey["y"]) > 0.8
    assert isinstance(model.result_, pp.Result)


def test_the_classifier(survey):
    inputs, labels = survey.drop(columns="y"), np.where(survey["y"] > 0, "up", "down")
    model = pp.BNNClassifier(**ESTIMATOR).fit(X=inputs, y=labels)
    assert list(model.classes_) == ["down", "up"]
    np.testing.assert_allclose(model.predict_proba(inputs).sum(axis=1), 1)
    assert list(model.predict(inputs)) == list(model.classes_[model.predict_proba(X=inputs).argmax(axis=1)])
    assert model.score(inputs, labels) > 0.8
    assert isinstance(model.result_, pp.Result)


def test_examples():
    for name in ("robot-arm", "diabetes", "breast-cancer", "wine", "iris"):
        assert set(pp.examples.TARGETS[name]) < set(pp.examples.load(name))
    assert len(pp.examples.load(name="iris")) == 150
    assert list(pp.examples.robot_arm(7)) == ["x1", "x2", "y1", "y2"]
    arm = pp.examples.robot_arm(rows=7, extra_inputs=True, noise=0, seed=1)
    assert arm.shape == (7, 8)
    np.testing.assert_allclose(arm["y1"], 2 * np.cos(arm["x1"]) + 1.3 * np.cos(arm["x1"] + arm["x2"]))
