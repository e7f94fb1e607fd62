"""The Python client takes the values that NumPy and pandas hand out."""

import sys
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from harness import ROOT

sys.path.insert(0, str(ROOT / "proto/clients/python"))
from clickodds._wire import event_line  # noqa: E402


@pytest.mark.parametrize(
    ("theirs", "plain"),
    [
        (np.bool_(True), True),
        (np.int8(-3), -3),
        (np.uint64(2**64 - 1), 2**64 - 1),
        (np.float16(14), 14),
        (np.float32(0.1), 0.1),
        (np.float64(1e-7), 1e-7),
        (np.str_("a"), "a"),
        (np.array([0.1, 2], np.float32), [0.1, 2]),
        ({np.int64(7): np.float32(0.5)}, {"7": 0.5}),
        (pd.NA, None),
        (pd.NaT, None),
        (np.datetime64("NaT", "s"), None),
        (date(2025, 3, 1), "2025-03-01"),
        (pd.Timestamp("2025-03-01"), "2025-03-01T00:00:00"),
        (np.datetime64("2025-03-01T14:30", "ns"), "2025-03-01T14:30:00"),
        (Decimal("1.50"), "1.50"),
    ],
    ids=repr,
)
def test_a_value_is_written_like_the_plain_one(theirs, plain):
    assert event_line(np.True_, {"a": theirs}) == event_line(True, {"a": plain})


def test_a_row_of_a_frame_with_missing_values():
    frame = pd.DataFrame({"ad": [7, None], "app": [True, False], "site": ["a", None]})
    rows = [dict(row) for _, row in frame.convert_dtypes().iterrows()]
    assert [event_line(True, row) for row in rows] == [
        event_line(True, {"ad": 7, "app": True, "site": "a"}),
        event_line(True, {"ad": None, "app": False, "site": None}),
    ]


@pytest.mark.parametrize(
    "value", [np.float32("nan"), np.timedelta64(1, "s"), np.complex64(1), Decimal("nan")], ids=repr
)
def test_what_has_no_one_spelling_is_refused(value):
    with pytest.raises((TypeError, ValueError)):
        event_line(True, {"a": value})
