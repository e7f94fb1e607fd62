"""What the daemon makes of event lines."""

import json
import math
import random

import pytest
from harness import Daemon, event, run, wait_for


@pytest.fixture
def daemon():
    with Daemon("--bits", 16) as started:
        yield started


def test_both_label_conventions_give_one_model():
    draws = random.Random(1)
    clicks = [draws.random() < 0.05 for _ in range(20_000)]
    models = []
    for negative in ("0", "-1"):
        with Daemon("--bits", 16) as daemon:
            daemon.send(f"{1 if click else negative} |a x" for click in clicks)
            assert daemon.predict(a="x") == pytest.approx(0.05, rel=0.15)
            models.append(daemon.model())
    assert models[0] == models[1]


BAD_LINES = [
    ('{"label":2,"features":{}}', "label", "not 2"),
    ("0.5 |a x", "label", "not 0.5"),
    ("abc |a x", "label", "not abc"),
    ('{"features":{"a":1}}', "label", "no label"),
    ("|a x", "label", "no label"),
    ('{"label":1,"weight":-1,"features":{}}', "weight", "not -1"),
    ("1 NaN |a x", "weight", "NaN"),
    ('{"label":1,"upstream_r":0.1,"features":{}}', "upstream_r", "1 in 10 is written 10"),
    ("1 |a x:inf", "value", "finite"),
    ("0 |a x:nan", "value", "finite"),
    ("0 |a:1e30 x", "value", "finite"),
    ("0 |a x:4e9 |b y:4e9", "value", "crossed"),
    ('{"label":1,"features":{"a":{"x":1e400}}}', "value", "finite"),
    ("1 |a x:1e18 |b y:1e18", "value", "crossed"),
    ('{"label":1,"features":{}}{"label":1,"features":{}}', "syntax", "more after"),
    ('{"label":1,"features":{"a":"', "syntax", "cut off"),
    (b'{"label":1,"features":{"a":"\xff"}}', "encoding", "UTF-8"),
    (b"0 |a \xc3", "encoding", "UTF-8"),
    ("1 2 3 |a x", "syntax", "base prediction"),
    ('{"label":0,"features":{},"x":' + "[" * 40 + "]" * 40 + "}", "limit", "32"),
    ("0 |a " + "x " * 100_001, "limit", "100000"),
    ("0 |a " + "x " * 400 + "|b " + "y " * 400, "limit", "crosses included"),
    ("0 |a " + "x" * 2_000_000, "limit", "1048576"),
    ('{"click":"7"}', "join", "--join-window"),
]


@pytest.mark.parametrize("r", [1, 1000])
def test_a_bad_line_is_named_and_counted_and_changes_nothing(r):
    good = b"1 |a x\n"
    flags = ["--bits", 16, "--cross", "a:b", "-r", r]
    with Daemon(*flags) as daemon, Daemon(*flags) as clean:
        raw = (line if isinstance(line, bytes) else line.encode() for line, _, _ in BAD_LINES)
        *errors, ack = daemon.send(b"".join(line + b"\n" + good for line in raw))
        clean.send(good * len(BAD_LINES))

        assert ack == {"ack": 2 * len(BAD_LINES)}
        assert [error["line"] for error in errors] == list(range(1, 2 * len(BAD_LINES), 2))
        for error, (_, _, words) in zip(errors, BAD_LINES, strict=True):
            assert words in error["error"]
        metrics, causes = daemon.metrics(), [cause for _, cause, _ in BAD_LINES]
        for cause in causes:
            assert metrics[f'clickodds_rejections_total{{cause="{cause}"}}'] == causes.count(cause)
        assert daemon.predict(a="x") == clean.predict(a="x")


def test_a_bucket_takes_nan_as_absent_and_infinity_as_its_largest():
    with Daemon("--bits", 12, "--bucket", "n") as daemon:
        assert daemon.send(["1 |n inf", "0 |n NaN", "0 |n 3"] * 100) == [{"ack": 300}]
        assert daemon.predict(n="nan") == daemon.predict() < 0.1
        assert daemon.predict(n="1e30") > 0.9


def test_errors_are_logged_sparingly_and_escaped(daemon):
    replies = daemon.send(["\x1b[31m\x07 |a x"] * 5000)
    assert len(replies) == 101
    assert daemon.stats()["rejected"] == 5000
    assert daemon.log().count("rejected line") == 10 and "\x1b" not in daemon.log()


def test_odd_values_keep_their_names(daemon):
    values = ["a b", "a|b", "a:b", 'a"b', "https://a.example/?b=c&d", "São Paulo", "😀", "007", "7"]
    daemon.send(event(1, v=value) for value in values)  # With \u escapes.
    daemon.send(['{"label":1,"features":{"v":"São Paulo","id":18446744073709551615}}'])
    listed = daemon.call("GET", "/v1/coefficients")["coefficients"]
    assert sorted(c["value"] for c in listed) == sorted([*values, "18446744073709551615"])


def test_line_endings_do_not_matter():
    lines = [event(1, a="x").encode(), b"0 |a y", b"1 |a z"]
    models = set()
    for text in (
        b"\n".join(lines) + b"\n",
        b"\r\n".join(lines) + b"\r\n",
        b"\xef\xbb\xbf" + b"\n".join(lines),
        b"\n" + b"\n \n".join(lines) + b"\n\n",
    ):
        with Daemon("--bits", 16) as daemon:
            daemon.send(text)
            assert daemon.stats()["received"] == daemon.stats()["learned"] == 3
            models.add(daemon.model())
    assert len(models) == 1


def test_one_event_in_each_notation_gives_one_model():
    models = set()
    for line in (
        event(1, site="news.example", hour=14, tags=["a", "b"], topic={"cars": 0.7}),
        event(True, site="news.example", hour="14.0", tags=["a", "b"], topic={"cars": 0.7}, x=None),
        "1 |site news.example |hour 14 |tags a b |topic cars:0.7",
        "1 1 'tag|site news.example |hour 14 |tags a b c:0 |topic:0.5 cars:1.4",
    ):
        with Daemon("--bits", 16) as daemon:
            assert daemon.send([line]) == [{"ack": 1}]
            models.add(daemon.model())
    assert len(models) == 1


def test_a_fraction_for_r_is_explained():
    assert "100" in run("serve", "-r", 0.01, status=2).stderr


def test_a_crowded_table_is_warned_of():
    with Daemon("--bits", 10) as daemon:
        daemon.send(f"{i % 2} |a x{i}" for i in range(100_000))
        wait_for(lambda: "crowded" in daemon.log())
        metrics = daemon.metrics()
        assert metrics["clickodds_table_slots_used"] == metrics["clickodds_table_slots"] == 1024
        assert metrics['clickodds_warnings_total{kind="crowded_table"}'] == 1


def test_likely_mistakes_get_one_warning_each(daemon):
    daemon.send(
        json.dumps(
            {"label": i % 2, "features": {"price": i / 7}} | ({} if i % 2 else {"upstream_r": 9})
        )
        for i in range(1000)
    )
    for _ in range(3):
        daemon.predict(prize=1)
    assert {kind for kind, count in daemon.stats()["warnings"].items() if count == 1} == {
        "continuous_field",
        "upstream_r_mismatch",
        "unknown_field",
    }
    assert daemon.metrics()["clickodds_unknown_query_fields_total"] == 3
    assert "field price looks continuous" in daemon.log() and "field prize" in daemon.log()


def test_a_numeric_field_works_at_any_scale():
    served = []
    for scale in (2**-20, 1, 2**30):
        draws = random.Random(2)
        xs = [draws.uniform(-1, 1) for _ in range(5000)]
        with Daemon("--bits", 16, "--numeric", "x") as daemon:
            daemon.send(event(draws.random() < 1 / (1 + math.exp(-2 * x)), x=x * scale) for x in xs)
            served.append(daemon.predict(x=0.5 * scale))
    assert served == pytest.approx([1 / (1 + math.exp(-1))] * 3, abs=0.04)


def test_conversion_is_another_spelling_of_click_and_means_nothing_beside_features():
    lines = [
        '{"id":7,"ts":1000,"features":{"a":1}}',
        '{"conversion":7.0,"ts":1001}',
        '{"id":8,"ts":9000,"features":{"a":1},"click":0,"conversion":{"value":3}}',
        '{"conversion":null}',
    ]
    with Daemon("--bits", 10, "--join-window", "1h") as daemon:
        receipt = daemon.call("POST", "/v1/events", "\n".join(lines))
        assert [error["line"] for error in receipt["errors"]] == [4]
        assert wait_for(lambda: daemon.stats()["positives"]) == daemon.stats()["click_lines"] == 1


@pytest.mark.parametrize("mixed", [False, True])
def test_a_click_without_upstream_r_gets_that_of_its_senders_non_clicks(mixed):
    """Clicks are 2% for both ads. In the mix, a second sender does not thin, and says nothing."""
    draws, lines = random.Random(1), []
    for _ in range(20_000):
        click = draws.random() < 0.02 / (0.02 + 0.98 / 50)
        said = {"upstream_r": 50} if mixed or not click else {}
        lines.append(json.dumps({"label": int(click), "features": {"ad": "thinned"}, **said}))
        if mixed:
            lines.append(event(int(draws.random() < 0.02), ad="whole"))
    with Daemon("--bits", 10) as daemon:
        daemon.send(lines)
        assert daemon.predict(ad="thinned") == pytest.approx(0.02, rel=0.1)
        assert not mixed or daemon.predict(ad="whole") == pytest.approx(0.02, rel=0.2)
        assert daemon.stats()["health"]["level"] == "ok"
