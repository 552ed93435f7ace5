import numpy as np
import pandas as pd
import pytest
from scipy import special

import ppl_models as pp
from ppl_models.posterior.stacking import stacking_weights
from tests.samples import QUICK, SMALL, base_table, class_table, mixed_table


@pytest.fixture(scope="module")
def line():
    return pp.fit(base_table(), "y", **SMALL | {"hidden": ()}, ignore="x1")


def test_the_better_model_leads_by_both_measures(laplace_fit, line):
    table = pp.compare({"line": line, "network": laplace_fit})
    assert list(table.index) == ["network", "line"]
    assert table.loc["network", ["stacking_weight", "evidence_weight"]].min() > 0.95
    assert not table["disagree"].any()
    fresh = base_table(seed=1)
    assert pp.compare([line, laplace_fit], fresh)["log_density"].iloc[1] == pytest.approx(
        line.score(fresh)["log_density"]
    )


def test_disagreement_is_flagged():
    table = base_table(200, noise=0.3).assign(
        y=lambda frame: frame["y"] - np.sin(2 * frame["x1"]) + 0.1 * frame["x1"]
    )
    # An absurdly wide prior ruins the evidence and leaves predictions as they were.
    fits = {
        "vague": pp.fit(table, "y", **SMALL | {"hidden": ()}, priors={"scales": 1e7}),
        "short": pp.fit(table, "y", **SMALL | {"hidden": ()}, ignore="x1"),
    }
    assert pp.compare(fits)["disagree"].all()


@pytest.mark.parametrize("weights", ["equal", "evidence", "stacking"])
def test_an_average_is_the_mixture_of_its_models(nuts_fit, line, weights, tmp_path):
    rows = base_table(20, seed=1)
    mixed = pp.load(pp.average([line, nuts_fit], weights).save(tmp_path / "average.nc"))
    shares = mixed.weights.to_numpy()
    np.testing.assert_allclose(
        mixed.predict(rows)["mean"], shares @ [fit.predict(rows)["mean"] for fit in (line, nuts_fit)]
    )
    np.testing.assert_allclose(
        mixed.log_density(rows),
        special.logsumexp([fit.log_density(rows) for fit in (line, nuts_fit)], b=shares[:, None], axis=0),
        atol=1e-8,
    )
    assert set(mixed.relevance().index) == {"x1", "x2"}


def test_classifiers_average_their_probabilities(classifier):
    rows, other = class_table(10, seed=1), pp.laplace.fit(class_table(), "y", hidden=())
    np.testing.assert_allclose(
        2 * pp.average([classifier, other], "equal").predict(rows)["p_yes"],
        classifier.predict(rows)["p_yes"] + other.predict(rows)["p_yes"],
    )


def test_stacking_finds_the_share_of_rows_that_each_explains():
    np.testing.assert_allclose(
        stacking_weights(np.array([[0, 0, 0, -50.0], [-50, -50, -50, 0]])), [0.75, 0.25]
    )


def test_fits_to_different_rows_are_refused(laplace_fit):
    with pytest.raises(pp.InputError, match="same rows"):
        pp.compare([laplace_fit, pp.laplace.fit(base_table(seed=1), "y", hidden=())])


def test_crossval_foretells_the_score_on_fresh_rows(laplace_fit):
    found = pp.crossval(base_table(), "y", 4, **SMALL)
    assert found["rows"] == sum(fold["rows"] for fold in found["folds"]) == 120
    assert (
        abs(found["log_density"] - laplace_fit.score(base_table(2000, seed=1))["log_density"])
        < 3 * found["error"]
    )
    assert not any(baseline["wins"] for baseline in found["baselines"])


def test_crossval_survives_a_level_and_a_class_seen_once():
    table = mixed_table().assign(price=lambda frame: pd.Series(np.where(frame["price"] > 5, "high", "low")))
    table.loc[0, "town"], table.loc[1, "price"] = "Oslo", "free"
    found = pp.crossval(table, "price", 3, **QUICK, hidden=())
    assert found["rows"] == 90
    assert found["accuracy"] > 0.8
    assert found["log_density"] > -0.6
