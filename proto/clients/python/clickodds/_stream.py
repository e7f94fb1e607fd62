"""One process's stream of lines to a daemon, and the thread that delivers it."""

import json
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

from ._wire import hello_line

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


class Stream:
    """Delivers lines in order, each exactly once. Its arguments are those of Producer."""

    def __init__(
        self,
        address: tuple[str, int],
        name: str,
        token: str | None,
        tls: ssl.SSLContext | None,
        buffer_bytes: int,
        timeout: float,
        on_rejected: Callable[[Rejection], None],
    ) -> None:
        self._address = address
        self._name = f"{name}-{secrets.token_hex(8)}"
        self._token = token
        self._tls = tls
        self._buffer_bytes = buffer_bytes
        self._timeout = timeout
        self._on_rejected = on_rejected
        self.random = random.Random()

        self._changed = threading.Condition()  # Guards what follows.
        self._acked = 0
        self._sent: deque[bytes] = deque()  # Lines _acked + 1 onwards,
        self._unsent: deque[bytes] = deque()  # and then these.
        self._bytes = 0
        self._reported = 0  # The last line passed to on_rejected.
        self._outage: Exception | None = None  # Why the daemon cannot be reached, while it cannot.
        self._stopped: Exception | None = None
        self._thread: threading.Thread | None = None

    def flush(self, timeout: float | None) -> None:
        with self._changed:
            last = self._acked + len(self._sent) + len(self._unsent)
            self._await(lambda: self._acked >= last, timeout)

    def close(self, timeout: float | None) -> None:
        with self._changed:
            try:
                self._await(lambda: self._bytes == 0, timeout)
            finally:
                self._stop(ValueError("the producer is closed"))

    def queue(self, line: bytes, timeout: float | None) -> None:
        with self._changed:
            room = max(self._buffer_bytes - len(line), 0)
            self._await(lambda: not self._stopped and self._bytes <= room, timeout)
            if self._thread is None:
                thread = threading.Thread(target=self._deliver, name=self._name, daemon=True)
                thread.start()
                self._thread = thread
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
            time.sleep(self.random.uniform(backoff / 2, backoff))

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
