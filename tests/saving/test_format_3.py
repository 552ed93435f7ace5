"""Models saved by release 0.3, with what they answered then. Never regenerate those files."""

import json

import numpy as np
import pandas as pd
import pytest

import ppl_models as pp
from tests.samples import ROOT

SAVED = ROOT / "tests" / "saved"
ANSWERS = json.loads((SAVED / "answers-3.json").read_text())


@pytest.mark.parametrize("name", ANSWERS)
def test_a_saved_model_gives_the_answers_of_the_release(name):
    fit, expected = pp.load(SAVED / f"{name}-3.nc"), ANSWERS[name]
    rows = pd.DataFrame(expected["rows"])
    pd.testing.assert_frame_equal(fit.predict(rows), pd.DataFrame(expected["predictions"]), rtol=1e-5)
    np.testing.assert_allclose(fit.log_density(rows), expected["log_density"], rtol=1e-5, atol=1e-5)
    assert fit.verdict.uses == expected["uses"]
    assert fit.monitor(rows)["shift"].to_dict() == pytest.approx(expected["shifts"])


def test_the_file_of_rows_opens_beside_its_model():
    fit = pp.load(SAVED / "panel-3.nc")
    assert fit.inspection.rows == len(fit.fitted.training_rows()) == 144
    assert sorted(each["series"] for each in fit.summary()["series"]) == list("abcd")
