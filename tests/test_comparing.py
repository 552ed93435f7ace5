import numpy as np
import pytest
from scipy import stats

from ppl_models.comparing import lead


def test_a_lead_is_the_paired_t_statistic():
    ours, theirs = np.random.default_rng(0).normal([[0.3], [0.0]], size=(2, 400))
    found, statistic = lead(ours, theirs), stats.ttest_rel(ours, theirs).statistic
    assert found.mean / found.error == pytest.approx(statistic, rel=0.01)
    assert found.exceeds(0.9 * statistic)
    assert not found.exceeds(1.1 * statistic)


def test_softening_keeps_one_ruinous_row_from_hiding_a_lead():
    ours, theirs = np.full(100, 0.5), np.append(np.zeros(99), -1e6)
    assert not lead(ours, theirs).exceeds(2)
    assert lead(ours, theirs, softened=True).exceeds(2)
