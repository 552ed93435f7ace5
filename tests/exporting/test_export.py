import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ppl_models as pp
from tests.samples import QUICK, fit_unchecked

NUTS = QUICK | {"method": "nuts", "hidden": (4, 3)}
# It can import nothing but the runtime, NumPy and the standard library.
SERVER = """
import sys
class Only:
    def find_spec(name, *_):
        if name.partition(".")[0] not in {"onnxruntime", "numpy", *sys.stdlib_module_names}:
            raise ImportError(name)
sys.meta_path.insert(0, Only)
import numpy as np, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
rows = np.load(sys.argv[2])
kinds = {each.name: object if "string" in each.type else float for each in session.get_inputs()}
given = {name: rows[name].astype(kind) for name, kind in kinds.items()}
np.savez(sys.argv[3], **dict(zip((each.name for each in session.get_outputs()), session.run(None, given))))
"""


def table(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": np.where(rng.uniform(size=rows) < 0.1, np.nan, rng.normal(size=rows)),
            "debt": rng.lognormal(0, 1.3, rows),
            "town": rng.choice(["é", "b", "c", None], rows),
            "shop": rng.choice([f"shop {at}" for at in range(9)], rows),
            "years": rng.uniform(0.5, 2, rows),
        }
    )
    signal = frame["size"].fillna(0) / 2 + (frame["town"] == "b") + frame["shop"].str[-1].astype(int) / 9
    return frame, signal.to_numpy(), rng


TARGETS = {
    "numbers": (lambda f, rng: f + 0.3 * rng.standard_t(4, len(f)), {"groups": "shop", "direct": "separate"}),
    "bounded": (lambda f, rng: np.maximum(f + rng.normal(0, 0.3, len(f)), 0), {"bounds": (0, None)}),
    "log scale": (lambda f, rng: np.exp(1.5 * f + rng.normal(0, 0.3, len(f))), {}),
    "one-sided": (lambda f, rng: f + rng.normal(0, 0.1, len(f)) + 6 * (rng.uniform(size=len(f)) < 0.1), {}),
    "amounts": (lambda f, rng: rng.gamma(2, np.exp(f)), {"likelihood": "gamma"}),
    "costs": (
        lambda f, rng: rng.gamma(2, np.exp(f)) * (rng.uniform(size=len(f)) < 0.6),
        {"likelihood": "hurdle"},
    ),
    "counts": (lambda f, rng: rng.negative_binomial(3, 1 / (1 + np.exp(f))), {"exposure": "years"}),
    "poisson": (lambda f, rng: rng.poisson(np.exp(f)), {"likelihood": "poisson"}),
    "visits": (
        lambda f, rng: rng.poisson(3 * np.exp(f)) * (rng.uniform(size=len(f)) < 0.6),
        {"likelihood": "hurdle"},
    ),
    "two classes": (lambda f, rng: f + rng.logistic(size=len(f)) > 1, {"monotone": {"size": "increasing"}}),
    "classes": (lambda f, rng: np.array(list("abc"))[np.digitize(f + rng.normal(size=len(f)), [0, 1])], {}),
    "ratings": (
        lambda f, rng: np.digitize(f + rng.normal(size=len(f)), [0, 1, 2]),
        {"likelihood": "ordinal"},
    ),
}


def served(fit, rows, folder, level=0.9):
    columns = {
        name: np.array(cells.fillna("") if cells.dtype.kind != "f" else cells).tolist()
        for name, cells in rows.items()
    }
    np.savez(folder / "rows.npz", **columns)
    files = fit.export(folder / "model.onnx", level), folder / "rows.npz", folder / "out.npz"
    subprocess.run([sys.executable, "-c", SERVER, *files], check=True)
    return pd.DataFrame(dict(np.load(files[-1])))


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.slow_except("numbers", "two classes")
def test_the_runtime_alone_gives_predicts_numbers(kind, tmp_path):
    (frame, signal, rng), (draw, options) = table(), TARGETS[kind]
    fit = fit_unchecked(frame.assign(y=draw(signal, rng)), "y", **NUTS, **options)
    rows = table(60, 1)[0]
    rows.loc[0, "debt"] = 5000.0
    found, expected = served(fit, rows, tmp_path, 0.8), fit.predict(rows, 0.8)
    assert set(found) == set(expected) - {"unfamiliar", "prediction"}
    gaps = (found - expected[found.columns]).abs()
    assert (gaps.le(0.001) if fit.classes else gaps.le(0.02 * expected["sd"], axis=0)).all(axis=None)


def test_groups_need_their_labels_and_a_new_level_gets_no_number(tmp_path):
    frame, signal, rng = table()
    fit = pp.fit(frame.assign(y=signal + rng.normal(size=200)), "y", groups="shop", **NUTS)
    with pytest.warns(pp.TableWarning, match="labels of 'shop' in plain text"):
        found = served(
            fit, frame[:3].assign(shop=["shop 1", "new", "shop 1"], town=["b", "b", "new"]), tmp_path
        )
    assert found.isna().all(axis=1).tolist() == [False, True, True]
    with pytest.raises(pp.InputError, match="needs the labels of 'shop'"):
        pp.load(fit.save(tmp_path / "alone.nc", rows=False)).export(tmp_path / "alone.onnx")


def test_what_it_cannot_carry_is_refused_by_name(tmp_path):
    frame, signal, _ = table()
    with pytest.raises(pp.InputError, match="Laplace method"):
        fit_unchecked(frame.assign(y=signal), "y", hidden=(), **QUICK).export(tmp_path / "m.onnx")
    with pytest.raises(pp.InputError, match="dates or free text in 'day'"):
        fit_unchecked(frame.assign(y=signal, day=pd.date_range("2020", periods=200)), "y", **NUTS).export(
            tmp_path / "m.onnx"
        )
    assert not list(tmp_path.iterdir())
