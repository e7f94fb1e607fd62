"""`fit` and `aggregate` on reports, as ad platforms and warehouses export them."""

import csv
import gzip
import io
import json

import pytest
from harness import run
from logs import predictions, results, save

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
    ],
    ids=["unquoted thousands", "either mark", "unknown column", "a word"],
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


@pytest.mark.parametrize(
    ("table", "doubt"),
    [
        ("ad,count,clicks,Betrag\na,90,9,4.20 zł\nb,50,2,1.10 zł\n", "taken as fields: Betrag"),
        ("a,b,count,clicks\nx,,60,4\ny,,40,1\n,u,70,2\n,v,30,3\n", "count the same displays"),
    ],
)
def test_what_may_have_been_misread_is_said(table, doubt, tmp_path):
    assert doubt in run("fit", save(tmp_path / "r", table), "--out", tmp_path / "m", *QUICK).stderr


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
