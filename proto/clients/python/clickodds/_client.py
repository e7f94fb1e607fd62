import contextlib
import http.client
import io
import json
import socket
import ssl
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

from ._fork import PerProcess
from ._wire import Features, batch_body, explain_body, query_body


@dataclass(frozen=True)
class Prediction:
    """One probability for each ad, all from one version of the model."""

    p: list[float]
    model_version: int
    warm: bool  # False while the model has seen too few clicks to bid on.
    logit_sd: list[float] | None = None  # How unsure each logit is, if that was asked for.


@dataclass(frozen=True)
class Contribution:
    """What one feature adds to the logit: its weight times x."""

    field: str
    value: str
    x: float
    weight: float
    contribution: float


@dataclass(frozen=True)
class Explanation:
    """A probability, and the parts of its logit."""

    p: float
    q: float  # The probability in traffic that keeps 1 in r non-clicks.
    r: float
    bias: float
    contributions: list[Contribution]  # The largest first.
    model_version: int
    warm: bool


_Reply = TypeVar("_Reply", Prediction, Contribution, Explanation)


def _from_reply(kind: type[_Reply], reply: dict[str, Any], **more: object) -> _Reply:
    """Leaves out the keys that a later daemon may add."""
    known: dict[str, Any] = {"warm": True, "logit_sd": None, **reply, **more}
    return kind(**{field.name: known[field.name] for field in fields(kind)})


class QueryError(Exception):
    """The answer to a query that was not taken."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(f"status {status}: {detail}")
        self.status = status
        self.detail = detail


def _seconds_until(deadline: float) -> float:
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise TimeoutError("the query's deadline has passed")
    return seconds


def _route(model: str | None, verb: str) -> str:
    return f"/v1/{verb}" if model is None else f"/v1/models/{quote(model, safe='')}/{verb}"


class _DeadlineReader(io.RawIOBase):
    """Stands in for a socket. A socket's own timeout starts afresh with every byte it gets."""

    def __init__(self, connection: socket.socket, deadline: float) -> None:
        self._connection = connection
        self._deadline = deadline

    def makefile(self, _mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._connection.settimeout(_seconds_until(self._deadline))
        return self._connection.recv_into(buffer)


class Client:
    """Asks a daemon for click probabilities. Any thread may use it, and it keeps connections open.

    `timeout` is in seconds, and bounds a whole query except for looking up the host's name. A
    forked child opens connections of its own.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:7601",
        *,
        token: str | None = None,
        tls: ssl.SSLContext | None = None,
        timeout: float = 1,
    ) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"the URL must start with http:// or https://, unlike {url}")
        if tls and parts.scheme == "http":
            raise ValueError("tls needs a URL that starts with https://")
        if token and not token.isprintable():
            raise ValueError("the token has a control character")
        self._tls = tls or (ssl.create_default_context() if parts.scheme == "https" else None)
        self._address = (parts.hostname, parts.port or (443 if self._tls else 80))
        self._timeout = timeout
        self._prefix = parts.path.rstrip("/")
        self._headers = f"Host: {parts.netloc}\r\nContent-Type: application/json\r\n"
        if token:
            self._headers += f"Authorization: Bearer {token}\r\n"
        self._idle: PerProcess[deque[socket.socket]] = PerProcess(deque)

    def predict(
        self,
        shared: Features,
        items: Sequence[Features] = (),
        *,
        model: str | None = None,
        uncertainty: bool = False,
        timeout: float | None = None,
    ) -> Prediction:
        """Scores each item, or the shared features alone if there are no items.

        An item's field overrides a shared one. `model` names another than the daemon's default.
        Raises QueryError, or an OSError such as TimeoutError.
        """
        deadline = self._deadline(timeout)
        body = query_body(shared, items, uncertainty)
        return _from_reply(Prediction, self._post(_route(model, "predict/batch"), body, deadline))

    def predict_batch(
        self,
        shared: Features,
        items: Sequence[Features],
        *,
        model: str | None = None,
        uncertainty: bool = False,
        timeout: float | None = None,
    ) -> Prediction:
        """Like `predict`, but with exactly one p for each item, and so none for no items."""
        deadline = self._deadline(timeout)
        body = batch_body(shared, items, uncertainty)
        return _from_reply(Prediction, self._post(_route(model, "predict/batch"), body, deadline))

    def predict_models(
        self,
        models: Sequence[str],
        shared: Features,
        items: Sequence[Features] = (),
        *,
        timeout: float | None = None,
    ) -> dict[str, Prediction]:
        """Like `predict`, for each of these models in one query."""
        if isinstance(models, str) or not models:
            raise ValueError(f"models must be a list of names, not {models!r}")
        deadline = self._deadline(timeout)
        names = ",".join(quote(name, safe="") for name in models)
        reply = self._post(f"/v1/predict/batch?models={names}", query_body(shared, items), deadline)
        return {name: _from_reply(Prediction, reply["models"][name]) for name in models}

    def explain(
        self, features: Features, *, model: str | None = None, timeout: float | None = None
    ) -> Explanation:
        """Says what each feature adds to a prediction. Raises as `predict` does."""
        deadline = self._deadline(timeout)
        reply = self._post(_route(model, "explain"), explain_body(features), deadline)
        parts = [_from_reply(Contribution, part) for part in reply["contributions"]]
        return _from_reply(Explanation, reply, contributions=parts)

    def close(self) -> None:
        """Closes the connections that are not in use."""
        idle = self._idle.get()
        while idle:
            idle.pop().close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _deadline(self, timeout: float | None) -> float:
        return time.monotonic() + (self._timeout if timeout is None else timeout)

    def _post(self, route: str, body: bytes, deadline: float) -> Any:
        head = f"POST {self._prefix}{route} HTTP/1.1\r\n{self._headers}"
        request = f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body
        try:
            response, answer = self._exchange(self._idle.get().pop(), request, deadline)
        except (IndexError, ConnectionError, ssl.SSLError):
            # There was no idle connection, or the daemon had closed it. A query changes nothing.
            response, answer = self._exchange(self._connect(deadline), request, deadline)

        if response.status != http.client.OK:
            detail = response.reason
            with contextlib.suppress(ValueError, KeyError):  # A proxy's answer need not be JSON.
                detail = json.loads(answer)["detail"]
            raise QueryError(response.status, detail)
        return json.loads(answer)

    def _connect(self, deadline: float) -> socket.socket:
        with contextlib.ExitStack() as on_failure:
            connection = socket.create_connection(self._address, _seconds_until(deadline))
            on_failure.enter_context(connection)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                connection.settimeout(_seconds_until(deadline))
                connection = self._tls.wrap_socket(connection, server_hostname=self._address[0])
            on_failure.pop_all()
            return connection

    def _exchange(
        self, connection: socket.socket, request: bytes, deadline: float
    ) -> tuple[http.client.HTTPResponse, bytes]:
        reusable = False
        try:
            connection.settimeout(_seconds_until(deadline))
            connection.sendall(request)
            reader: Any = _DeadlineReader(connection, deadline)
            response = http.client.HTTPResponse(reader)
            response.begin()
            answer = response.read()
            reusable = not response.will_close
            return response, answer
        except http.client.HTTPException as error:
            raise ConnectionError(f"the answer is broken: {error!r}") from error
        finally:
            if reusable:
                self._idle.get().append(connection)
            else:
                connection.close()
