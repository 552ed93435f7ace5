import numpy as np
import pytest

from ppl_models.posterior.functions import FunctionDraw, posterior_functions
from ppl_models.posterior.staged import Staged
from tests.samples import QUICK, fit_unchecked, mixed_table


@pytest.fixture(scope="module")
def fit():
    table = mixed_table().assign(shop=np.arange(90) % 9, week=np.arange(90))
    return fit_unchecked(table, "price", groups="shop", time="week", hidden=(4,), direct="separate", **QUICK)


@pytest.mark.parametrize("stepped", [False, True])
def test_mixing_shaped_rows_gives_what_the_whole_network_makes_of_mixed_rows(fit, stepped):
    (drawn,) = posterior_functions(fit.fitted.posterior, 1, np.random.default_rng(0))
    function = drawn if stepped else FunctionDraw(drawn.single)
    staged, (x, donor) = Staged(function), np.split(fit.fitted.training.reference[:, :40], 2, axis=1)
    for column in range(len(fit.fitted.encoder.columns)):
        features = fit.fitted.encoder.column_of_feature == column
        mixed = staged.mixed(features, staged.shaped(donor), staged.shaped(x))
        whole = function.per_unit(np.where(features[:, None], donor, x))
        np.testing.assert_allclose(staged.per_unit(mixed), whole, rtol=1e-4)


def test_no_rows_have_no_contributions(fit):
    assert fit.explain(mixed_table().assign(week=0)[:0]).empty
