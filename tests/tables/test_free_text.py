import numpy as np
import pandas as pd
import pytest

import ppl_models as pp
from tests.samples import QUICK

WORDS = [first + second for first in "bdfglm" for second in ("an", "ex", "ip", "ot", "um")]


def reviews(rows, seed):
    rng = np.random.default_rng(seed)
    mood = rng.choice([-1, 0, 1], rows)
    texts = [
        " ".join(rng.permutation([*rng.choice(WORDS, 6), ("Awful!", "okay", "Très superb")[each + 1]]))
        for each in mood
    ]
    table = pd.DataFrame(
        {
            "review": texts,
            "price": rng.normal(size=rows),
            "order": [f"order no {seed}x{at}" for at in range(rows)],
        }
    )
    return table.assign(stars=2 * mood + table["price"] / 2 + rng.normal(0, 0.3, rows))


@pytest.fixture(scope="module")
def fit():
    table = reviews(400, 0)
    table.loc[0, "review"] += " zanzibar"
    table.loc[1, "review"] = None
    return pp.fit(table, "stars", hidden=(), **QUICK)


def test_text_is_one_input_that_predicts_and_an_identifier_is_left_out(fit):
    fresh = reviews(300, 1)
    assert fit.relevance().index.tolist() == ["review", "price"]
    assert fit.score(fresh)["rmse"] < 0.4  # Without the text it would be 1.66.
    assert list(fit.explain(fresh[:2])) == ["baseline", "review", "price"]
    assert fit.predict(fresh[:3].assign(review=["okay ban", "qwerty", None]))["unfamiliar"].tolist() == [
        False,
        True,
        False,
    ]
    assert fit.contrast("review", "awful ban dex fip got lum man", "tres superb ban dex fip got lum man")[
        "mean"
    ].item() == pytest.approx(4, abs=1.2)


def test_the_model_keeps_no_rare_word_and_answers_alone(fit, tmp_path):
    path, fresh = fit.save(tmp_path / "m.nc", rows=False), reviews(50, 1)
    assert b"superb" in path.read_bytes()
    assert b"zanzibar" not in path.read_bytes()
    pd.testing.assert_frame_equal(pp.load(path).predict(fresh), fit.predict(fresh))
    assert pp.load(path).monitor(fresh.assign(review=None)).loc["review", "shifted"]


def test_the_report_and_an_update_take_it_and_a_curve_is_refused(fit, tmp_path):
    assert "by its words" in fit.report(tmp_path / "report.html").read_text()
    assert fit.update(reviews(40, 2), cores=1).summary()["rows"] == 440
    for ask in (lambda: fit.effect("review"), lambda: fit.suggest(3, "max")):
        with pytest.raises(pp.InputError, match="free text"):
            ask()
