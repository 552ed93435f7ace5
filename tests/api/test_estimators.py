import inspect
import io
import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import ppl_models as pp
from tests.samples import QUICK, SMALL, SMALL_NUTS, base_table, class_table, mixed_table

TINY = QUICK | {"hidden": (2,)}
LINEAR = QUICK | {"hidden": ()}


@parametrize_with_checks(
    [pp.BNNRegressor(**LINEAR, likelihood="normal", noise="constant"), pp.BNNClassifier(**LINEAR)],
    expected_failed_checks=lambda estimator: (
        {}
        if isinstance(estimator, pp.BNNClassifier)
        else {
            "check_sample_weight_equivalence_on_dense_data": (
                "It asks for seven digits of an iterative fit. Ours agree to six."
            )
        }
    ),
)
@pytest.mark.slow
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_options_are_those_of_fit():
    options = inspect.signature(pp.fit).parameters
    expected = {
        name: options[name].default for name in options.keys() - {"data", "target", "task", "reading"}
    }
    assert pp.BNNRegressor().get_params() == expected | {"progress": False}


@pytest.mark.parametrize(
    ("options", "weights", "cause"),
    [
        ({}, np.ones(5), "one weight for each of the 120 rows"),
        ({}, np.zeros(120), "Every sample weight is zero"),
        ({"row_weights": "x2"}, np.ones(120), "not both"),
    ],
)
def test_bad_sample_weights_are_refused(options, weights, cause):
    table = base_table()
    with pytest.raises(pp.InputError, match=cause):
        pp.BNNRegressor(**options).fit(table[["x1", "x2"]], table["y"], sample_weight=weights)


def test_text_and_blanks_go_in_as_they_are(mixed_fit):
    table = mixed_table()
    inputs = table.drop(columns="price")
    fitted = pickle.loads(pickle.dumps(clone(pp.BNNRegressor(**SMALL)).fit(inputs, table["price"])))
    np.testing.assert_allclose(
        np.transpose(fitted.predict(inputs, return_std=True)), mixed_fit.predict(table)[["mean", "sd"]]
    )


def test_a_pickle_names_nothing_private_and_outlives_new_options():
    table, named = base_table(), set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(module)
            return super().find_class(module, name)

    fitted = pp.BNNRegressor(**LINEAR, priors={"scales": pp.LogNormal()}).fit(table[["x1"]], table["y"])
    del fitted.direct
    loaded = Watching(io.BytesIO(pickle.dumps(fitted))).load()
    assert {module for module in named if module.startswith("ppl_models")} == {"ppl_models"}
    assert loaded.get_params()["direct"] == "none"
    # The exact ranges of the table stay behind with its rows.
    assert loaded.result_.summary() | {"table": None} == fitted.result_.summary() | {"table": None}


@pytest.mark.slow
def test_nuts_in_a_pipeline_under_cross_validation():
    table = base_table()
    assert (
        cross_val_score(
            make_pipeline(StandardScaler(), pp.BNNRegressor(**SMALL_NUTS)),
            table[["x1", "x2"]],
            table["y"],
            cv=2,
        ).min()
        > 0.95
    )


def test_probabilities_follow_classes():
    table = class_table(300, labels=("z", "NA", "a"), sharpness=4)
    fitted = pp.BNNClassifier(**TINY).fit(table[["x1", "x2"]], table["y"])
    assert list(fitted.classes_) == ["NA", "a", "z"]
    assert (
        np.mean(fitted.classes_[fitted.predict_proba(table[["x1", "x2"]]).argmax(axis=1)] == table["y"]) > 0.8
    )
