"""Lets test_clients.py drive the Python client, by the commands of the Go driver."""

import dataclasses
import json
import ssl
import sys

import clickodds

KINDS = {
    clickodds.RefusedError: "refused",
    clickodds.QueryError: "query",
    ssl.SSLCertVerificationError: "certificate",
    TimeoutError: "timeout",
}


def run(do, timeout, events=(), line="", shared=None, items=()):
    match do:
        case "send":
            for event in events:
                producer.send(**event, timeout=timeout)
        case "send_line":
            producer.send_line(line, timeout=timeout)
        case "send_conversion":
            producer.send_conversion(line, timeout=timeout)
        case "predict_batch":
            return dataclasses.asdict(client.predict_batch(shared, items, timeout=timeout))
        case "uncertainty":
            answer = client.predict_batch(shared, items, uncertainty=True, timeout=timeout)
            return dataclasses.asdict(answer)
        case "explain":
            return dataclasses.asdict(client.explain(shared, timeout=timeout))
        case "flush":
            producer.flush(timeout)
            return [dataclasses.astuple(rejection) for rejection in rejected]
        case "close":
            producer.close(timeout)
        case "predict":
            return dataclasses.asdict(client.predict(shared, items, timeout=timeout))


settings = json.loads(input())
host, port = settings.pop("events").split(":")
tls = ssl.create_default_context(cafile=settings.pop("ca")) if "ca" in settings else None
rejected = []
client = clickodds.Client(settings.pop("url"), token=settings.get("token"), tls=tls)
producer = clickodds.Producer(host, int(port), tls=tls, on_rejected=rejected.append, **settings)
for command in sys.stdin:
    try:
        answer = {"result": run(**json.loads(command))}
    except Exception as error:
        answer = {"error": KINDS.get(type(error), "other"), "message": str(error)}
    print(json.dumps(answer), flush=True)
