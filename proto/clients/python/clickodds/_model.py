"""Scoring inside this process, through libclickodds."""

import ctypes
import functools
import os
import weakref
from collections import deque
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from ._client import Prediction, QueryError
from ._wire import Features, batch_body, query_body

_STATUS_OF_RESULT = {1: 400, 2: 503, 3: 500}
_Error = ctypes.c_char * 512


class _Answer(ctypes.Structure):
    _fields_ = (
        ("p", POINTER(c_double)),
        ("logit_sd", POINTER(c_double)),
        ("count", c_size_t),
        ("model_version", c_uint64),
        ("warm", c_int),
    )


@functools.cache
def _library() -> ctypes.CDLL:
    """The file that CLICKODDS_LIBRARY names, or the one in the wheel, or the system's."""
    packed = Path(__file__).with_name("libclickodds.so")
    usual = str(packed) if packed.exists() else "libclickodds.so.1"
    try:
        library = ctypes.CDLL(os.environ.get("CLICKODDS_LIBRARY") or usual)
    except OSError as error:
        advice = "install the clickodds package or wheel, or set CLICKODDS_LIBRARY to the library"
        raise OSError(f"{error}: {advice}") from None
    signatures: dict[str, list[Any]] = {  # The result, and then the arguments.
        "open": [c_void_p, c_char_p, c_char_p],
        "follow": [c_void_p, c_char_p, c_char_p, c_char_p, c_char_p],
        "wait": [c_int, c_void_p, c_double, c_char_p],
        "staleness": [c_double, c_void_p, c_char_p],
        "skew": [c_int, c_void_p, c_char_p],
        "close": [None, c_void_p],
        "scorer_new": [c_void_p, c_void_p, c_char_p],
        "scorer_free": [None, c_void_p],
        "score_json": [c_int, c_void_p, c_char_p, c_size_t, POINTER(_Answer), c_char_p],
    }
    for name, (result, *arguments) in signatures.items():
        function = getattr(library, f"clickodds_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def _text(error: Any) -> str:
    return bytes(error.value).decode(errors="replace")


def _release(free: Any, pointer: int, process: int) -> None:
    if os.getpid() == process:  # A forked child does not have the thread that would be waited for.
        free(pointer)


class _Handle:
    """Something of the library's. It is freed when no call is using it any more."""

    def __init__(self, make: Any, free: Any, *arguments: object) -> None:
        error = _Error()
        self._as_parameter_ = c_void_p(make(*arguments, error))
        if not self._as_parameter_.value:
            raise OSError(_text(error))
        self.release: Any = weakref.finalize(
            self, _release, free, self._as_parameter_.value, os.getpid()
        )


def _new_scorer(model: _Handle) -> _Handle:
    try:
        scorer = _Handle(_library().clickodds_scorer_new, _library().clickodds_scorer_free, model)
    except OSError as error:
        raise QueryError(500, str(error)) from None
    scorer.release.atexit = False  # A daemon thread may be using it then.
    return scorer


class Model:
    """Gives the daemon's probabilities without asking it. Any thread may use it.

    Make one with `Model.open` or `Model.follow`. One that follows belongs to the process that made
    it: in a forked child, its queries raise QueryError.
    """

    def __init__(self, handle: _Handle) -> None:
        self._handle: _Handle | None = handle
        self._idle: deque[_Handle] = deque()

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Model":
        """Reads a model file. Raises OSError."""
        library = _library()
        return cls(_Handle(library.clickodds_open, library.clickodds_close, os.fsencode(path)))

    @classmethod
    def follow(
        cls,
        url: str = "http://127.0.0.1:7601",
        *,
        token: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        timeout: float = 30,
    ) -> "Model":
        """Keeps up with a learner in the background, and keeps answering while that is away.

        Raises TimeoutError, with the reason, if the first version takes longer than `timeout`
        seconds. With 0 it does not wait, and until then queries raise QueryError.
        """
        library = _library()
        texts = (None if text is None else os.fsencode(text) for text in (url, token, ca_file))
        handle = _Handle(library.clickodds_follow, library.clickodds_close, *texts)
        error = _Error()
        if timeout and library.clickodds_wait(handle, timeout, error):
            handle.release()
            raise TimeoutError(_text(error))
        return cls(handle)

    def predict(
        self, shared: Features, items: Sequence[Features] = (), *, uncertainty: bool = False
    ) -> Prediction:
        """As `Client.predict`. Raises QueryError."""
        return self._score(query_body(shared, items, uncertainty), uncertainty)

    def predict_batch(
        self, shared: Features, items: Sequence[Features], *, uncertainty: bool = False
    ) -> Prediction:
        """As `Client.predict_batch`. Raises QueryError."""
        return self._score(batch_body(shared, items, uncertainty), uncertainty)

    @property
    def staleness(self) -> float:
        """Seconds since the learner had these weights, or since the file was written."""
        return float(_library().clickodds_staleness(self._open_handle(), None))

    @property
    def trouble(self) -> str | None:
        """Why the model is not keeping up with the learner, if it is not."""
        error = _Error()
        _library().clickodds_staleness(self._open_handle(), error)
        return _text(error) or None

    @property
    def skew(self) -> str | None:
        """How recent queries differ from the events that the model has learned, if they do."""
        how = _Error()
        if _library().clickodds_skew(self._open_handle(), how) < 0:
            raise QueryError(500, _text(how))
        return _text(how) or None

    def close(self) -> None:
        self._handle = None
        self._idle = deque()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open_handle(self) -> _Handle:
        if (handle := self._handle) is None:
            raise ValueError("the model is closed")
        return handle

    def _score(self, body: bytes, uncertainty: bool) -> Prediction:
        library, idle, handle = _library(), self._idle, self._open_handle()
        try:
            scorer = idle.pop()
        except IndexError:
            scorer = _new_scorer(handle)
        try:
            answer, error = _Answer(), _Error()
            if result := library.clickodds_score_json(scorer, body, len(body), answer, error):
                raise QueryError(_STATUS_OF_RESULT[result], _text(error))
            logit_sd = answer.logit_sd[: answer.count] if uncertainty else None
            p = answer.p[: answer.count]
            return Prediction(p, answer.model_version, bool(answer.warm), logit_sd)
        finally:
            idle.append(scorer)
