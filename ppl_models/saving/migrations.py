"""From each earlier format's JSON to the next one's. Fields that a step does not know pass through it, so
that the schema refuses them."""

import math
from collections.abc import Callable
from typing import Any

from ppl_models.saving.special_days import days_of

type Json = dict[str, Any]

_USES = ["predictions", "intervals", "totals", "effects"]


def migrate(record: Json, kind: str, version: int) -> Json:
    """Return the JSON of a record of any format as that of the present one."""
    for step in _STEPS[version - 1 :]:
        step(record, kind)
    return record


def _from_version_1(record: Json, kind: str) -> None:
    _leave_arrays_unchecked(record)
    encoder = record["setting"]["encoder"]
    for column in encoder["columns"]:
        column["type"] = "category" if "levels" in column else column.pop("role")
        if "trend" in column:
            del column["trend"]["role"]
            column |= {"special_days": [], "holidays": [], "zone": "UTC", "century": None}
        if "levels" not in column:
            column.get("trend", column).update(mark=None, steps=[], whole=False, missing=[])
    targets = encoder["targets"]
    targets |= {"missing": [], "marks": []}
    targets["type"] = "classes" if targets["labels"] else "numbers"
    if not targets["labels"]:
        del targets["labels"], targets["label_type"]
    else:
        targets["ordered"] = False
    encoder["observing"] = dict.fromkeys(("trials", "exposure", "row_weights", "event", "censored"))
    encoder |= {"time": None, "relatives": {}}
    if kind == "fit":
        record["inspection"] |= {"hints": [], "doubts": []}
        record["widening"] = []
        for finding in record["findings"]:
            finding["uses"] = _USES
    if checks := record.get("checks"):
        checks["held_out"]["parts"], checks["training_bias"] = {}, [0.0, 0.0]
        checks["convergence"]["starts"] = (
            record["draws"] or {"start_weights": record["committee"]["ensemble"]["weights"]}
        )["start_weights"]["shape"][0]
        if checks["cross_check"]:
            checks["cross_check"] |= dict.fromkeys(("sd_gap", "lead", "lead_error"))
        for baseline in checks["held_out"]["baselines"]:
            baseline |= {"loss_ratio": None, "loss_error": None, "concordance": []}
    if record.get("draws"):
        record["draws"]["gradients"], record["draws"]["sampler"]["adapts"] = None, True
    if record.get("rows"):
        record["rows"] |= dict.fromkeys(("groups", "times", "copies", "weights", "sizes", "censoring"))
    if forecast := record.get("checks") and record["checks"]["held_out"]["forecast"]:
        forecast |= {"type": targets["type"], "weights": None, "censoring": None}
        if targets["type"] == "classes":
            for name in ("sd", "lower", "upper", "pit", "censoring"):
                del forecast[name]
    for holder in _holders(record, kind):
        _split_description(holder["description"])
        if "spreads" in holder:
            holder["widening"] = []
        for spread in holder.get("spreads", ()):
            spread["type"] = "dense"


def _holders(record: Json, kind: str) -> list[Json]:
    """Return the parts that each hold a model's description."""
    if kind == "average":
        return record["posterior"]["ensembles"]
    return list(filter(None, [record["committee"]["ensemble"], record["draws"]]))


def _leave_arrays_unchecked(part: Any) -> None:
    if isinstance(part, dict) and part.keys() >= {"variable", "shape", "dtype"}:
        part["checksum"] = None
    elif isinstance(part, dict | list):
        for inner in part.values() if isinstance(part, dict) else part:
            _leave_arrays_unchecked(inner)


def _split_description(description: Json) -> None:
    for prior in description["priors"]:
        prior["type"] = prior.pop("family")
    outcome, warps = description.pop("likelihood"), description.pop("warps")
    if "floor" in outcome:
        outcome |= {"type": "continuous", "warps": warps, "bounds": [-math.inf, math.inf], "heaps": []}
    elif "typical" in outcome:
        outcome |= {"type": "counts", "size": 1.0, "truncated": False}
    else:
        outcome["type"] = "classes"
    layers, basis = description["network"], description.pop("expansion")
    layers |= {"flexible": False, "shared_scales": False}
    direct, terms = layers.pop("direct"), [layers | {"type": "layers"}]
    if basis:
        terms.insert(0, basis | {"type": "basis"})
    if direct != "none" and layers["hidden"]:
        terms.append({"type": "direct", "line": layers | {"hidden": []}, "coupled": direct == "coupled"})
    description |= {"outcome": outcome, "network": {"terms": terms}}


def _from_version_2(record: Json, kind: str) -> None:
    encoder = record["setting"]["encoder"]
    encoder |= {"weight_unit": 1.0, "shortest_time": None, "timeline": None, "monotone": {}}
    encoder["observing"]["seen"] = None
    record["setting"] |= {"synthetic": False, "profiles": {}}
    for column in encoder["columns"]:
        if column["type"] == "number" or column["type"] == "date":
            number = column.get("trend", column)
            number["mark"] = number["mark"] or ""  # It was null if the model began in format 1.
        if column["type"] == "date":
            column["century"], column["period"] = column["century"] or 1969, None
            column["holidays"] = [*days_of(column.pop("special_days"), column["trend"]), *column["holidays"]]
            column["zone"] = "UTC" if column["zone"] == "0" else column["zone"]
        elif "levels" in column:
            column |= {"salt": "", "hashes": []}
    targets = encoder["targets"]
    targets["marks"] = targets["marks"] or [""] * len(targets["units"])
    if targets["type"] == "classes":
        targets["positive"] = int(len(targets["labels"]) == 2)
    for holder in _holders(record, kind):
        holder["description"] |= {"target_weights": [], "monotone": []}
        outcome = holder["description"]["outcome"]
        if (core := outcome.get("inner", outcome))["type"] == "skewed":
            core["reach_limit"] = 1e9  # In effect, none.
        for term in holder["description"]["network"]["terms"]:
            if term["type"] == "input_warp":
                term["reach"] = math.inf
    if kind == "average":
        record |= {"findings": [], "correction": None}
        return
    for doubt in record["inspection"]["doubts"]:
        serious, effects_only = doubt.pop("serious"), doubt.pop("effects_only")
        doubt |= {"level": "caution" if serious else "trust", "uses": ["effects"] if effects_only else _USES}
        _keep_sentences(doubt, measured=())
    for finding in record["findings"]:
        _keep_sentences(finding, measured=("predictions", "intervals"))
    if record["rows"]:
        record["rows"]["blocks"] = None
    if checks := record["checks"]:
        del checks["training_bias"]
        checks["convergence"]["explorers"] = {}
        if (share := checks["held_out"].pop("bad_k_share")) is not None:  # Format 1 used leave-one-out.
            checks["held_out"]["scores"]["bad_k_share"] = share
        checks |= {"training_totals": [], "contradicted": [], "correction": None}
        checks["held_out"] |= dict.fromkeys(("known_rows", "known", "ahead", "scales")) | {"of_series": False}


def _keep_sentences(finding: Json, measured: tuple[str, ...]) -> None:
    """Turn a finding of format 2 into one that holds its sentences.

    Format 2 trusted whatever no rule complained of. Now only the uses that it did measure stay trusted.
    """
    step = finding.pop("next_step")
    finding |= {
        "code": "recorded",
        "figures": {"text": finding.pop("reason")},
        "remedy": {"code": "recorded", "figures": {"text": step}} if step else None,
    }
    if finding["level"] == "trust":
        finding["uses"] = [use for use in finding["uses"] if use in measured]


_STEPS: list[Callable[[Json, str], None]] = [_from_version_1, _from_version_2]
