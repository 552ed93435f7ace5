"""Saved models: one netCDF file, with no pickle. docs/format.md describes it."""

import io
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from ppl_models.errors import InputError
from ppl_models.runtime.files import write_atomically
from ppl_models.saving.codecs import DamageError, Shelf, UnknownFieldError, checksum
from ppl_models.saving.migrations import migrate
from ppl_models.saving.record import AverageRecord, FitRecord
from ppl_models.saving.schema import FORMAT_VERSION, KINDS

FORMAT = "ppl-models"
_GROUP = "ppl_models"
_SEAL = b"ppl-models crc32 "
_HDF5, _OLD_NETCDF = b"\x89HDF", b"CDF"
_SIGNS_OF_DAMAGE = (DamageError, OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError)


def save_record(record: FitRecord | AverageRecord, path: str | os.PathLike[str]) -> Path:
    return write_atomically(path, to_bytes(record))


def load_record(path: str | os.PathLike[str]) -> FitRecord | AverageRecord:
    try:
        with open(path, "rb") as file:
            signature = file.read(len(_HDF5))
            content = signature + file.read() if signature == _HDF5 else signature
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return from_bytes(content, str(path))


def to_bytes(record: FitRecord | AverageRecord) -> bytes:
    import xarray as xr

    from ppl_models.sampling.trace import build_trace

    tree, shelf = xr.DataTree(), Shelf(_GROUP)
    if isinstance(record, FitRecord) and record.draws is not None:
        tree = build_trace(record.draws, record.rows, record.training.encoder.targets.labels)
        shelf.places[id(record.draws.weights)] = "posterior/weight_value"
    kind = "fit" if isinstance(record, FitRecord) else "average"
    text = json.dumps(KINDS[kind].write(record, shelf), default=lambda number: number.item())
    arrays = {
        name: ([f"{name}_{axis}" for axis in range(array.ndim)], array) for name, array in shelf.added.items()
    }
    tree[_GROUP] = xr.Dataset(arrays, attrs={"record": text, "checksum": checksum(text.encode())})
    tree.attrs = {"format": FORMAT, "format_version": FORMAT_VERSION, "kind": kind}
    content = bytes(tree.to_netcdf(engine="h5netcdf"))
    return content + _SEAL + checksum(content).encode()


def from_bytes(content: bytes, source: str) -> FitRecord | AverageRecord:
    """`source` names the content in messages."""
    import h5py

    if content.startswith(_OLD_NETCDF):
        raise _foreign(source)
    if not content.startswith(_HDF5):
        raise InputError(
            f"{source} is not a saved model: it is {'not a netCDF file' if content else 'empty'}."
        )
    try:
        # HDF5 can hang on a damaged file, so the whole is checked before it sees any.
        body, seal = content[: -len(_SEAL) - 8], content[-len(_SEAL) - 8 :]
        if seal.startswith(_SEAL) and seal != _SEAL + checksum(body).encode():
            raise DamageError
        with h5py.File(io.BytesIO(content)) as saved:
            return _read(saved, source)
    except InputError:
        raise
    except UnknownFieldError as error:
        raise InputError(
            f"{source} holds {str(error)!r}, which this release does not know. Upgrade ppl-models."
        ) from None
    except _SIGNS_OF_DAMAGE as error:
        fault = "truncated" if "truncated" in str(error) else "damaged"
        raise InputError(f"{source} is {fault}, so the model cannot be read. Copy or fit it again.") from None


def _foreign(source: str) -> InputError:
    return InputError(f"{source} is another program's netCDF file, not a model saved by ppl-models.")


def _attribute(group: Any, name: str) -> str:
    value = group.attrs.get(name)
    return value.decode() if isinstance(value, bytes) else str(value)


def _read(saved: Any, source: str) -> FitRecord | AverageRecord:
    if _attribute(saved, "format") != FORMAT:
        raise _foreign(source)
    version = int(np.ravel(saved.attrs["format_version"])[0])
    if version > FORMAT_VERSION:
        raise InputError(
            f"{source} has format version {version}, newer than the {FORMAT_VERSION} that this release reads."
            " Upgrade ppl-models."
        )
    kind, text = _attribute(saved, "kind"), _attribute(saved[_GROUP], "record")
    if version != 1 and _attribute(saved[_GROUP], "checksum") != checksum(text.encode()):
        raise DamageError
    return KINDS[kind].read(migrate(json.loads(text), kind, version), lambda place: saved[place][()])
