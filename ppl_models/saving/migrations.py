"""From each earlier format's JSON to the next one's. Fields that a step does not know pass through it, so
that the schema refuses them."""

from collections.abc import Callable
from typing import Any

type Json = dict[str, Any]


def migrate(record: Json, kind: str, version: int) -> Json:
    for step in _STEPS[version - 1 :]:
        step(record, kind)
    return record


def _from_version_1(record: Json, kind: str) -> None:
    _leave_arrays_unchecked(record)
    for column in record["setting"]["encoder"]["columns"]:
        column["type"] = "category" if "levels" in column else column.pop("role")
        if "trend" in column:
            del column["trend"]["role"]
    if kind == "average":
        holders = record["posterior"]["ensembles"]
    else:
        holders = [record["committee"]["ensemble"], record["draws"]]
    for holder in filter(None, holders):
        _tag_description(holder["description"])


def _leave_arrays_unchecked(part: Any) -> None:
    if isinstance(part, dict) and part.keys() >= {"variable", "shape", "dtype"}:
        part["checksum"] = None
    elif isinstance(part, dict | list):
        for inner in part.values() if isinstance(part, dict) else part:
            _leave_arrays_unchecked(inner)


def _tag_description(description: Json) -> None:
    for prior in description["priors"]:
        prior["type"] = prior.pop("family")
    outcome = description["likelihood"]
    outcome["type"] = "continuous" if "floor" in outcome else "counts" if "typical" in outcome else "classes"


_STEPS: list[Callable[[Json, str], None]] = [_from_version_1]
