"""`send`, and the agreement of the daemon with the offline commands."""

import contextlib
import json
import socket
import subprocess
import threading

import pytest
from harness import PROGRAM, Daemon, free_port, run, wait_for
from logs import SMALL, as_csv, as_events, make_rows, predictions, results, save

ROWS = make_rows(3000)
FLAGS = (*SMALL, "--numeric", "price", "--cross", "site:ad", "-r", 3, "--seed", 5)


@contextlib.contextmanager
def flaky_proxy(port, cuts):
    """Forwards to a port, and drops its nth connection after `cuts[n]` bytes."""

    def forward(source, sink, limit):
        with contextlib.suppress(OSError):
            while limit > 0 and (data := source.recv(min(limit, 65536))):
                sink.sendall(data)
                limit -= len(data)
        for end in source, sink:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def serve():
        for limit in [*cuts, 1 << 40]:
            with (
                listener.accept()[0] as client,
                socket.create_connection(("127.0.0.1", port)) as up,
            ):
                replies = threading.Thread(target=forward, args=(up, client, 1 << 40))
                replies.start()
                forward(client, up, limit)
                replies.join()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"


def sending(address, *flags):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([PROGRAM, "send", "-", "--to", address, *flags], text=True, **pipes)


@pytest.mark.parametrize("write", [as_csv, as_events])
def test_train_and_the_daemon_learn_the_same_model(write, tmp_path):
    log, model = save(tmp_path / "log", write(ROWS)), tmp_path / "model"
    run("train", log, *FLAGS, "--out", model)
    with Daemon(*FLAGS) as daemon:
        assert results("send", log, "--to", daemon.events) == {"accepted": 3000, "rejected": 0}
        assert daemon.call("GET", "/v1/coefficients") == results("coefficients", "--model", model)
        served = daemon.predict(**{k: v for k, v in ROWS[0].items() if k != "label"})
    assert served == pytest.approx(predictions(log, "--model", model)[0], rel=1e-7)


def test_coefficients_keep_their_names_over_a_restart(tmp_path):
    path = "/v1/coefficients?field=site:ad&top=5"
    with Daemon(*FLAGS, "--data-dir", tmp_path) as daemon:
        run("send", "-", "--to", daemon.events, stdin=as_csv(ROWS))
        before = daemon.call("GET", path)["coefficients"]
        assert [row["field"] for row in before] == ["ad:site"] * 5
        assert "top" in daemon.call("GET", "/v1/coefficients?top=many", status=400)["detail"]
        daemon.kill()
    with Daemon("--data-dir", tmp_path) as daemon:
        assert daemon.call("GET", path)["coefficients"] == before


def test_rejected_lines_are_reported_by_file_and_line(tmp_path):
    table = save(tmp_path / "a.csv", 'title\nlabel,a,n\n1,"x\ny",1\n7,x,1\n\n0,x,many\n0,x,2')
    text = save(tmp_path / "b.vw", "1 |a x\n\n2 |a x\n0 |a y")
    with Daemon(*SMALL, "--numeric", "n") as daemon:
        done = run("send", table, text, "--to", daemon.events, "--json", status=1)
        for place in f"{table}:5: the label", f"{table}:7: n is --numeric", f"{text}:3: label":
            assert place in done.stderr
        assert json.loads(done.stdout) == {"accepted": 4, "rejected": 3}
        run("send", table, text, "--to", daemon.events, "--skip-bad-rows")
        assert daemon.stats()["learned"] == 8


def test_each_event_is_learned_once_through_broken_connections(tmp_path):
    log, model = save(tmp_path / "log", as_events(ROWS * 4)), tmp_path / "model"
    run("train", log, *FLAGS, "--out", model)
    with Daemon(*FLAGS) as daemon, flaky_proxy(daemon.events_port, [300_001, 10, 77_777]) as proxy:
        assert "broke" in run("send", log, "--to", proxy).stderr
        assert daemon.stats()["received"] == 4 * len(ROWS)
        assert daemon.call("GET", "/v1/coefficients") == results("coefficients", "--model", model)


def test_a_live_pipe_is_passed_on_at_once_and_outlasts_the_daemon(tmp_path):
    port = free_port()
    with Daemon(*SMALL, "--data-dir", tmp_path, events=port) as daemon:
        sender = sending(daemon.events)
        print("1 |a x", file=sender.stdin, flush=True)
        wait_for(lambda: daemon.stats()["received"] == 1)
        daemon.kill()
    print("0 |a y", file=sender.stdin, flush=True)
    with Daemon("--data-dir", tmp_path, events=port) as daemon:
        _, errors = sender.communicate("0 |a z\n", timeout=60)
        assert sender.returncode == 0, errors
        assert daemon.stats()["received"] == 3


def test_it_gives_up_on_a_daemon_that_stays_away():
    with Daemon(*SMALL) as daemon:
        sender = sending(daemon.events, "--retry-for", "200ms")
        print("1 |a x", file=sender.stdin, flush=True)
        wait_for(lambda: daemon.stats()["received"] == 1)
    _, errors = sender.communicate("0 |a y\n", timeout=60)
    assert sender.returncode == 1
    assert f"cannot send to {daemon.events}" in errors
    assert "refused" in run("send", "-", "--to", daemon.events, stdin="", status=1).stderr


def test_it_knows_the_http_port_from_the_events_port():
    with Daemon(*SMALL) as daemon:
        done = run("send", "-", "--to", daemon.http, stdin="1 |a x\n", status=1)
    assert "not the events port" in done.stderr


def test_over_tls_it_checks_the_certificate_and_gives_its_token(tmp_path):
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout key -out cert"
    request += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(request.split(), cwd=tmp_path, check=True, capture_output=True)
    cert, token = tmp_path / "cert", "the-send-token-of-this-test"
    tls = ("--tls-cert", cert, "--tls-key", tmp_path / "key")
    with Daemon(*SMALL, *tls, env={"CLICKODDS_SEND_TOKEN": token}) as daemon:

        def send(address, *flags, token=token, status=1):
            options = {"stdin": "1 |a x\n", "env": {"CLICKODDS_TOKEN": token}, "status": status}
            return run("send", "-", "--to", address, "--json", *flags, **options)

        assert '"accepted":1' in send(daemon.events, "--tls-ca", cert, status=0).stdout
        assert "token" in send(daemon.events, "--tls-ca", cert, token="wrong").stderr
        assert "not trusted" in send(daemon.events, "--tls").stderr
        assert "not trusted" in send(f"localhost:{daemon.events_port}", "--tls-ca", cert).stderr
