"""`fit` and `aggregate` on reports, as ad platforms and warehouses export them."""

import csv
import gzip
import io
import itertools
import json
import random
import re
import shlex

import pytest
from harness import run
from logs import as_json_lines, predictions, results, save

QUICK = ("--chains", 1024, "--iterations", 60, "--bits", 12)
CELLS = [
    ("phone", "US", 9000, 90),
    ("phone", "Köln", 12500, 250),
    ("tablet", "US", 1000, 30),
    ("tablet", "Köln", 2000, 0),
]
QUERIES = "device,place\n" + "".join(f"{device},{place}\n" for device, place, *_ in CELLS)


def report(header="device,place,count,clicks", row="{0},{1},{2},{3}", cells=CELLS):
    return header + "\n" + "".join(row.format(*cell) + "\n" for cell in cells)


def fitted(source, *flags):
    """Returns the p of each cell, and what `fit` said."""
    model = source.parent / "model"
    done = run("fit", source, "--out", model, "--json", *QUICK, *flags)
    summary = json.loads(done.stdout)
    assert (summary["rows"], summary["positives"], summary["fields"]) == (24_500, 370, 2)
    return predictions("-", "--model", model, stdin=QUERIES), done.stderr


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return fitted(save(tmp_path_factory.mktemp("plain") / "report", report()))[0]


WITH_METRICS = report(
    "device,place,Impressions,Clicks,CTR,Cost,Quality",
    '{0},{1},{2},{3},{4:.2%},"${5:,.2f}",{6:.1f}',
    [(*c, c[3] / c[2], 7.5 * c[3], c[2] / 700) for c in CELLS],
)
ROLLUP = report() + "phone,,21500,340\ntablet,,3000,30\n,,24500,370\n"

# Each has the content, the flags that it needs, and what must be said of it.
EXPORTS = {
    "impressions": (report("device,place,Impr.,Clicks"), (), ""),
    "named columns": (
        report("device,place,c,won"),
        ("--count-column", "c", "--clicks-column", "won"),
        "",
    ),
    "titles": ('Device report\n"1 March, 2025"\n\n' + report(), (), "starts at line 4"),
    "a notice below": (report() + "\n(c) The platform\n", (), ""),
    "settings below": (report() + "\nReport Time:,2025/03/01 10:00\nDate Range:,Today\n", (), ""),
    "thousands": (report(row='{0},{1},"{2:,}",{3}'), (), ""),
    "points for thousands": (
        report("device;place;count;clicks", "{0};{1};{2:,};{3}").replace(",", "."),
        (),
        "",
    ),
    "exponents": (report(row="{0},{1},{2:.3E},{3}"), (), ""),
    "blank clicks": (report().replace(",0\n", ",\n"), (), ""),
    "dashes": (report().replace(",0\n", ", --\n"), (), ""),
    "utf-16 with tabs": (report().replace(",", "\t").encode("utf-16"), (), ""),
    "windows-1252": (report().encode("cp1252"), (), "Windows-1252"),
    "metrics": (WITH_METRICS, (), "left out as metrics: CTR, Cost, Quality"),
    "another currency": (WITH_METRICS.replace("$", "CHF "), (), "CTR, Cost, Quality"),
    "a word among metrics": (WITH_METRICS.replace("0.00%", "none"), (), "CTR, Cost, Quality"),
    "ignored metrics": (WITH_METRICS, ("--ignore", "ctr,cost,quality"), ""),
    "total": (report() + "Total,,24500,370\n", (), "line 6: note: this row is a total"),
    "captions": (report() + "Total: Account,--,24500,370\n", (), "is a total"),
    "subtotals": (report() + "phone Total,,21500,340\ntablet Total,,3000,30\n", (), "is a total"),
    "another caption": (report() + "Everything,EUR,24500,370\n", (), "is a total"),
    "metrics in camel case": (
        report("count,clicks,device,place,LeadsWon", "{2},{3},{0},{1},{3}"),
        (),
        "left out as metrics: LeadsWon",
    ),
    "rollup": (ROLLUP, (), "left out, with 2 more"),
    "rollup with zeros": (
        report() + "phone,0,21500,340\ntablet,0,3000,30\n,0,24500,370\n",
        (),
        "2 more",
    ),
    "subtotals by another name": (
        report() + "phone,ZZ,21500,340\ntablet,ZZ,3000,30\n",
        (),
        "with 1 more",
    ),
    "a pivot table": (
        report().replace("phone,K", ",K").replace("tablet,K", ",K") + "Grand Total,,24500,370\n",
        (),
        "a blank device is read as the one above it",
    ),
    "a copy of the clicks": (
        report("device,place,Ergebnisse,count,clicks", "{0},{1},{3},{2},{3}"),
        (),
        "left out as metrics: Ergebnisse",
    ),
    "json lines": (
        as_json_lines(
            {"device": a, "place": b, "impressions": str(count)} | ({"clicks": n} if n else {})
            for a, b, count, n in CELLS
        ),
        (),
        "",
    ),
    "an ignored field": (
        report(
            "day,device,place,count,clicks",
            "1,{0},{1},500,0\n2,{0},{1},{2},{3}",
            [(a, b, count - 500, clicks) for a, b, count, clicks in CELLS],
        ),
        ("--ignore", "day"),
        "",
    ),
}


@pytest.mark.parametrize("way", EXPORTS)
def test_a_report_exported_another_way_gives_the_same_model(way, plain, tmp_path):
    content, flags, note = EXPORTS[way]
    p, said = fitted(save(tmp_path / "report", content), *flags)
    assert p == pytest.approx(plain, rel=1e-5)
    assert note in said


def test_a_folder_is_its_data_files_without_sidecars(plain, tmp_path):
    folder = tmp_path / "result" / "dt=2025-01-01"
    folder.mkdir(parents=True)
    save(folder / "part-9.csv", report(cells=CELLS[:2]))
    save(folder / "part-10.csv.gz", gzip.compress(report(cells=CELLS[2:]).encode()))
    save(folder / "part-11.csv", "")
    for sidecar in "_SUCCESS", ".part-9.csv.crc", "part-9.csv.metadata":
        save(folder / sidecar, b"\x08\x96\x01 not a table")
    assert fitted(tmp_path / "result")[0] == pytest.approx(plain, rel=1e-5)


def test_a_value_named_total_stays_a_value(tmp_path):
    brands = save(tmp_path / "r", "brand,count,clicks\nShell,900,9\nTotal,500,5\nBP,700,7\n")
    assert results("fit", brands, "--out", tmp_path / "m", *QUICK)["rows"] == 2100


def test_more_than_two_fields_are_summed_into_pairs(tmp_path):
    text = (
        "age,sex,device,impressions,clicks\n18,f,phone,9000,90\n25,m,tv,1000,30\n18,m,tv,2000,9\n"
    )
    path = save(tmp_path / "report", text)
    summary = results("fit", path, "--out", tmp_path / "m", *QUICK)
    assert (summary["rows"], summary["positives"], summary["fields"]) == (12_000, 129, 3)

    tables = run("aggregate", path, "--out", "-").stdout
    folds = [
        (int(row["count"]), int(row["positives"]))
        for row in csv.DictReader(io.StringIO(tables))
        if (row["value_a"], row["value_b"]) == ("m", "tv")
    ]
    assert len(folds) == 2
    assert [sum(numbers) for numbers in zip(*folds, strict=True)] == [3000, 39]


def test_a_metric_can_be_declared_a_field(tmp_path):
    path = save(tmp_path / "report", "site,cost,count,clicks\na,1,900,9\nb,2,500,5\n")
    fit = ("fit", path, "--out", tmp_path / "m", *QUICK)
    assert results(*fit)["fields"] == 1
    assert results(*fit, "--fields", "cost")["fields"] == 2


@pytest.mark.parametrize(
    "content, cause",
    [
        (report(row="{0},{1},{2:,},{3}").replace("9,000", "9.000"), "line 3: the row has 5 cells"),
        ("device,count,clicks\nphone,9.000,4\n", "--decimal"),
        (report("device,place,shown,clicks"), "--count-column"),
        (report().replace("12500", "many"), "line 3: count must be a number"),
        ("a,b,count,clicks\nx,,60,4\ny,,40,1\n,u,70,2\n,v,30,3\n", "count the same displays"),
        ("a,b,count,clicks\nx,p,60,4\n,q,40,1\ny,r,70,2\n,s,30,3\n", "line 3: the blank a may be"),
        (report("device,place,clicks,count"), "line 2: this row has 9000 clicks in 90 displays"),
    ],
    ids=[
        "unquoted thousands",
        "either mark",
        "unknown column",
        "a word",
        "two groupings",
        "blanks",
        "swapped",
    ],
)
def test_a_report_that_could_be_misread_is_refused(content, cause, tmp_path):
    path = save(tmp_path / "report", content)
    assert cause in run("fit", path, "--out", tmp_path / "m", status=1).stderr


def test_a_log_for_fields_named_by_numbers_keeps_its_header(tmp_path):
    header = ",feature_1_value,feature_2_value,click,sale,c,feature_1_id,feature_2_id\n"
    pairs = save(tmp_path / "pairs", header + "0,7,-5,900,10,9000,0,1\n1,8,-5,300,3,1000,0,1\n")
    columns = ("--count-column", "c", "--clicks-column", "click")
    assert results("fit", pairs, "--out", tmp_path / "m", *columns, *QUICK)["positives"] == 1200
    log = "hash_0,hash_1,click\n7,-5,0\n8,-5,1\n"
    assert len(predictions("-", "--model", tmp_path / "m", stdin=log)) == 2


def test_what_may_have_been_misread_is_said(tmp_path):
    table = save(tmp_path / "r", "ad,count,clicks,Betrag\na,90,9,4.20 zł\nb,50,2,1.10 zł\n")
    assert "taken as fields: Betrag" in run("fit", table, "--out", tmp_path / "m", *QUICK).stderr


def grouping_sets(*groupings):
    """The result of a query over displays in which b and c are NULL at times."""
    rng = random.Random(1)
    cells = itertools.product("xyz", ["p", "q", ""], ["s", "t", ""])
    displays = {cell: (rng.randrange(500, 900), rng.randrange(10, 50)) for cell in cells}
    lines = ["a,b,c,count,clicks"]
    for grouping in groupings:
        sums = {}
        for cell, (count, clicks) in displays.items():
            key = ",".join(v if f in grouping else "" for f, v in zip("abc", cell, strict=True))
            before = sums.get(key, (0, 0))
            sums[key] = before[0] + count, before[1] + clicks
        lines += [f"{key},{count},{clicks}" for key, (count, clicks) in sums.items()]
    return "\n".join(lines), sum(count for count, _ in displays.values())


@pytest.mark.parametrize(
    "sets", ["abc", "bc", "ab ac bc", "ab ac", "b c", "a b", "abc ab a -", "bc b c -"]
)
def test_groupings_with_nulls_are_counted_once_or_refused(sets, tmp_path):
    text, displays = grouping_sets(*sets.split())
    fit = ("fit", save(tmp_path / "r", text), "--out", tmp_path / "m", *QUICK)
    if sets in ("abc", "bc", "abc ab a -"):
        assert results(*fit)["rows"] == displays
    else:
        assert "count the same displays" in run(*fit, status=1).stderr


@pytest.mark.parametrize("command", ["fit", "aggregate"])
def test_a_row_with_more_clicks_than_displays_is_read_with_a_note(command, tmp_path):
    table = save(tmp_path / "r", report() + "tv,US,1,2\ntv,Köln,0,1\n")
    done = run(command, table, "--out", tmp_path / "m", "--json", *QUICK * (command == "fit"))
    assert "line 6: note: this row has 2 clicks in 1 displays" in done.stderr
    assert json.loads(done.stdout)["rows"] == 24_501


@pytest.mark.parametrize(
    "measures", ["impressions,swipes", "Column.AD_SERVER_IMPRESSIONS,Column.AD_SERVER_CLICKS"]
)
def test_aggregate_names_the_flags_that_read_a_report(measures, tmp_path):
    command = ("aggregate", save(tmp_path / "r", report(f"a,b,{measures}")), "-o", tmp_path / "t")
    said = run(*command, status=1).stderr
    assert "--label" not in said
    advice = re.search(r"add (--.*)\. ", said)[1].replace("COLUMN", "swipes")
    assert results(*command, *shlex.split(advice))["rows"] == 24_500


def test_a_row_that_equals_two_others_is_a_total_only_if_it_says_so(tmp_path):
    for name, rows in ("tv", 400), ("All devices", 200):
        table = save(tmp_path / "r", f"device,count,clicks\na,100,1\nb,100,1\n{name},200,2\n")
        assert results("fit", table, "--out", tmp_path / "m", *QUICK)["rows"] == rows


def test_our_own_header_may_be_spelt_as_words(tmp_path):
    table = save(tmp_path / "r", "Field A,Value A,Field B,Value B,Count,Positives\na,1,b,2,90,9\n")
    assert results("fit", table, "--out", tmp_path / "m", *QUICK)["fields"] == 2


def test_partitions_by_a_field_are_pointed_out(tmp_path):
    for site in "ab":
        (tmp_path / "r" / f"site={site}").mkdir(parents=True)
        save(tmp_path / "r" / f"site={site}" / "part.csv", report())
    assert "partitions by" in run("fit", tmp_path / "r", "--out", tmp_path / "m", *QUICK).stderr


def test_a_subtotal_of_the_rows_that_lack_a_field_is_found(tmp_path):
    rows = "x,p,60,4\nx,q,41,1\n,p,70,2\n,,33,3\nx,,101,5\n,,103,5\n"
    table = save(tmp_path / "r", "a,b,count,clicks\n" + rows)
    assert results("fit", table, "--out", tmp_path / "m", *QUICK)["rows"] == 204


def test_a_log_with_a_feature_named_impressions_is_no_report(tmp_path):
    log = save(tmp_path / "log", "1 |site a |seen impressions\n0 |site b\n")
    assert results("aggregate", log, "--out", tmp_path / "t")["rows"] == 2
