"""Models saved by release 0.2, with what they answered then. Never regenerate those files."""

import json

import numpy as np
import pandas as pd
import pytest

import ppl_models as pp
from tests.samples import ROOT

SAVED = ROOT / "tests" / "saved"
ANSWERS = json.loads((SAVED / "answers-2.json").read_text())


@pytest.mark.parametrize("name", ANSWERS)
def test_a_saved_model_gives_the_answers_of_the_release(name):
    fit, expected = pp.load(SAVED / f"{name}-2.nc"), ANSWERS[name]
    rows = pd.DataFrame(expected["rows"])
    pd.testing.assert_frame_equal(fit.predict(rows), pd.DataFrame(expected["predictions"]), rtol=1e-5)
    np.testing.assert_allclose(fit.log_density(rows), expected["log_density"], rtol=1e-5)
    assert fit.verdict.reasons == expected["reasons"]
