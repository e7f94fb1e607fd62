import logging
import ssl
from collections.abc import Callable, Mapping

from ._fork import PerProcess
from ._stream import Rejection, Stream
from ._wire import Features, conversion_line, event_line, impression_line, outcome_line

_log = logging.getLogger("clickodds")


def _log_rejection(rejection: Rejection) -> None:
    _log.warning("rejected (%s): %s", rejection.reason, rejection.line)


class Producer:
    """Streams events to a daemon from a background thread, each exactly once.

    Any thread may use it. A forked child gets a stream of its own, which it must flush or close
    before it exits. What was queued before the fork stays the parent's.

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
        self._upstream_r = upstream_r
        self._closed = False
        self._stream = PerProcess(
            lambda: Stream((host, port), name, token, tls, buffer_bytes, timeout, on_rejected)
        )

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
        if clicked or self._stream.get().random.random() * self._upstream_r < 1:
            self._queue(event_line(clicked, features, event_id, weight, self._upstream_r), timeout)

    def send_impression(
        self,
        features: Features,
        *,
        event_id: str | None = None,
        labels: Mapping[str, bool] | None = None,
        timeout: float | None = None,
    ) -> None:
        """Like `send`, with the outcomes that are known, as in {"win": True, "click": False}.

        Others may follow by its id. It is never thinned, since each model has its own negatives.
        """
        if any(label not in (0, 1) for label in (labels or {}).values()):
            raise ValueError(f"each label must be true or false, unlike in {labels!r}")
        self._queue(impression_line(features, event_id, labels), timeout)

    def send_outcome(self, outcome: str, event_id: str, *, timeout: float | None = None) -> None:
        """Like `send`, for an outcome such as "click" of the impression that had this id."""
        self._queue(outcome_line(outcome, event_id), timeout)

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
        self._stream.get().flush(timeout)

    def close(self, timeout: float | None = 30) -> None:
        """Waits for every line to be acknowledged, and stops the producer even if that fails."""
        try:
            self._stream.get().close(timeout)
        finally:
            self._closed = True

    def __enter__(self) -> "Producer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _queue(self, line: bytes, timeout: float | None) -> None:
        if self._closed:  # The stream of a child that was forked since then would not know.
            raise ValueError("the producer is closed")
        self._stream.get().queue(line, timeout)
