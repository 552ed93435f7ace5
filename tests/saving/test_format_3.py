"""Models saved by release 0.3, with what they answered then. Never regenerate those files."""

import pandas as pd
import pytest

import ppl_models as pp
from tests.saving.released import SAVED, answers_of, assert_predicts_as_then

ANSWERS = answers_of(3)


@pytest.mark.parametrize("name", ANSWERS)
def test_a_saved_model_gives_the_answers_of_the_release(name):
    fit, expected = pp.load(SAVED / f"{name}-3.nc"), ANSWERS[name]
    assert_predicts_as_then(fit, expected, density_atol=1e-5)
    assert fit.verdict.uses == expected["uses"]
    assert fit.monitor(pd.DataFrame(expected["rows"]))["shift"].to_dict() == pytest.approx(expected["shifts"])


def test_the_file_of_rows_opens_beside_its_model():
    fit = pp.load(SAVED / "panel-3.nc")
    assert fit.inspection.rows == len(fit.fitted.training_rows()) == 144
    assert sorted(each["series"] for each in fit.summary()["series"]) == list("abcd")
