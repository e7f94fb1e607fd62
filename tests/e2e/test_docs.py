"""The manual against the program."""

import re

from harness import ROOT, run

OPERATIONS = (ROOT / "docs" / "operations.md").read_text()


def first_column(heading):
    section = OPERATIONS.split(f"## {heading}\n")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return set(re.findall(r"`([\w-]+)`", " ".join(cells)))


def test_every_flag_of_serve_is_listed():
    flags = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", run("serve", "--help").stdout))
    assert first_column("Flags") == flags - {"-h", "--help"}


def test_every_metric_is_listed():
    source = (ROOT / "server" / "metrics" / "exposition.cpp").read_text()
    assert first_column("Metrics") == set(re.findall(r'(?:\{|make_family\()"(\w+)",\s+"', source))


def test_every_link_within_the_manual_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                slugs = {re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings}
                assert anchor in slugs, (page.name, path, anchor)
