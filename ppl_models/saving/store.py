"""Saved models: a netCDF file, and a second for the rows, with no pickle. docs/format.md describes them."""

import hashlib
import io
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ppl_models.errors import InputError, warn_of_table
from ppl_models.runtime.files import write_together
from ppl_models.saving.codecs import ArrayStore, DamageError, UnknownFieldError, checksum
from ppl_models.saving.migrations import migrate
from ppl_models.saving.names import rows_file
from ppl_models.saving.record import FitRecord
from ppl_models.saving.schema import FORMAT_VERSION, KINDS
from ppl_models.saving.withholding import AnyRecord, Withheld, joined, split

_FIRST_WITH_ROWS_FILE = 3
FORMAT = "ppl-models"
_GROUP = "ppl_models"
_SEAL = b"ppl-models crc32 "
_HDF5, _OLD_NETCDF = b"\x89HDF", b"CDF"
_SIGNS_OF_DAMAGE = (DamageError, OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError)


def save_record(record: AnyRecord, path: str | os.PathLike[str], rows: bool = True) -> Path:
    """Write the model, and beside it the file of rows if that is wanted, and return the model's path."""
    path, (alone, withheld) = Path(path), split(record)
    model, identity = _model_bytes(alone)
    is_device = path.exists() and not path.is_file()
    if rows and not is_device and not record.training.rows_file:
        write_together({rows_file(path): _rows_bytes(record, withheld, identity), path: model})
        return path
    write_together({path: model})
    if not is_device and not rows and _is_rows_file(rows_file(path)):
        rows_file(path).unlink()  # It was part of the model that has just been replaced.
    return path


def to_bytes(record: AnyRecord) -> bytes:
    """Return the bytes of the model alone."""
    return _model_bytes(split(record)[0])[0]


def load_record(path: Path) -> AnyRecord:
    """Open a saved record, with its rows if they are beside it and are its own."""
    record, attributes = _open(_content(path), str(path))
    beside = rows_file(path)
    if isinstance(record, Withheld):
        raise InputError(f"{path} holds the rows of a model. Open the model beside it.")
    if attributes["version"] < _FIRST_WITH_ROWS_FILE:
        return record
    if beside.is_file():
        try:
            withheld, own = _open(_content(beside), str(beside))
            if own["model"] == attributes["identity"]:
                return joined(record, withheld)
            problem = f"{beside} belongs to another model."
        except InputError as error:
            problem = str(error)
        warn_of_table([f"{problem} {path} is opened without its rows."])
    return replace(record, training=replace(record.training, rows_file=beside.name))


def from_bytes(content: bytes, source: str) -> AnyRecord:
    """Return the record in a saved model's bytes. `source` names the content in messages."""
    return _open(content, source)[0]


def _is_rows_file(path: Path) -> bool:
    try:
        return isinstance(_open(_content(path), "")[0], Withheld)
    except InputError:
        return False


def _content(path: Path) -> bytes:
    try:
        with open(path, "rb") as file:
            signature = file.read(len(_HDF5))
            return signature + file.read() if signature == _HDF5 else signature
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _model_bytes(alone: AnyRecord) -> tuple[bytes, str]:
    """Return the file's bytes, and the hash by which its file of rows names it."""
    from ppl_models.sampling.trace import draw_groups

    groups, store = {}, ArrayStore(_GROUP)
    if isinstance(alone, FitRecord) and alone.draws is not None:
        groups = draw_groups(alone.draws)
        store.places[id(alone.draws.weights)] = "posterior/weight_value"
    return _sealed("fit" if isinstance(alone, FitRecord) else "average", alone, groups, store)


def _rows_bytes(record: AnyRecord, withheld: Withheld, identity: str) -> bytes:
    from ppl_models.sampling.trace import row_groups

    groups = {}
    if isinstance(record, FitRecord) and record.draws is not None and record.rows is not None:
        groups = row_groups(record.draws, record.rows, record.training.encoder.targets.labels)
    return _sealed("rows", withheld, groups, ArrayStore(_GROUP), model=identity)[0]


def _sealed(
    kind: str, record: Any, groups: dict[str, Any], store: ArrayStore, **attributes: str
) -> tuple[bytes, str]:
    import xarray as xr

    tree = xr.DataTree.from_dict(groups)
    text = json.dumps(KINDS[kind].write(record, store), default=lambda number: number.item())
    arrays = {
        name: ([f"{name}_{axis}" for axis in range(array.ndim)], array) for name, array in store.added.items()
    }
    tree[_GROUP] = xr.Dataset(arrays, attrs={"record": text, "checksum": checksum(text.encode())})
    tree.attrs = {"format": FORMAT, "format_version": FORMAT_VERSION, "kind": kind, **attributes}
    content = bytes(tree.to_netcdf(engine="h5netcdf"))
    return content + _SEAL + checksum(content).encode(), _identity(text)


def _identity(record: str) -> str:
    """Return the hash by which a file of rows names its model.

    The record's text holds the checksum of every array, so its hash stands for the whole model.
    """
    return hashlib.sha256(record.encode()).hexdigest()


def _open(content: bytes, source: str) -> tuple[Any, dict[str, Any]]:
    """Return the record, and the file's `version`, `identity` and, in a file of rows, `model`."""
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


def _read(saved: Any, source: str) -> tuple[Any, dict[str, Any]]:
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
    record = KINDS[kind].read(migrate(json.loads(text), kind, version), lambda place: saved[place][()])
    return record, {"version": version, "identity": _identity(text), "model": _attribute(saved, "model")}
