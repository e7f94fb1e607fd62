"""Lets the tests drive the Python client, by the commands of the Go driver."""

import dataclasses
import json
import ssl
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import clickodds

KINDS = {
    clickodds.RefusedError: "refused",
    clickodds.QueryError: "query",
    ssl.SSLCertVerificationError: "certificate",
    TimeoutError: "timeout",
}


def run(do, timeout, events=(), line="", shared=None, items=(), count=0, **named):
    global model
    asking = {"model": named.get("model"), "timeout": timeout}
    match do:
        case "send":
            for event in events:
                producer.send(**event, timeout=timeout)
        case "send_line":
            producer.send_line(line, timeout=timeout)
        case "send_conversion":
            producer.send_conversion(line, timeout=timeout)
        case "send_impression":
            keys = {"event_id": named.get("id"), "labels": named.get("labels")}
            producer.send_impression(named["features"], **keys, timeout=timeout)
        case "send_outcome":
            producer.send_outcome(named["outcome"], named["id"], timeout=timeout)
        case "predict_models":
            answers = client.predict_models(named["models"], shared, items, timeout=timeout)
            return {name: dataclasses.asdict(answer) for name, answer in answers.items()}
        case "predict_batch":
            return dataclasses.asdict(client.predict_batch(shared, items, **asking))
        case "uncertainty":
            answer = client.predict_batch(shared, items, uncertainty=True, **asking)
            return dataclasses.asdict(answer)
        case "explain":
            return dataclasses.asdict(client.explain(shared, **asking))
        case "flush":
            producer.flush(timeout)
            return [dataclasses.astuple(rejection) for rejection in rejected]
        case "close":
            producer.close(timeout)
        case "predict":
            return dataclasses.asdict(client.predict(shared, items, **asking))
        case "open":
            model = clickodds.Model.open(line)
        case "follow":
            model = clickodds.Model.follow(url, token=token, ca_file=ca, timeout=timeout)
        case "model_predict" | "model_score":
            return dataclasses.asdict(model.predict(shared, items))
        case "model_uncertainty":
            return dataclasses.asdict(model.predict_batch(shared, items, uncertainty=True))
        case "model_trouble":
            return model.trouble
        case "model_skew":
            return model.skew
        case "model_close":
            model.close()
        case "model_race":
            with ThreadPoolExecutor(4) as pool:
                answers = pool.map(lambda _: model.predict(shared, items).p, range(4 * count))
                return len(set(map(tuple, answers)))
        case "time_predict":
            start = time.thread_time()
            for _ in range(count):
                model.predict(shared, items)
            return (time.thread_time() - start) / count


settings = json.loads(input())
host, port = settings.pop("events").split(":")
url, token, ca = settings.pop("url"), settings.get("token"), settings.pop("ca", None)
tls = ssl.create_default_context(cafile=ca) if ca else None
rejected = []
client = clickodds.Client(url, token=token, tls=tls)
producer = clickodds.Producer(host, int(port), tls=tls, on_rejected=rejected.append, **settings)
for command in sys.stdin:
    try:
        answer = {"result": run(**json.loads(command))}
    except Exception as error:
        answer = {"error": KINDS.get(type(error), "other"), "message": str(error)}
    print(json.dumps(answer), flush=True)
