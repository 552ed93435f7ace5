import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ppl_models as pp
from ppl_models.answers.training_table import layout_of
from ppl_models.model.assumptions import at_capacity, plain_recipe
from ppl_models.model.recipe import describe
from ppl_models.options import Options
from ppl_models.posterior.ensemble import Ensemble
from ppl_models.posterior.functions import FunctionDraw
from ppl_models.tables.dataset import load_dataset
from ppl_models.tuning import Capacity
from tests.samples import fit_unchecked

GRADES = pd.CategoricalDtype(["poor", "fair", "good"], ordered=True)
WAYS = {"income": "decreasing", "grade": "increasing", "owner": "decreasing"}
STEPS = {
    "income": [-1e5, -3, 0, 0.2, 0.5, 1, 2, 9, 1e7],
    "grade": list(GRADES.categories),
    "owner": [False, True],
}
QUICK_NUTS = {"effort": "quick", "cores": 1}


def inputs(rows, rng):
    columns = {
        "income": rng.lognormal(size=rows),
        "age": rng.normal(size=rows),
        "owner": rng.uniform(size=rows) < 0.5,
    }
    frame = pd.DataFrame(columns).assign(
        grade=pd.Series(rng.choice(GRADES.categories, rows), dtype=GRADES), shop=np.arange(rows) % 5
    )
    return frame.assign(income=frame["income"].where(rng.uniform(size=rows) < 0.9))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    outcome=st.sampled_from(
        [
            {"noise": "varying", "likelihood": "student", "bounds": (0, None)},
            {"likelihood": "negative-binomial"},
            {"likelihood": "hurdle"},
            {"likelihood": "ordinal"},
            {"task": "classification", "positive": 0},
            {"task": "classification", "positive": 1},
        ]
    ),
    shape=st.sampled_from([{}, {"hidden": ()}, {"hidden": (1,)}, {"direct": "coupled"}, {"groups": "shop"}]),
    seed=st.integers(0, 1000),
)
def test_no_draw_from_the_prior_breaks_a_constraint(outcome, shape, seed):
    rng, options = np.random.default_rng(seed), Options(monotone=WAYS, **outcome, **shape)
    table = inputs(60, rng).assign(y=np.arange(60) % (2 if "task" in outcome else 4))
    dataset = load_dataset(table, "y", options)
    encoder, layout = dataset.encoder, layout_of(dataset.encoder)
    recipe = at_capacity(
        plain_recipe(options, layout, dataset.rows), Capacity((6, 5, 4), 8, 2), options, layout
    )
    model = describe(recipe, layout, dataset.rows)
    hyper = model.draw_hyperparameters(rng).clip(0.05, 5)
    weights = model.draw_weights(hyper, rng)
    np.testing.assert_allclose(model.from_raw(model.to_raw(weights, hyper), hyper), weights, atol=1e-9)
    function, rows = (
        FunctionDraw(Ensemble.equal(model, weights[None], hyper[None])),
        table.assign(age=30 * table["age"] ** 3),
    )
    for name, steps in STEPS.items():
        each = np.array(
            [
                function.response(encoder.encode(encoder.table(rows.assign(**{name: step})))[0])
                for step in steps
            ]
        )
        if "positive" in outcome:
            each = each[:, outcome["positive"]]
        elif encoder.targets.labels:
            each = each[:, ::-1].cumsum(axis=1)  # The chance of each level or a higher one.
        assert np.min(np.diff(each, axis=0) * encoder.monotone[name]) > -1e-9 * (1 + np.abs(each).max())


def curve(rows, seed, slope=1.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-2, 2, (rows, 2)), columns=["dose", "age"])
    truth = slope * np.tanh(2 * table["dose"]) * (2 + table["age"]) / 2
    return table.assign(y=truth + rng.normal(0, 0.3, rows)), truth


def test_a_monotone_input_acts_with_a_free_one_and_survives_saving(tmp_path):
    fit = pp.fit(curve(200, 0)[0], "y", monotone={"Dose": "increasing"}, **QUICK_NUTS)
    (fresh, truth), loaded = curve(500, 1), pp.load(fit.save(tmp_path / "m.nc"))
    assert np.std(loaded.predict(fresh)["mean"] - truth) < 0.2  # A sum of two curves would leave 0.5.
    assert (
        np.diff(loaded.draws({"dose": np.linspace(-50, 50, 99), "age": -1.9}, 50, kind="function")).min()
        >= -1e-6
    )
    assert "contradicted" not in [each.code for each in fit.verdict.findings]


def test_rows_that_go_the_other_way_are_named_and_the_contrast_keeps_its_sign():
    fit = pp.fit(curve(200, 0, slope=-1)[0], "y", monotone=["dose=increasing"], **QUICK_NUTS)
    assert "contradict the direction that was set for 'dose'" in fit.verdict.explain()
    assert fit.contrast("dose", -1, 1)["lower"].item() >= 0 >= fit.contrast("dose", 1, -1)["upper"].item()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"monotone": {"income": "up"}}, "increasing or decreasing"),
        ({"monotone": {"wage": "increasing"}}, "not an input"),
        ({"monotone": {"shop": "increasing"}, "categorical": "shop"}, "cannot be monotone"),
        ({"monotone": WAYS, "method": "laplace"}, "cannot keep it"),
        ({"monotone": WAYS, "task": "classification"}, "have no order"),
    ],
)
def test_what_cannot_be_kept_is_refused(options, cause):
    with pytest.raises(pp.InputError, match=cause):
        fit_unchecked(inputs(60, np.random.default_rng(0)).assign(y=np.arange(60) % 4), "y", **options)
