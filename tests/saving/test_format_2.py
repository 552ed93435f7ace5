"""Models saved by release 0.2, with what they answered then. Never regenerate those files."""

import pytest

import ppl_models as pp
from tests.saving.released import SAVED, answers_of, assert_predicts_as_then

ANSWERS = answers_of(2)


@pytest.mark.parametrize("name", ANSWERS)
def test_a_saved_model_gives_the_answers_of_the_release(name):
    fit, expected = pp.load(SAVED / f"{name}-2.nc"), ANSWERS[name]
    assert_predicts_as_then(fit, expected)
    assert fit.verdict.reasons == expected["reasons"]
