"""A value and a field's name mean the same, however they are written."""

import pytest
from harness import ROOT, Daemon, event, run, wait_for
from logs import SMALL, predictions, results, save, weights_of


def log_of(header, strong, weak):
    """The first value has a p of 0.5, and the second of 0.1."""
    rows = (
        f"{int(i % 4 == 0)},{strong}" if i % 2 == 0 else f"{int(i % 20 == 1)},{weak}"
        for i in range(2000)
    )
    return "\n".join([header, *rows])


def test_versions_are_one_number_with_a_warning_until_they_are_exact(tmp_path):
    log, model = save(tmp_path / "log.csv", log_of("label,os", "14.10", "14.1")), tmp_path / "m"
    warning = "field os has both 14.10 and 14.1, which are learned as one number"
    said = run("train", log, *SMALL, "-o", model).stderr
    assert warning in said and "--exact os" in said
    assert weights_of(model).keys() == {("os", "14.1"), ("os", "(absent)")}

    assert run("train", log, *SMALL, "-o", model, "--exact", "os").stderr == ""
    with Daemon("--model", model) as daemon, Daemon("--follow", f"http://{daemon.http}") as replica:
        assert daemon.call("GET", "/v1/features")["exact"] == ["os"]
        wait_for(lambda: replica.stats()["ready"])
        for one in daemon, replica:
            both = one.predict_all([{"os": "14.10"}, {"os": "14.1"}])
            assert both == pytest.approx([0.5, 0.1], rel=0.2)
        assert "exact" not in daemon.call("PUT", "/v1/features", {"exact": []})
        daemon.send([event(0, os="14.10"), event(0, os=14.1)])
        assert daemon.stats()["warnings"]["two_spellings"] == 1


def test_a_report_is_spelled_as_queries_are(tmp_path):
    rows = ["True,14.10,[top]", "False,14.1,\\N"]
    report = save(
        tmp_path / "r.csv", f"app,os,slot,count,clicks\n{rows[0]},9000,900\n{rows[1]},9000,90\n"
    )
    assert "--exact os" in run("fit", report, "-o", tmp_path / "m", "--fields", "os").stderr
    assert "--exact os" in run("aggregate", report, "-o", tmp_path / "t", "--fields", "os").stderr
    run("fit", report, "-o", tmp_path / "m", "--exact", "os")
    assert {
        name for name in weights_of(tmp_path / "m") if ":" not in name[0] and name[1] != "(rare)"
    } == {("app", "true"), ("app", "false"), ("os", "14.10"), ("os", "14.1"), ("slot", "[top]")}
    queries = '{"app":true,"os":"14.10","slot":"[top]"}\n{"app":false,"os":"14.1"}'
    assert predictions("-", "--model", tmp_path / "m", stdin=queries) == pytest.approx(
        [0.1, 0.01], rel=0.1
    )


def test_a_field_is_known_in_any_letter_case_to_queries_and_to_events(tmp_path):
    run("train", "-", *SMALL, "-o", tmp_path / "m", stdin=log_of("LABEL,DEVICE", "phone", "tv"))
    with Daemon("--model", tmp_path / "m") as daemon:
        assert daemon.predict(device="phone") == daemon.predict(DEVICE="phone")
        daemon.send(event(i % 2, Device="phone") for i in range(200))
        assert [field["field"] for field in daemon.stats()["fields"]] == ["DEVICE"]
        assert daemon.predict(device="phone") == pytest.approx(0.5, rel=0.2)
        assert daemon.stats()["unknown_query_fields"] == 0


def test_namespaces_that_differ_only_in_case_stay_two_fields():
    with Daemon(*SMALL) as daemon:
        daemon.send(["1 |a x", "0 |A x"] + ["1 |a x |A y", "0 |a y |A x"] * 200)
        assert daemon.predict(a="x") > 0.6 > 0.4 > daemon.predict(A="x")


def test_evaluate_breaks_down_by_names(tmp_path):
    log = save(tmp_path / "log.csv", log_of("label,tags", '"{a,True}"', "\\N"))
    run("train", log, *SMALL, "-o", tmp_path / "m")
    slices = results("evaluate", log, "--model", tmp_path / "m", "--by", "tags")["by"]["tags"]
    assert {one["value"] for one in slices} == {"a", "true", "(absent)"}


@pytest.mark.parametrize("name", ["model-v1", "model-v2"])
def test_a_stored_model_keeps_its_spelling_also_when_it_is_saved_again(name, tmp_path):
    with Daemon("--model", ROOT / "tests" / "formats" / name, "--no-guard") as daemon:
        daemon.send([event(1, site="True"), event(0, site="true")] * 300)
        save(tmp_path / "m", daemon.model())
    with (
        Daemon("--model", tmp_path / "m") as daemon,
        Daemon("--follow", f"http://{daemon.http}") as replica,
    ):
        wait_for(lambda: replica.stats()["ready"])
        for one in daemon, replica:
            assert one.predict(site="True") > 0.7 > 0.3 > one.predict(site=True)


def test_two_fields_that_differ_only_in_letter_case_are_named(tmp_path):
    lines = (f"{int(i % 9 == 0)} |{'Site' if i % 2 else 'site'} a |u 1 |U 2" for i in range(2000))
    told = run("train", "-", "--bits", 12, "--out", tmp_path / "m", stdin="\n".join(lines)).stderr
    assert told.count("differ only in letter case") == 1 and "Site and site" in told


def test_an_item_overrides_a_shared_field_in_another_letter_case():
    with Daemon("--bits", 12) as daemon:
        daemon.send(f"{int(i % 3 == 0)} |site s{i % 3}" for i in range(1000))
        batch = {"shared": {"site": "s0"}, "items": [{"Site": "s1"}]}
        assert daemon.call("POST", "/v1/predict/batch", batch)["p"] == [daemon.predict(site="s1")]
