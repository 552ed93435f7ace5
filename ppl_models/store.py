"""Saved models: one netCDF file, with no pickle. docs/format.md describes it."""

import json
import os
from pathlib import Path
from typing import Any

import cattrs
import numpy as np

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.record import AverageRecord, FitRecord
from ppl_models.runtime.files import write_atomically

FORMAT = "ppl-models"
FORMAT_VERSION = 1
_GROUP = "ppl_models"
_KINDS: dict[str, type] = {"fit": FitRecord, "average": AverageRecord}


def save_record(record: FitRecord | AverageRecord, path: str | os.PathLike[str]) -> Path:
    import xarray as xr

    from ppl_models.sampling.trace import build_trace

    arrays: dict[str, Any] = {}
    tree, places = xr.DataTree(), {}
    if isinstance(record, FitRecord) and record.draws is not None:
        tree = build_trace(record.draws, record.arrays, record.setting.encoder.targets.labels)
        places[id(record.draws.weights)] = "posterior/weight_value"

    def set_aside(array: Array) -> dict[str, Any]:
        if array.size and id(array) not in places:
            name = f"array_{len(arrays)}"
            places[id(array)] = f"{_GROUP}/{name}"
            arrays[name] = ([f"{name}_{axis}" for axis in range(array.ndim)], array)
        return {"variable": places.get(id(array)), "shape": array.shape, "dtype": array.dtype.name}

    converter = cattrs.Converter()
    converter.register_unstructure_hook_func(lambda kind: kind is Array, set_aside)
    text = json.dumps(converter.unstructure(record), default=lambda number: number.item())
    tree[_GROUP] = xr.Dataset(arrays, attrs={"record": text})
    tree.attrs = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "kind": "fit" if isinstance(record, FitRecord) else "average",
    }
    return write_atomically(path, tree.to_netcdf(engine="h5netcdf"))


def load_record(path: str | os.PathLike[str]) -> FitRecord | AverageRecord:
    import h5py

    try:
        with open(path, "rb") as file:
            signature = file.read(4)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if signature.startswith(b"CDF"):
        raise _foreign(path)
    if signature != b"\x89HDF":
        raise InputError(
            f"{path} is not a saved model: it is {'not a netCDF file' if signature else 'empty'}."
        )
    try:
        with h5py.File(path) as saved:
            return _read(saved, path)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, cattrs.BaseValidationError) as error:
        fault = "truncated" if "truncated" in str(error) else "damaged"
        raise InputError(f"{path} is {fault}, so the model cannot be read. Copy or fit it again.") from None


def _foreign(path: object) -> InputError:
    return InputError(f"{path} is another program's netCDF file, not a model saved by ppl-models.")


def _read(saved: Any, path: object) -> FitRecord | AverageRecord:
    def text(value: Any) -> str:
        return value.decode() if isinstance(value, bytes) else str(value)

    if text(saved.attrs.get("format")) != FORMAT:
        raise _foreign(path)
    version = int(np.ravel(saved.attrs["format_version"])[0])
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this release reads."
            " Upgrade ppl-models."
        )

    def fetch(place: dict[str, Any], _: Any) -> Array:
        values = saved[place["variable"]][()] if place["variable"] else []
        return np.asarray(values, place["dtype"]).reshape(place["shape"])

    converter = cattrs.Converter()
    converter.register_structure_hook_func(lambda kind: kind is Array, fetch)
    # Counts of rows sit among the scores, and stay whole numbers.
    converter.register_structure_hook_func(
        lambda kind: kind == dict[str, float], lambda values, _: dict(values)
    )
    return converter.structure(json.loads(saved[_GROUP].attrs["record"]), _KINDS[text(saved.attrs["kind"])])
