"""What the tests of saved formats share: a release's files, and the predictions that they gave then."""

import json

import numpy as np
import pandas as pd

from tests.samples import ROOT

SAVED = ROOT / "tests" / "saved"


def answers_of(version):
    return json.loads((SAVED / f"answers-{version}.json").read_text())


def assert_predicts_as_then(fit, expected, density_atol=0):
    rows = pd.DataFrame(expected["rows"])
    pd.testing.assert_frame_equal(fit.predict(rows), pd.DataFrame(expected["predictions"]), rtol=1e-5)
    np.testing.assert_allclose(fit.log_density(rows), expected["log_density"], rtol=1e-5, atol=density_atol)
