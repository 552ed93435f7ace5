"""Held-out rows mirror the use: rows in order go in blocks, and counted rows as their people would."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import ppl_models as pp
from ppl_models.options import Options
from ppl_models.tables.dataset import load_dataset
from ppl_models.tables.folds import make_folds
from tests.samples import QUICK, SMALL, base_table, shared

LINE = QUICK | {"hidden": ()}


def blocks(table, **roles):
    return load_dataset(table, "y", Options(**roles)).rows.blocks


def wandering(rows=400, seed=0, error_memory=0.95):
    steps = np.random.default_rng(seed).normal(size=(3, rows))
    a, b = signal.lfilter([0.3], [1, -0.95], steps[:2])
    return pd.DataFrame(
        {"a": a, "b": b, "y": a + np.sin(b) + signal.lfilter([0.2], [1, -error_memory], steps[2])}
    )


@pytest.mark.parametrize("seed", range(3))
def test_rows_whose_inputs_and_errors_both_wander_are_held_out_in_blocks(seed):
    rows = load_dataset(wandering(seed=seed), "y", Options()).rows
    assert all(np.all(np.diff(fold.test) == 1) for fold in make_folds(rows, np.zeros(400), 4, 0))
    assert blocks(wandering(seed=seed).sample(frac=1, random_state=0)) is None
    assert blocks(wandering(seed=seed, error_memory=0)) is None


def test_repeated_measurements_with_no_column_to_say_so_are_held_out_in_blocks():
    rng = np.random.default_rng(0)
    people = base_table(40, noise=1).loc[np.repeat(np.arange(40), 8)]
    assert blocks(people.assign(y=people["y"] + rng.normal(0, 0.2, 320))) is not None


@pytest.mark.parametrize("keys", [["y"], ["x1"], ["town"], ["town", "y"], ["town", "x1"], ["shop"]])
@pytest.mark.parametrize("ascending", [True, False])
def test_a_table_that_is_merely_sorted_is_not(keys, ascending):
    rng, table = np.random.default_rng(0), base_table(600)
    town, shop = rng.integers(6, size=600), rng.integers(60, size=600)
    table = table.assign(town=np.array(list("ABCDEF"))[town], shop=[f"shop {each}" for each in shop])
    table["x2"] += town + 3 * rng.normal(size=60)[shop]
    table["y"] += town * table["x1"] + rng.normal(size=60)[shop]
    assert blocks(table.sort_values(keys, ascending=ascending)) is None


def test_a_designed_experiment_is_not():
    table = pd.DataFrame(product(range(6), [3, 1, 4, 2, 5], range(8)), columns=["a", "b", "c"])
    assert blocks(table.assign(y=np.sin(table["a"] * table["b"]) + table["c"])) is None


def test_the_building_is_not_trusted_for_later_months_without_time():
    table = shared("classic/building_train.csv")
    recent = {f"over_{hours}": table["temperature"].ewm(halflife=hours).mean() for hours in (24, 72)}
    table = table[["hour", "temperature", "hot_water"]].assign(**recent)
    verdict = pp.fit(table, "hot_water", **SMALL).verdict
    assert verdict.uses["intervals"] != "trust"
    assert "held out in blocks" in verdict.explain()


def ratings():
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.integers(3, size=(1600, 2)), columns=["a", "b"])
    return people.assign(y=np.digitize(people["a"] - people["b"] + rng.logistic(size=1600), [-1, 1]))


def test_a_tally_is_split_person_by_person():
    rows = load_dataset(ratings().value_counts().reset_index(), "y", Options(row_weights="count")).rows
    folds = make_folds(rows, rows.y[0], 4, 0)
    np.testing.assert_array_equal(np.bincount(np.concatenate([fold.test for fold in folds])), rows.weights)
    for fold in folds:
        both = np.bincount(fold.train, fold.counts, len(rows)) + np.bincount(fold.test, None, len(rows))
        np.testing.assert_array_equal(both, rows.weights)


def test_a_tally_gets_the_checks_of_its_people():
    options, tally = (
        LINE | {"likelihood": "ordinal", "effort": "standard"},
        ratings().value_counts().reset_index(),
    )
    counted, listed = pp.fit(tally, "y", row_weights="count", **options), pp.fit(ratings(), "y", **options)
    ours, theirs = (fit.summary()["held_out"] for fit in (counted, listed))
    assert counted.verdict.uses == listed.verdict.uses
    assert ours["accuracy"] == pytest.approx(theirs["accuracy"], abs=0.03)
    assert ours["error"] == pytest.approx(theirs["error"], rel=0.25)
    assert pp.crossval(tally, "y", 2, row_weights="count", **options)["accuracy"] == pytest.approx(
        theirs["accuracy"], abs=0.03
    )
    widths = [
        np.ptp(fit.contrast("a", 0, 1)[["p_2_lower", "p_2_upper"]].to_numpy()) for fit in (counted, listed)
    ]
    assert widths[0] == pytest.approx(widths[1], rel=0.25)


def test_a_weighted_measurement_is_never_on_both_sides_of_a_fold():
    rows = load_dataset(base_table(15).assign(w=5), "y", Options(row_weights="w")).rows
    assert all(not set(fold.train) & set(fold.test) for fold in make_folds(rows, np.zeros(15), 4, 0))


@pytest.mark.slow
def test_weights_that_are_not_whole_give_the_same_fit_at_any_scale():
    table, weights = base_table(), np.random.default_rng(0).uniform(0.5, 2, 120)
    first, *others = (
        pp.fit(table.assign(w=weights * scale), "y", row_weights="w", **SMALL)
        for scale in (1, 2400, 1 / weights.sum())
    )
    for fit in others:
        pd.testing.assert_frame_equal(fit.predict(table), first.predict(table))
    more = base_table(10, seed=1).assign(w=1.25)
    updates = [
        fit.update(more.assign(w=1.25 * scale), cores=1) for fit, scale in ((first, 1), (others[0], 2400))
    ]
    np.testing.assert_allclose(updates[0].fitted.rows.weights, updates[1].fitted.rows.weights, rtol=1e-6)


def test_equal_shares_are_no_weights_to_an_estimator():
    X, y = base_table()[["x1", "x2"]], base_table()["y"]
    fits = (pp.BNNRegressor(**SMALL).fit(X, y, weights) for weights in (None, np.full(120, 1 / 120)))
    np.testing.assert_allclose(*(fit.predict(X) for fit in fits))


def test_large_whole_weights_may_be_a_surveys():
    table = base_table(200).assign(w=np.random.default_rng(0).integers(2000, 4000, 200))
    fit = pp.fit(table, "y", row_weights="w", **LINE)
    (finding,) = (each for each in fit.verdict.findings if each.code == "survey-weights")
    assert (finding.level, finding.uses) == ("caution", ("intervals", "effects"))
    assert "divide 'w' by its mean" in fit.verdict.explain()
    assert fit.fitted.rows.weights.sum() == table["w"].sum()
