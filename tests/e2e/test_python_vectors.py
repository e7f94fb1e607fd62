"""The Python client writes the bytes in proto/vectors."""

import json
import sys
from types import MappingProxyType

import pytest
from harness import ROOT

sys.path.insert(0, str(ROOT / "proto/clients/python"))
from clickodds import _wire  # noqa: E402


def vectors(name):
    cases = json.loads((ROOT / "proto/vectors" / f"{name}.json").read_bytes())
    return pytest.mark.parametrize("v", cases, ids=[case["name"] for case in cases])


@vectors("events")
def test_events(v):
    optional = v.get("id"), v.get("weight"), v.get("upstream_r", 1)
    assert _wire.event_line(v["clicked"], v["features"], *optional) == v["bytes"].encode()


@vectors("impressions")
def test_impressions(v):
    assert _wire.impression_line(v["features"], v.get("id"), v.get("labels")) == v["bytes"].encode()


@vectors("outcomes")
def test_outcomes(v):
    assert _wire.outcome_line(v["outcome"], v["id"]) == v["bytes"].encode()


@vectors("hellos")
def test_hellos(v):
    assert _wire.hello_line(v["producer"], v["first"], v.get("token")) == v["bytes"].encode()


@vectors("queries")
def test_queries(v):
    assert _wire.query_body(v["shared"], v["items"]) == v["bytes"].encode()


@pytest.mark.parametrize("value", [float("nan"), float("inf"), b"bytes", {1, 2}])
def test_what_json_cannot_hold_is_refused_before_it_is_queued(value):
    with pytest.raises((TypeError, ValueError)):
        _wire.event_line(True, {"field": value})


def test_numbers_are_respelled_and_text_that_looks_like_them_is_not():
    text = ["1.0,", "\\", '\\"', '"1e-07"', "\0\1", "\\\\2.0]"]
    numbers = {"-1e-07": "-1e-7", "-0.0": "-0", "1e16": "10000000000000000", "1.5e300": "1.5e+300"}
    for one in text:
        quoted = json.dumps(one)
        for number, spelled in numbers.items():
            body = _wire.explain_body({one: [one, float(number), one]})
            assert body.decode() == f'{{"features":{{{quoted}:[{quoted},{spelled},{quoted}]}}}}\n'


def test_any_mapping_will_do_and_its_keys_become_text():
    features = MappingProxyType({"a": MappingProxyType({1: 0.5, "b": 2})})
    assert _wire.explain_body(features) == b'{"features":{"a":{"1":0.5,"b":2}}}\n'
