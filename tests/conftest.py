import gc
import os
import pickle

import pytest
from filelock import FileLock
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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark as slow the tests that use a browser, and the cases that a `slow_except` does not name."""
    for item in items:
        marker = item.get_closest_marker("slow_except")
        if "browser" in item.fixturenames or (marker and item.callspec.id not in marker.args):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def fit_once(tmp_path_factory):
    """Like `pp.fit`, but the first worker to ask for a name makes the fit, and the others read it."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent

    def fit_once(name, table, target, **options):
        path = folder / f"{name}.pickle"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                # Not by `save`, since its tests need a record that has never been through it.
                path.write_bytes(pickle.dumps(pp.fit(table, target, **options).record))
        return pp.Result(pickle.loads(path.read_bytes()))

    return fit_once


@pytest.fixture(scope="session")
def default_fit(fit_once):
    return fit_once("default", base_table(300, noise=0.4), "y")


@pytest.fixture(scope="session")
def laplace_fit(fit_once):
    return fit_once("laplace", base_table(), "y", **SMALL)


@pytest.fixture(scope="session")
def nuts_fit(fit_once):
    shape = {"tune": 150, "draws": 200}
    return fit_once("nuts", base_table(), "y", hidden=(6,), effort="quick", flexible=False, **shape)


@pytest.fixture(scope="session", params=["laplace_fit", "nuts_fit"])
def either_fit(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def classifier(fit_once):
    return fit_once("classifier", class_table(), "y", hidden=(4,), effort="quick")


@pytest.fixture(scope="session")
def mixed_fit(fit_once):
    return fit_once("mixed", mixed_table(), "price", **SMALL)


@pytest.fixture(scope="session")
def linear():
    return LinearModel()


@pytest.fixture(scope="session")
def linear_nuts(fit_once, linear):
    return fit_once("linear", linear.frame, "y", **linear.options, tune=300, draws=1000)
