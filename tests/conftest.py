import gc
import os

import pytest
from hypothesis import settings

import ppl_models as pp
from tests.samples import SMALL, LinearModel, base_table, class_table, mixed_table

os.environ.setdefault("JAX_PLATFORMS", "cpu")
# Tests already run side by side, and each further process would import and compile everything again.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"
# With PyMC, JAX and Numba loaded, each full collection walks millions of objects.
gc.set_threshold(100_000)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def laplace_fit():
    return pp.fit(base_table(), "y", **SMALL)


@pytest.fixture(scope="session")
def nuts_fit():
    return pp.fit(base_table(), "y", hidden=(6,), tune=150, draws=200, effort="quick", flexible=False)


@pytest.fixture(scope="session", params=["laplace_fit", "nuts_fit"])
def either_fit(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def classifier():
    return pp.fit(class_table(), "y", hidden=(4,), effort="quick")


@pytest.fixture(scope="session")
def mixed_fit():
    return pp.fit(mixed_table(), "price", **SMALL)


@pytest.fixture(scope="session")
def linear():
    return LinearModel()


@pytest.fixture(scope="session")
def linear_nuts(linear):
    return pp.fit(linear.frame, "y", **linear.options, tune=300, draws=1000)
