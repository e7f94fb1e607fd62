"""The bytes that the daemon reads. proto/vectors pins them."""

import json
import math
import numbers
from collections.abc import Mapping, Sequence
from decimal import Decimal

Scalar = str | int | float | bool | None
Features = Mapping[str, Scalar | Sequence[Scalar] | Mapping[str, float]]

_encode_scalar = json.JSONEncoder(ensure_ascii=False).encode


def _encode_float(number: float) -> str:
    """Spells a number as Go and JavaScript do, since a category is named by its text."""
    if not math.isfinite(number):
        raise ValueError(f"a number must be finite, not {number}")
    digits = Decimal(float.__repr__(number))
    if number == 0 or 1e-6 <= abs(number) < 1e21:
        return f"{digits:f}".removesuffix(".0")
    return f"{digits:e}"


def _encode(value: object) -> str:
    if isinstance(value, str | int | None):
        return _encode_scalar(value)
    if isinstance(value, float):
        return _encode_float(value)
    if isinstance(value, numbers.Integral):  # Such as NumPy's.
        return str(int(value))
    if isinstance(value, Mapping):
        pairs = sorted((str(key), _encode(item)) for key, item in value.items())
        return "{" + ",".join(f"{_encode_scalar(key)}:{text}" for key, text in pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_encode, value)) + "]"
    raise TypeError(f"a feature cannot be of type {type(value).__name__}")


def _line(value: object) -> bytes:
    return (_encode(value) + "\n").encode()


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


def hello_line(producer: str, first: int, token: str | None = None) -> bytes:
    return _line({"hello": _given(version=1, producer=producer, first=first, token=token)})


def query_body(shared: Features, items: Sequence[Features]) -> bytes:
    return _line({"shared": shared, "items": list(items) or [{}]})
