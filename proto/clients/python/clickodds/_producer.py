import json
import logging
import random
import secrets
import selectors
import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._wire import Features, conversion_line, event_line, hello_line

_log = logging.getLogger("clickodds")

_MIN_BACKOFF = 0.02
_MAX_BACKOFF = 2.0
_LINGER = 0.005  # Seconds for which lines gather before the next write.
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class RefusedError(Exception):
    """The daemon will not take this stream, as with a wrong token. The producer has stopped."""


@dataclass(frozen=True)
class Rejection:
    """One line that the daemon would not learn from. The stream goes on."""

    line: str
    reason: str


def _log_rejection(rejection: Rejection) -> None:
    _log.warning("rejected (%s): %s", rejection.reason, rejection.line)


class Producer:
    """Streams events to a daemon from a background thread, each exactly once.

    Any thread may use it. After a fork, make a new one.

    Args:
        name: Begins the producer's name. A random part follows, as a name stands for one stream.
        upstream_r: Keeps 1 in this many non-clicks, at random, and tells the daemon so.
        buffer_bytes: Bounds the lines that await an acknowledgement.
        timeout: Seconds that the daemon may keep the producer waiting before it reconnects.
        on_rejected: Runs on the background thread, so it must not wait for the producer.
    """

    def __init__(
        self,
        host: str = "127.0.0.1",
        port: int = 7600,
        *,
        name: str = "python",
        token: str | None = None,
        tls: ssl.SSLContext | None = None,
        upstream_r: float = 1,
        buffer_bytes: int = 16 << 20,
        timeout: float = 30,
        on_rejected: Callable[[Rejection], None] = _log_rejection,
    ) -> None:
        if not upstream_r >= 1:
            raise ValueError(f"upstream_r is {upstream_r}, but 1 in 10 is written 10")
        self._address = (host, port)
        self._name = f"{name}-{secrets.token_hex(8)}"
        self._token = token
        self._tls = tls
        self._upstream_r = upstream_r
        self._buffer_bytes = buffer_bytes
        self._timeout = timeout
        self._on_rejected = on_rejected
        self._random = random.Random()

        self._changed = threading.Condition()  # Guards what follows.
        self._acked = 0
        self._sent: deque[bytes] = deque()  # Lines _acked + 1 onwards,
        self._unsent: deque[bytes] = deque()  # and then these.
        self._bytes = 0
        self._reported = 0  # The last line passed to on_rejected.
        self._outage: Exception | None = None  # Why the daemon cannot be reached, while it cannot.
        self._stopped: Exception | None = None

        threading.Thread(target=self._deliver, name=self._name, daemon=True).start()

    def send(
        self,
        clicked: bool,
        features: Features,
        *,
        event_id: str | None = None,
        weight: float | None = None,
        timeout: float | None = None,
    ) -> None:
        """Queues an event, unless it is a non-click that thinning drops.

        While the buffer is full it waits, and after `timeout` seconds raises TimeoutError. If it
        raises, the event was not queued.
        """
        if clicked not in (0, 1):
            raise ValueError(f"clicked must be true or false, not {clicked!r}")
        if clicked or self._random.random() * self._upstream_r < 1:
            self._queue(event_line(clicked, features, event_id, weight, self._upstream_r), timeout)

    def send_conversion(self, event_id: str, *, timeout: float | None = None) -> None:
        """Like `send`, for the conversion or click of the impression that had this id."""
        self._queue(conversion_line(event_id), timeout)

    def send_line(self, line: str, *, timeout: float | None = None) -> None:
        """Like `send`, for a line in any format that the daemon reads. It is never thinned."""
        if "\n" in line:
            raise ValueError("a line cannot contain a newline")
        self._queue(f"{line}\n".encode(), timeout)

    def flush(self, timeout: float | None = None) -> None:
        """Waits until the daemon has acknowledged everything queued before the call."""
        with self._changed:
            last = self._acked + len(self._sent) + len(self._unsent)
            self._await(lambda: self._acked >= last, timeout)

    def close(self, timeout: float | None = 30) -> None:
        """Waits for every line to be acknowledged, and stops the producer even if that fails."""
        with self._changed:
            try:
                self._await(lambda: self._bytes == 0, timeout)
            finally:
                self._stop(ValueError("the producer is closed"))

    def __enter__(self) -> "Producer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _queue(self, line: bytes, timeout: float | None) -> None:
        with self._changed:
            room = max(self._buffer_bytes - len(line), 0)
            self._await(lambda: not self._stopped and self._bytes <= room, timeout)
            if self._bytes == 0:  # Otherwise the background thread is already awake.
                self._changed.notify_all()
            self._unsent.append(line)
            self._bytes += len(line)

    def _await(self, ready: Callable[[], bool], timeout: float | None) -> None:
        self._changed.wait_for(lambda: ready() or self._stopped, timeout)
        if ready():
            return
        if self._stopped:
            raise self._stopped.with_traceback(None)
        waiting = len(self._sent) + len(self._unsent)
        raise TimeoutError(f"{waiting} lines are not acknowledged") from self._outage

    def _stop(self, reason: Exception) -> None:
        with self._changed:
            self._stopped = self._stopped or reason
            self._changed.notify_all()

    # The rest runs on the background thread.

    def _await_lines(self) -> bool:
        """Returns False once the producer has stopped."""
        with self._changed:
            self._changed.wait_for(lambda: self._bytes > 0 or self._stopped)
            return not self._stopped

    def _deliver(self) -> None:
        backoff = _MIN_BACKOFF
        while self._await_lines():
            acked = self._acked
            try:
                with self._connect() as connection:
                    self._converse(connection)
            except ssl.SSLCertVerificationError as error:
                self._stop(error)
            except (OSError, json.JSONDecodeError) as error:
                self._outage = error
            except Exception as error:  # The caller's next call raises it.
                self._stop(error)
            backoff = _MIN_BACKOFF if self._acked > acked else min(2 * backoff, _MAX_BACKOFF)
            # The jitter keeps a fleet of producers from returning all at once.
            time.sleep(self._random.uniform(backoff / 2, backoff))

    def _connect(self) -> socket.socket:
        connection = socket.create_connection(self._address, self._timeout)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._tls:
            return self._tls.wrap_socket(connection, server_hostname=self._address[0])
        return connection

    def _converse(self, connection: socket.socket) -> None:
        """Reads and writes by turns, since two threads may not share a TLS socket."""
        with self._changed:
            self._unsent.extendleft(reversed(self._sent))
            self._sent.clear()
        outgoing = memoryview(hello_line(self._name, self._acked + 1, self._token))
        incoming = bytearray()
        resumed = False
        connection.setblocking(False)
        heard = time.monotonic()

        with selectors.DefaultSelector() as selector:
            selector.register(connection, selectors.EVENT_READ)
            while not self._stopped:
                if resumed and not outgoing:
                    if self._bytes == 0:
                        self._await_lines()
                        heard = time.monotonic()
                    outgoing = memoryview(self._take_unsent())
                outgoing = _write_some(connection, outgoing)
                selector.select(_LINGER)
                for reply in _read_replies(connection, incoming):
                    self._handle(reply)
                    resumed = resumed or "resume" in reply
                    heard = time.monotonic()
                if time.monotonic() - heard > self._timeout:
                    raise TimeoutError("the daemon does not answer")

    def _take_unsent(self) -> bytes:
        with self._changed:
            lines, self._unsent = self._unsent, deque()
            self._sent += lines
        return b"".join(lines)

    def _handle(self, reply: dict[str, Any]) -> None:
        if "resume" in reply:
            self._acknowledge(reply["resume"])
        elif "ack" in reply:
            self._acknowledge(reply["ack"])
        elif "line" in reply:
            self._reject(reply["line"], reply["error"])
        elif reply.get("retry"):
            raise ConnectionError(f"the daemon hung up: {reply['error']}")
        elif "error" in reply:
            raise RefusedError(reply["error"])

    def _acknowledge(self, line: int) -> None:
        with self._changed:
            last = self._acked + len(self._sent) + len(self._unsent)
            if not self._acked <= line <= last:
                raise RefusedError(f"the daemon is at line {line}, outside {self._acked} to {last}")
            for _ in range(line - self._acked):
                self._bytes -= len((self._sent or self._unsent).popleft())
            self._acked = line
            self._outage = None
            self._changed.notify_all()

    def _reject(self, line: int, reason: str) -> None:
        """Reports a line once, although the daemon rejects it again if it is resent."""
        if max(self._acked, self._reported) < line <= self._acked + len(self._sent):
            self._reported = line
            self._on_rejected(Rejection(self._sent[line - self._acked - 1][:-1].decode(), reason))


def _write_some(connection: socket.socket, data: memoryview) -> memoryview:
    """Returns what the socket had no room for."""
    try:
        while data:
            data = data[connection.send(data[: 1 << 16]) :]
    except _WOULD_BLOCK:
        pass
    return data


def _read_replies(connection: socket.socket, partial: bytearray) -> list[dict[str, Any]]:
    """Returns the whole lines that have arrived, and leaves the rest in `partial`."""
    try:
        # More than a TLS record, so that nothing is left where select cannot see it.
        received = connection.recv(1 << 16)
    except _WOULD_BLOCK:
        return []
    if not received:
        raise ConnectionError("the connection ended")
    *lines, partial[:] = (partial + received).split(b"\n")
    return [json.loads(line) for line in lines]
