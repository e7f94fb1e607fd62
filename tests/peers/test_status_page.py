"""The status page, in headless Chromium, against a live daemon."""

import math
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import faults
import pytest
from auctions import paired
from browser import Browser
from harness import ROOT, Daemon, event, run, wait_for
from logs import SMALL, as_events, make_rows

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=2</script>'
TRAFFIC = as_events(make_rows(8000)).encode()


@pytest.fixture(scope="module")
def chromium():
    with Browser() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    """Fails a test in which the page throws, or breaks its own content security policy."""
    chromium.emulate(1280)
    yield chromium
    chromium.get("about:blank")
    assert [entry for entry in chromium.get_log("browser") if entry["source"] != "network"] == []


def visit(page, daemon, verdict):
    page.get(f"http://{daemon.http}/")
    wait_for_text(page, "#verdict", verdict)


def wait_for_text(page, selector, text):
    wait_for(lambda: text in page.text(selector), seconds=30)


def test_an_empty_daemon_has_a_page_that_says_so(page):
    with Daemon(*SMALL) as daemon:
        visit(page, daemon, "No events have come yet")
        wait_for_text(page, "#coefficients", "Nothing has been learned")
        page.submit("#try", "site=x")
        wait_for_text(page, "#explanation", "not warm yet")
        assert not re.search("NaN|null|undefined|Infinity", page.text("body"))
        assert f"clickodds send FILE --to {daemon.events}" in page.text("#verdict")
    wait_for_text(page, "#verdict", "No answer")
    since = re.search(r"none since (.* \d{4}, \d\d:\d\d:\d\d), (\d+) s ago", page.text("#verdict"))
    wait_for(lambda: f"{since[1]}, {since[2]} s" not in page.text("#verdict"))
    assert since[1] in page.text("#verdict")


def test_it_shows_what_the_daemon_knows_and_asks_nobody_else(page, tmp_path):
    with Daemon(*SMALL, "-r", 2, "--monitor", "site", "--data-dir", tmp_path) as daemon:
        daemon.send(TRAFFIC)
        visit(page, daemon, "Healthy")
        recent = daemon.stats()["as_served"]["recent"]
        for figure in "calibration", "normalized_entropy", "auc":
            assert f"{recent[figure]:.3f}" in page.text("#tiles")
        assert re.search(r"Checkpoint\s+\d+ s old", page.text("#tiles"))
        assert page.count("#reliability .dot") == len(recent["reliability"])
        assert page.count("#slices .row") == 4
        wait_for(lambda: page.count("#calibration .trace") and page.count("#rates .area"))
        assert page.text("#fields .row").startswith(daemon.stats()["fields"][0]["field"])
        strongest = daemon.call("GET", "/v1/coefficients?top=1")["coefficients"][0]
        wait_for(lambda: page.count("#coefficients .row"))
        assert strongest["value"] in page.text("#coefficients .row")

        page.submit("#try", "site=news.example\nad=7")
        wait_for_text(page, "#explanation", "news.example")
        p = daemon.predict(site="news.example", ad=7)
        shown = re.findall(r"([\d.]+)%", page.text("#explanation"))
        assert list(map(float, shown)) == pytest.approx([100 * p, 200 * p / (1 + p)], rel=0.005)
        terms = re.findall(r"[+−]\d\.\d\d", page.text("#explanation"))
        z = sum(float(term.replace("−", "-")) for term in terms)
        assert z == pytest.approx(math.log(p / (1 - p)), abs=0.015)
        page.submit("#try", '{"site":')
        wait_for_text(page, "#explanation", "JSON")

        loaded = page.evaluate("performance.getEntriesByType('resource').map(e => e.name)")
        assert all(url.startswith(f"http://{daemon.http}/v1/") for url in loaded)

        daemon.send([event(0, site="news.example", ad=7)] * 5000)
        wait_for_text(page, "#verdict", "the guard has stopped learning")
        assert "Holding" in page.text("#tiles")


def test_clients_text_stays_text_and_fits_a_phone_in_the_dark(page):
    with Daemon(*SMALL, "--monitor", "site") as daemon:
        daemon.send([event(1, site=MARKUP), event(0, **{MARKUP: "x" * 300}), event("<b>no</b>")])
        page.emulate(360, scheme="dark")
        visit(page, daemon, "were rejected")
        page.submit("#try", f"site={MARKUP}")
        for part in "#coefficients", "#slices", "#explanation":
            wait_for_text(page, part, MARKUP)
        assert "<b>no</b>" in page.text("#problems")
        assert page.count("main img, main script") == 0
        assert page.title == "Needs a look · clickodds"

        assert page.evaluate("document.documentElement.scrollWidth") == 360
        background = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert max(map(int, re.findall(r"\d+", background))) < 64


def test_it_asks_for_the_admin_token_and_keeps_it_over_a_reload(page):
    admin, query = "the-admin-token-of-this-test", "the-query-token-of-this-test"
    tokens = {"CLICKODDS_ADMIN_TOKEN": admin, "CLICKODDS_QUERY_TOKEN": query}
    with Daemon(*SMALL, env=tokens) as daemon:
        visit(page, daemon, "needs a token")
        for token, verdict in ("guess", "is wrong"), (query, "role admin"), (admin, "Warming up"):
            page.submit("#sign-in", token)
            wait_for_text(page, "#verdict", verdict)
        visit(page, daemon, "Warming up")
        page.submit("#try", "site=x")
        wait_for_text(page, "#explanation", "bias")
        page.find_element("css selector", "#sign-out").click()
        wait_for_text(page, "#verdict", "needs a token")
        assert page.evaluate("sessionStorage.length") == 0


@pytest.mark.parametrize(
    "fault",
    [
        faults.uncorrected,
        faults.stalled_and_resumed,
        faults.stalled_without_a_guard,
        faults.stalled_while_young,
    ],
)
def test_it_gives_the_daemons_verdict_on_a_wrong_model(page, fault):
    with fault(None) as daemon:
        visit(page, daemon, "In trouble")
        for message in faults.reasons_of(daemon).values():
            assert message in page.text("#verdict")


def test_a_rate_far_from_its_p_is_plotted_where_it_is_and_changes_are_marked(page):
    with faults.uncorrected(None) as daemon:
        daemon.call("PUT", "/v1/sampling", {"r": 1234.5})
        visit(page, daemon, "In trouble")
        groups = daemon.stats()["as_served"]["recent"]["reliability"]
        rates = [math.log(group["clicks"] / group["events"]) for group in groups]
        dots = "[...document.querySelectorAll('#reliability .dot')].map(d => d.cy.baseVal.value)"
        ys = page.evaluate(dots)
        slope = (ys[-1] - ys[0]) / (rates[-1] - rates[0])
        assert ys == pytest.approx([ys[0] + slope * (x - rates[0]) for x in rates], abs=0.1)

        assert "r = 1,234.5" in page.text("#tiles")
        assert "r was set to 1234.5" in page.text("#marks")
        page.find_element("css selector", "#span [value='86400']").click()
        wait_for(lambda: page.count("#calibration .mark") >= 2)


def test_a_chosen_cross_is_shown_with_its_gain(page):
    with Daemon(*SMALL, "--cross", "auto") as daemon:
        daemon.send(
            event(int(i % 7 < 1 + 4 * ((i + i // 2) % 2)), a=i % 2, b=i // 2 % 2)
            for i in range(12_000)
        )
        visit(page, daemon, "Healthy")
        wait_for_text(page, "#fields", "a:b chosen, gains 0.")
        wait_for_text(page, "#marks", "The cross a:b was chosen")


def test_the_form_takes_an_event_and_a_query_string(page):
    with Daemon(*SMALL) as daemon:
        daemon.send(TRAFFIC)
        visit(page, daemon, "Healthy")
        for ad, text in (3, event(1, site="x", ad=3)), (5, "site=x&ad=5"):
            page.submit("#try", text)
            wait_for_text(page, "#explanation", f"ad {ad}")
            assert page.count("#explanation .row") == 4  # With the bias and an absent field.


def test_the_form_reads_what_people_paste_as_they_meant_it(page):
    sites = [
        "my site",
        "AT&T",
        "c++",
        "50%",
        "a&b=c",
        "https://a.example/?x=1&y=2",
        "site3.example",
    ]
    lines = [
        event(int(i % 11 <= i % 7), site=sites[i % 7], ad=f"ad{i % 8}", device="phone")
        for i in range(4000)
    ]
    readme = re.search(r"curl .*/v1/predict.*", (ROOT / "README.md").read_text())[0]
    meant = {
        "?ad=ad4": {"ad": "ad4"},
        "http://127.0.0.1:7601/v1/predict?ad=ad5#top": {"ad": "ad5"},
        "site=my%20site": {"site": "my site"},
        "ad=ad6&": {"ad": "ad6"},
        "site=my+site&ad=ad1": {"site": "my site", "ad": "ad1"},
        **{f"site={site}": {"site": site} for site in sites},
        "ad=ad2&site=AT&T": {"site": "AT&T", "ad": "ad2"},
        "ad=ad3\nsite=a&b=c": {"site": "a&b=c", "ad": "ad3"},
        readme: dict(parse_qsl(readme.split("?")[1].split("'")[0])),
        """curl -sS x/v1/predict \\\n -d '{"features":{"ad":"ad0"}}'""": {"ad": "ad0"},
    }
    with Daemon(*SMALL) as daemon:
        daemon.send(lines)
        visit(page, daemon, "Healthy")
        for text, features in meant.items():
            page.evaluate("document.getElementById('explanation').replaceChildren()")
            page.submit("#try", text)
            wait_for_text(page, "#explanation", "Read as")
            shown = float(re.search(r"([\d.]+)%", page.text("#explanation"))[1])
            assert shown == pytest.approx(100 * daemon.predict(**features), rel=0.005), text
            assert all(f"{f} {v}" in page.text("#explanation") for f, v in features.items()), text
            assert page.count("#explanation .unknown") == 0

        page.submit("#try", "ad=ad-4&colour=red&device=phone")
        wait_for_text(page, "#explanation", "ad ad-4 unknown value")
        assert "colour red unknown field" in page.text("#explanation")
        assert page.text(".understood") == "Read as ad = “ad-4”, colour = “red”, device = “phone”."
        assert page.count("#explanation .unknown") == 2


def test_after_an_outage_healthy_stands_beside_figures_that_agree(page, tmp_path):
    lines = faults.generated(60_000)
    with Daemon(*SMALL, "--data-dir", tmp_path) as daemon:
        daemon.send(
            lines[:30_000] + faults.without_clicks(lines[30_000:45_000]) + lines[45_000:52_000]
        )
        assert daemon.stats()["as_served"]["recent"]["calibration"] > 1.3
        visit(page, daemon, "Healthy")
        expected, clicks = (
            int(n.replace(",", "")) for n in re.findall(r"\d[\d,]*", page.text("#verdict"))
        )
        assert expected == pytest.approx(clicks, rel=0.1) and "leaves out a hold" in page.text(
            "#verdict"
        )
        assert re.search(
            r"start · \d+ \w+ \d{4}, [\d:]+ · after checkpoint \d", page.text("#marks")
        )


@pytest.mark.parametrize("upstream_r", [300, 3000])
def test_the_labels_of_a_tiny_p_fit_their_plots(page, upstream_r):
    is_cut = "e => e.getBoundingClientRect().left < e.ownerSVGElement.getBoundingClientRect().left"
    with Daemon(*SMALL, "--upstream-r", upstream_r) as daemon:
        daemon.send(TRAFFIC)
        visit(page, daemon, "Healthy")
        wait_for(lambda: page.count("#level .trace"))
        labels = "[...document.querySelectorAll('#level text, #reliability text[text-anchor=end]')]"
        assert any(
            re.fullmatch(r"0\.0\d+%", text)
            for text in page.evaluate(f"{labels}.map(e => e.textContent)")
        )
        assert not page.evaluate(f"{labels}.some({is_cut})")


def test_long_names_are_whole_on_a_phone_in_the_page_and_in_the_report(page, tmp_path):
    def is_cut(selector):
        cut = "e.scrollWidth > e.clientWidth || e.getBoundingClientRect().right > 390"
        return page.evaluate(f"[...document.querySelectorAll('{selector}')].some(e => {cut})")

    phones = [
        f"Samsung Galaxy S24 Ultra 5G with a name that goes on and on and on, model {n}"
        for n in range(3)
    ]
    lines = [event(int(i % 7 < i % 3), phone=phones[i % 3], site="news") for i in range(3000)]
    page.emulate(390)
    with Daemon(*SMALL, "--monitor", "phone", "--cross", "phone:site") as daemon:
        daemon.send(lines)
        page.get(f"http://{daemon.http}/")
        wait_for_text(page, "#coefficients", f"{phones[0]}:news")
        assert not is_cut(".row > :first-child")
        (tmp_path / "model").write_bytes(daemon.model())
    report = ("--model", tmp_path / "model", "--by", "phone", "--html", tmp_path / "report.html")
    run("evaluate", "-", *report, "--baseline", tmp_path / "model", stdin="\n".join(lines))
    page.get((tmp_path / "report.html").as_uri())
    assert "calibration" in page.text(".samples") and not is_cut("td, th")
    assert all(f"phone={phone}" in page.text(".compared") for phone in phones)


def test_a_proxys_own_error_page_is_told_by_its_status(page):
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/" else 502)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(markup if self.path == "/" else b"<h1>Bad Gateway</h1>")

    with Daemon(*SMALL) as daemon:
        markup = daemon.request("GET", "/")[2]
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        page.get(f"http://127.0.0.1:{proxy.server_port}/")
        wait_for_text(page, "#verdict", "502 Bad Gateway")
        proxy.shutdown()


def test_the_page_lists_the_models_and_plots_a_challenger(page):
    with Daemon("--bits", 12) as daemon:
        daemon.call("PUT", "/v1/models/crossed", {"from": "default", "cross": ["site:ad"]})
        daemon.call("PUT", "/v1/models/win", {"outcome": "win"})
        daemon.send(paired(20_000, 1))
        visit(page, daemon, "Model win:")
        wait_for_text(page, "#models", "better against default")
        wait_for_text(page, "#of-crossed", "below 0 is better −0.0")
        assert "site:ad" not in page.text("#fields")

        page.get(f"http://{daemon.http}/?model=crossed")
        wait_for_text(page, "#coefficients", "ad:site")
        assert "Healthy" in page.text("#verdict")
