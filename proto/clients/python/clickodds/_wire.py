"""The bytes that the daemon reads. proto/vectors pins them."""

import json
import numbers
import re
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, SupportsFloat

Scalar = str | SupportsFloat | date | None  # Any number, truth value or time, also NumPy's.
Features = Mapping[str, Scalar | Sequence[Scalar] | Mapping[str, SupportsFloat]]

_WITH_EXPONENT = re.compile(r"[\d.]+e[-+]\d+")
# Each begins with a character that is rare, since looking for one character is nearly free.
_SIGNS_OF_RESPELLING = [
    (".", re.compile(r"\.0[,}\]]")),
    ("-", re.compile(r"-(?<=\de-)\d+[,}\]]")),
    ("+", re.compile(r"\+\d+[,}\]]")),
]


def _as_builtin(value: Any) -> object:
    """For the types that `json` does not know. NumPy and pandas need not be installed."""
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    if kind and value.ndim:
        return list(value)
    if kind == "f":
        return float(str(value))  # A float32's 0.1 is named 0.1, not 0.10000000149011612.
    if kind in ("b", "i", "u"):
        return value.item()
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if kind == "M":
        time = value.astype("datetime64[us]").item()
        return time and time.isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal) and value.is_finite():
        return str(value)
    if isinstance(value, numbers.Integral) and not kind:
        return int(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a feature cannot be of type {type(value).__name__}")


_dumps = json.JSONEncoder(
    ensure_ascii=False,
    check_circular=False,
    allow_nan=False,
    sort_keys=True,
    separators=(",", ":"),
    default=_as_builtin,
).encode


def _with_text_keys(value: object) -> object:
    if isinstance(value, Mapping):
        return {str(key): _with_text_keys(item) for key, item in value.items()}
    return list(map(_with_text_keys, value)) if isinstance(value, list | tuple) else value


def _spell_exponent(match: re.Match[str]) -> str:
    return format(Decimal(match[0]), "f" if 1e-6 <= float(match[0]) < 1e21 else "e")


def _respell_floats(text: str) -> str:
    """Spells numbers as Go and JavaScript do, since a category is named by its text.

    `json` has no hook for that, so this edits all that lies between the strings in one go.
    """
    # JSON has no bare control characters, so two can stand in for the escapes that hide a quote.
    parts = text.replace("\\\\", "\0").replace('\\"', "\1").split('"')
    between = '"'.join(parts[::2]).replace(".0,", ",").replace(".0}", "}").replace(".0]", "]")
    if "e-" in between or "e+" in between:
        between = _WITH_EXPONENT.sub(_spell_exponent, between)
    parts[::2] = between.split('"')
    return '"'.join(parts).replace("\1", '\\"').replace("\0", "\\\\")


def _line(value: object) -> bytes:
    try:
        text = _dumps(value)
    except TypeError:  # Keys of several types, or of NumPy's. Any other cause is raised again.
        text = _dumps(_with_text_keys(value))
    if any(first in text and sign.search(text) for first, sign in _SIGNS_OF_RESPELLING):
        text = _respell_floats(text)
    return f"{text}\n".encode()


def _given(**keys: object) -> dict[str, object]:
    return {key: value for key, value in keys.items() if value is not None}


def event_line(
    clicked: bool,
    features: Features,
    event_id: str | None = None,
    weight: float | None = None,
    upstream_r: float = 1,
) -> bytes:
    thinning = upstream_r if upstream_r > 1 else None
    optional = _given(id=event_id, weight=weight, upstream_r=thinning)
    return _line({"label": int(clicked), "features": features, **optional})


def impression_line(
    features: Features, event_id: str | None = None, labels: Mapping[str, bool] | None = None
) -> bytes:
    known = {outcome: int(label) for outcome, label in (labels or {}).items()}
    return _line({"features": features, **_given(id=event_id, labels=known or None)})


def outcome_line(outcome: str, event_id: str) -> bytes:
    return _line({"outcome": outcome, "id": event_id})


def hello_line(producer: str, first: int, token: str | None = None) -> bytes:
    return _line({"hello": _given(version=1, producer=producer, first=first, token=token)})


def conversion_line(event_id: str) -> bytes:
    return _line({"conversion": event_id})


def batch_body(shared: Features, items: Sequence[Features], uncertainty: bool = False) -> bytes:
    asked = {"uncertainty": True} if uncertainty else {}
    return _line({"shared": shared, "items": list(items), **asked})


def query_body(shared: Features, items: Sequence[Features], uncertainty: bool = False) -> bytes:
    return batch_body(shared, list(items) or [{}], uncertainty)


def explain_body(features: Features) -> bytes:
    return _line({"features": features})
