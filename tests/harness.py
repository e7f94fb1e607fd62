"""Runs the real program, and talks to it over real sockets."""

import http.client
import json
import os
import random
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = os.environ.get("CLICKODDS", str(ROOT / "build" / "clickodds"))
SHARED = Path(os.environ.get("CLICKODDS_SHARED", ROOT.parent / "shared"))
SANITIZED = bool(os.environ.get("SANITIZE"))
PORT_CLAIMS = []

# A daemon saves nothing unless its test gives it a directory. An empty variable counts as unset.
os.environ["CLICKODDS_DATA_DIR"] = "none"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public data sets are not here")


def run(*arguments, status=0, stdin=None, env=None, cwd=None):
    """Runs a command to its end and checks its exit status. Output is text."""
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        env={**os.environ, **(env or {})},
        cwd=cwd,
        timeout=300,
    )
    assert done.returncode == status, done.stderr
    return done


def wait_for(condition, seconds=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def free_port():
    """A port that stays free while its server starts or is down. It lies below those that the
    kernel hands out, and a named socket keeps other tests from taking it."""
    while True:
        port, claim = random.SystemRandom().randrange(10_000, 32_768), socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0clickodds-test-port-{port}")
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            claim.close()
        else:
            PORT_CLAIMS.append(claim)
            return port


def event(label=None, **features):
    return json.dumps({"label": label, "features": features})


def as_bytes(lines):
    """Bytes as they are, or strings as lines."""
    return lines if isinstance(lines, bytes) else "".join(f"{x}\n" for x in lines).encode()


class Daemon:
    """`clickodds serve` on loopback. As a context manager it checks for a clean exit."""

    def __init__(self, *flags, command="serve", events=0, http=0, env=None, program=None, **popen):
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        ports = ["--events", f"127.0.0.1:{events}", "--http", f"127.0.0.1:{http}"]
        self.process = subprocess.Popen(
            [program or PROGRAM, command, *ports, *map(str, flags)],
            stdout=subprocess.PIPE,
            stderr=self.errors,
            env={**os.environ, **(env or {})},
            text=True,
            **popen,
        )
        self.token = None  # Sent with each HTTP request, when set.
        ready = self.process.stdout.readline().split()
        assert ready[:1] == ["ready"], self.log()
        self.events, self.http = (word.split("=")[1] for word in ready[1:])
        self.events_port, self.http_port = (int(word.split(":")[-1]) for word in ready[1:])

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.kill()
            print(self.log())
        elif self.process.returncode is None:
            self.stop()

    def log(self):
        size = os.fstat(self.errors.fileno()).st_size
        return os.pread(self.errors.fileno(), size, 0).decode()

    def stop(self, status=0):
        self.process.terminate()
        assert self.process.wait(60) == status, self.log()
        self.process.stdout.close()

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        self.process.stdout.close()

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.events_port), timeout=120)

    def send(self, lines):
        """Sends lines in plain mode, and returns the replies."""
        with self.connect() as connection:
            connection.sendall(as_bytes(lines))
            connection.shutdown(socket.SHUT_WR)
            with connection.makefile("rb") as replies:
                return [json.loads(line) for line in replies]

    def request(self, method, path, body=None, headers=None):
        """Returns the status, the headers and the body. A dict is sent as JSON."""
        connection = http.client.HTTPConnection("127.0.0.1", self.http_port, timeout=120)
        token = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        body = json.dumps(body) if isinstance(body, dict) else body
        try:
            connection.request(method, path, body, {**token, **(headers or {})})
            reply = connection.getresponse()
            return reply.status, reply.headers, reply.read()
        finally:
            connection.close()

    def call(self, method, path, body=None, status=200, headers=None):
        """Checks the status and returns the reply's JSON."""
        got, _, text = self.request(method, path, body, headers)
        assert got == status, text
        return json.loads(text)

    def stats(self):
        return self.call("GET", "/v1/stats")

    def predict(self, **features):
        return self.call("POST", "/v1/predict", {"features": features})["p"]

    def predict_all(self, items):
        """The p of each dict of features, asked for in batches."""
        batches = ({"items": items[at : at + 5000]} for at in range(0, len(items), 5000))
        return [p for batch in batches for p in self.call("POST", "/v1/predict/batch", batch)["p"]]

    def model(self):
        status, _, body = self.request("GET", "/v1/model")
        assert status == 200, body
        return body

    def metrics(self):
        """Maps each sample's name, with its labels as written, to its value."""
        lines = self.request("GET", "/metrics")[2].decode().splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if line and line[0] != "#")
        return {name: float(value) for name, value in samples}


class Producer:
    """A connection in acknowledged mode. The keywords are those of its hello."""

    def __init__(self, daemon, **hello):
        self.socket = daemon.connect()
        self.replies = self.socket.makefile("rb")
        self.send([json.dumps({"hello": hello})])
        self.acked = self.resume = self._expect_reply()["resume"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.replies.close()
        self.socket.close()

    def send(self, lines):
        self.socket.sendall(as_bytes(lines))

    def reply(self):
        """None once the daemon has closed the connection."""
        line = self.replies.readline()
        return json.loads(line) if line.endswith(b"\n") else None

    def await_ack(self, line):
        while self.acked < line:
            self.acked = self._expect_reply()["ack"]
        return self.acked

    def _expect_reply(self):
        if (reply := self.reply()) is None:
            raise ConnectionError("the daemon has closed the connection")
        return reply
