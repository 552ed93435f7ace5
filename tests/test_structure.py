"""What stands in two places agrees, and what must not be forgotten cannot be."""

import inspect
from dataclasses import dataclass, fields

import grimp
import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components

import ppl_models as pp
from ppl_models import outcomes
from ppl_models.options import Options
from ppl_models.options.record import LIKELIHOODS
from ppl_models.sampling.outcomes import TWINS, twin_of
from tests.samples import SMALL, mixed_table


def test_fit_takes_every_option_with_its_default():
    parameters = inspect.signature(pp.fit).parameters.values()
    keywords = {each.name: each.default for each in parameters if each.kind == each.KEYWORD_ONLY}
    assert keywords == {each.name: each.default for each in fields(Options)}


def test_the_options_offer_every_likelihood():
    assert set(LIKELIHOODS) == set(outcomes.LIKELIHOODS)


def test_every_outcome_has_a_twin_and_a_new_one_does_not_borrow_its_parents():
    assert set(outcomes.OUTCOMES.values()) <= set(TWINS)

    @dataclass(frozen=True)
    class Probit(outcomes.Classes):
        pass

    with pytest.raises(NotImplementedError, match="Probit has no PyMC twin"):
        twin_of(Probit("bernoulli", (0.5, 0.5)))


def test_every_way_in_reads_a_table_alike(tmp_path):
    table = mixed_table().assign(count=[1, 2, 3] * 30, floor=[1, 2, 5] * 30, serial=np.arange(90) ** 2)
    table["site"] = list("abcde") * 18
    table.to_csv(path := tmp_path / "table.csv", sep=";", decimal=",", index=False)
    options = {"row_weights": "count", "categorical": "floor", "ignore": "serial", "groups": "site"}
    fit = pp.fit(path, "price", **options, **SMALL | {"hidden": ()})
    pd.testing.assert_frame_equal(pp.inspect(path, "price", **options).to_frame(), fit.inspection.to_frame())
    by_evidence = pp.laplace.fit(path, "price", hidden=(), **options).fitted
    assert by_evidence.encoder.columns == fit.fitted.encoder.columns
    for name in ("x", "y", "weights"):
        np.testing.assert_array_equal(getattr(by_evidence.rows, name), getattr(fit.fitted.rows, name))


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("ppl_models", cache_dir=None)
    names = pd.Series(sorted(graph.modules))
    imports = np.array([names.isin(graph.find_modules_directly_imported_by(name)) for name in names])
    circles = pd.Series(connected_components(imports, connection="strong")[1])
    assert names[circles.duplicated(keep=False)].tolist() == []
