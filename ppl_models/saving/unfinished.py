"""The finished tasks of a fit that is not finished, kept so that it can resume. Nothing is pickled."""

import hashlib
import io
import json
import os
from importlib import metadata
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ppl_models.laplace.member import Member
from ppl_models.rows import Rows
from ppl_models.runtime.files import write_atomically
from ppl_models.sampling.chains import Chains
from ppl_models.sampling.explorer import Explorer
from ppl_models.sampling.metric import Metric, Rotation
from ppl_models.saving import schema
from ppl_models.saving.codecs import (
    ARRAY,
    COUNT,
    NUMBER,
    ArrayStore,
    ByName,
    Codec,
    DamageError,
    Many,
    Maybe,
    Record,
    UnknownFieldError,
)

_SIGNS_OF_DAMAGE = (OSError, EOFError, LookupError, ValueError, BadZipFile, DamageError, UnknownFieldError)
_POINT = Many(ARRAY)
_METRIC = Record(
    Metric,
    rotation=Record(Rotation, order=ARRAY, shapes=ARRAY, axes=ARRAY),
    factors=ARRAY,
    mean_square=ARRAY,
    stiff=NUMBER,
)
_RESULTS: dict[type, Codec] = {
    np.ndarray: ARRAY,
    tuple: _POINT,
    Member: Record(
        Member,
        weights=ARRAY,
        hyper=ARRAY,
        covariance=schema.COVARIANCE,
        evidence=schema.EVIDENCE,
    ),
    Chains: Record(
        Chains,
        weights=ARRAY,
        hyper=ARRAY,
        statistics=ByName(ARRAY),
        start=_POINT,
        end=Maybe(Record(Explorer, point=ARRAY, velocity=ARRAY, metric=_METRIC, step=NUMBER, taken=COUNT)),
        gradients=COUNT,
    ),
}
_BY_NAME = {kind.__name__: codec for kind, codec in _RESULTS.items()}


class Unfinished:
    """One folder for each table and plan, with a file for each task. A damaged file is computed again."""

    def __init__(self, folder: str | os.PathLike[str], rows: Rows, plan: Any) -> None:
        digest = hashlib.sha256(repr((metadata.version("ppl-models"), plan)).encode())
        for name, values in vars(rows).items():
            digest.update(b"" if values is None else name.encode() + np.ascontiguousarray(values).tobytes())
        self.folder = Path(folder) / digest.hexdigest()[:20]

    def put(self, number: int, result: Any) -> None:
        """Write a finished task's result."""
        store, buffer = ArrayStore("arrays"), io.BytesIO()
        record = json.dumps([type(result).__name__, _RESULTS[type(result)].write(result, store)])
        arrays: dict[str, Any] = {f"arrays/{name}": array for name, array in store.added.items()}
        np.savez(buffer, record=np.array(record), **arrays)
        write_atomically(self.folder / f"{number}.npz", buffer.getbuffer())

    def get(self, number: int) -> Any:
        """Return a task's result, or None if it is missing or damaged."""
        try:
            with np.load(self.folder / f"{number}.npz") as kept:
                kind, stored = json.loads(str(kept["record"]))
                return _BY_NAME[kind].read(stored, kept.__getitem__)
        except _SIGNS_OF_DAMAGE:
            return None
