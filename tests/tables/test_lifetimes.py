import numpy as np
import pandas as pd
import pytest

import ppl_models as pp
from tests.samples import QUICK, fit_unchecked


def pumps():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"load": rng.uniform(1, 3, 250)})
    life, watched = rng.lognormal(4 - table["load"] / 2, 0.8), rng.uniform(5, 80, 250)
    return table.assign(months=np.minimum(life, watched), failed=life < watched)


@pytest.mark.parametrize("failed", [True, False])
def test_a_lifetime_of_zero_changes_next_to_nothing(failed):
    table, new = pumps(), pd.DataFrame({"load": [1.2, 2.0, 2.8]})
    table.loc[7, ["months", "failed"]] = [0.0, failed]
    clean, fit = (
        fit_unchecked(each, "months", event="failed", **QUICK, hidden=()) for each in (pumps(), table)
    )
    assert fit.quantiles(table, [0.001]).min().item() > 0
    np.testing.assert_allclose(fit.probability_above(new, 24), clean.probability_above(new, 24), atol=0.02)
    assert np.isfinite(fit.log_density(table)).all()


def test_a_negative_lifetime_is_refused_by_its_row():
    table = pumps()
    table.loc[7, "months"] = -20
    with pytest.raises(pp.InputError, match=r"7.*negative, which a lifetime cannot be"):
        pp.inspect(table, "months", event="failed")


def test_a_target_that_is_often_negative_is_no_lifetime():
    table = pumps().assign(months=lambda frame: np.log(frame["months"] / 20))
    assert pp.inspect(table, "months", event="failed").rows == 250


def test_a_stray_zero_among_values_with_detection_limits_keeps_them_positive():
    table = pumps().assign(side=lambda frame: np.where(frame.pop("failed"), None, "right"))
    table.loc[7, ["months", "side"]] = [0.0, None]
    fit = fit_unchecked(table[["load", "months", "side"]], "months", censored="side", **QUICK, hidden=())
    assert fit.quantiles(table, [0.001]).min().item() > 0
