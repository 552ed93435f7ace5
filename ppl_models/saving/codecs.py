"""The parts from which the schema is built. Each writes a value as JSON, and checks it on the way back."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from ppl_models.arrays import Array


class DamageError(Exception):
    """Raised when what was read is not what was written."""


class UnknownFieldError(Exception):
    """Raised when a file holds something that this version would have to ignore. The message is its name."""


def checksum(content: bytes) -> str:
    """Return the CRC-32 of some bytes, in hexadecimal."""
    return f"{zlib.crc32(content):08x}"


def array_checksum(array: Array) -> str:
    """Return the checksum of an array's little-endian bytes."""
    return checksum(np.asarray(array, array.dtype.newbyteorder("<")).tobytes())


@dataclass
class ArrayStore:
    """Arrays, set aside from the JSON under their paths in the file."""

    group: str
    places: dict[int, str] = field(default_factory=dict)  # By id, so that a shared array is stored once.
    added: dict[str, Array] = field(default_factory=dict)

    def put(self, array: Array) -> str:
        """Set an array aside, and return its path."""
        if id(array) not in self.places:
            name = f"array_{len(self.added)}"
            self.places[id(array)], self.added[name] = f"{self.group}/{name}", array
        return self.places[id(array)]


type Fetch = Callable[[str], Array]


class Codec(Protocol):
    """How one kind of value is stored."""

    def write(self, value: Any, store: ArrayStore) -> Any:
        """Return the value as JSON, with its arrays put in the store."""

    def read(self, stored: Any, fetch: Fetch) -> Any:
        """Return the value from its JSON, or raise an error if that is not what `write` gives."""


def _require(stored: Any, kind: Any) -> Any:
    if not isinstance(stored, kind):
        raise DamageError
    return stored


def _require_fields(stored: Any, names: Any) -> None:
    if unknown := _require(stored, dict).keys() - names:
        raise UnknownFieldError(min(unknown))
    if len(stored) < len(names):
        raise DamageError


@dataclass(frozen=True)
class Plain(Codec):
    """A value that JSON holds as it is."""

    kind: Any

    def write(self, value: Any, store: ArrayStore) -> Any:
        return value.item() if isinstance(value, np.generic) else value

    def read(self, stored: Any, fetch: Fetch) -> Any:
        return _require(stored, self.kind)


class Float(Plain):
    """A number that is read back as a float."""

    def read(self, stored: Any, fetch: Fetch) -> float:
        return float(super().read(stored, fetch))


class Keyword(Codec):
    """One of a few words. Another might change the meaning of the rest, so it is refused."""

    def __init__(self, *words: str) -> None:
        self.words = words

    def write(self, value: Any, store: ArrayStore) -> Any:
        return value

    def read(self, stored: Any, fetch: Fetch) -> Any:
        if _require(stored, str) not in self.words:
            raise UnknownFieldError(stored)
        return stored


class Stored(Codec):
    """An array. Format 1 had no checksums, so its migration leaves them null."""

    def write(self, value: Array, store: ArrayStore) -> Any:
        return {
            "variable": store.put(value) if value.size else None,
            "shape": value.shape,
            "dtype": value.dtype.name,
            "checksum": array_checksum(value),
        }

    def read(self, stored: Any, fetch: Fetch) -> Array:
        _require_fields(stored, ("variable", "shape", "dtype", "checksum"))
        values: Any = fetch(stored["variable"]) if stored["variable"] else []
        array = np.asarray(values, stored["dtype"]).reshape(stored["shape"])
        if stored["checksum"] not in (None, array_checksum(array)):
            raise DamageError
        return array


@dataclass(frozen=True)
class Maybe(Codec):
    """A value, or None."""

    codec: Codec

    def write(self, value: Any, store: ArrayStore) -> Any:
        return None if value is None else self.codec.write(value, store)

    def read(self, stored: Any, fetch: Fetch) -> Any:
        return None if stored is None else self.codec.read(stored, fetch)


@dataclass(frozen=True)
class Many(Codec):
    """A tuple of values of one kind."""

    codec: Codec

    def write(self, value: Any, store: ArrayStore) -> Any:
        return [self.codec.write(item, store) for item in value]

    def read(self, stored: Any, fetch: Fetch) -> Any:
        return tuple(self.codec.read(item, fetch) for item in _require(stored, list))


@dataclass(frozen=True)
class ByName(Codec):
    """A dict of values of one kind."""

    codec: Codec

    def write(self, value: Any, store: ArrayStore) -> Any:
        return {name: self.codec.write(item, store) for name, item in value.items()}

    def read(self, stored: Any, fetch: Fetch) -> Any:
        return {name: self.codec.read(item, fetch) for name, item in _require(stored, dict).items()}


class Record(Codec):
    """A dataclass, stored field by field.

    Keywords are the stored names. One that is not its attribute's name takes (attribute, codec).
    """

    def __init__(self, kind: type, /, **fields: Codec | tuple[str, Codec]) -> None:
        self.kind = kind
        self.fields = {
            name: entry if isinstance(entry, tuple) else (name, entry) for name, entry in fields.items()
        }

    def write(self, value: Any, store: ArrayStore) -> Any:
        return {
            name: codec.write(getattr(value, attribute), store)
            for name, (attribute, codec) in self.fields.items()
        }

    def read(self, stored: Any, fetch: Fetch) -> Any:
        _require_fields(stored, self.fields)
        return self.kind(
            **{attribute: codec.read(stored[name], fetch) for name, (attribute, codec) in self.fields.items()}
        )


@dataclass(frozen=True)
class OneOf(Codec):
    """Records told apart by a stored `type`."""

    records: Mapping[str, Record]

    def write(self, value: Any, store: ArrayStore) -> Any:
        (name,) = (name for name, record in self.records.items() if record.kind is type(value))
        return {"type": name} | self.records[name].write(value, store)

    def read(self, stored: Any, fetch: Fetch) -> Any:
        fields = dict(_require(stored, dict))
        return self.records[Keyword(*self.records).read(fields.pop("type", None), fetch)].read(fields, fetch)


TEXT, COUNT, NUMBER, FLAG, ANYTHING = Plain(str), Plain(int), Float(int | float), Plain(bool), Plain(object)
TEXTS, COUNTS, NUMBERS = Many(TEXT), Many(COUNT), Many(NUMBER)
ARRAY = Stored()
