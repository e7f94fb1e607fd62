"""A replica's verdict, on its status page."""

import json

from browser import Browser
from faults import generated, reasons_of
from harness import wait_for


def test_a_replicas_page_follows_its_model_and_its_broker(broker, serve):
    def await_verdict(text):
        wait_for(lambda: text in page.text("#verdict"), 120)

    model = ["--kafka-model-topic", "shown"]
    replica = serve("--replica", *model)
    with Browser() as page:
        page.get(f"http://{replica.http}/")
        await_verdict("No model that is fit to bid on")
        learner = serve(*model, "--bits", 16, "-r", 4)
        learner.send(generated(10_000))
        await_verdict("Healthy")
        assert "r = 4" in page.text("#tiles")
        page.submit("#try", "device=phone")
        wait_for(lambda: "device phone" in page.text("#explanation"))
        page.submit("#try", "?device=fridge")
        wait_for(lambda: "device fridge unknown value" in page.text("#explanation"))

        right = [json.loads(line)["features"] for line in generated(10_000)[:400]]
        wrong = [one | {"ad": one["ad"].upper()} for one in right]
        wait_for(lambda: replica.predict_all(wrong) and 'queries have "AD' in page.text("#verdict"))
        assert 'events have "ad' in page.text("#verdict") and "% of queries" in page.text("#fields")
        wait_for(lambda: replica.predict_all(right) and "Healthy" in page.text("#verdict"))

        learner.stop()
        broker.kill()
        await_verdict("The Kafka client for replica is failing")
        assert "kafka_failing" in reasons_of(replica)
        assert [entry for entry in page.get_log("browser") if entry["source"] != "network"] == []
