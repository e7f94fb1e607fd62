"""State that a forked child must not share with its parent."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

_Value = TypeVar("_Value")


class PerProcess(Generic[_Value]):
    """A value that each process makes for itself, when it first needs it.

    It goes by the process's id, because servers that fork from C do not run Python's fork hooks. It
    takes no lock, because a child would inherit that in whatever state the parent had it. Threads
    that race may each call `make`, and they all get the same result.
    """

    def __init__(self, make: Callable[[], _Value]) -> None:
        self._make = make
        self._by_process: dict[int, _Value] = {}

    def get(self) -> _Value:
        process = os.getpid()
        if process not in self._by_process:
            self._by_process.setdefault(process, self._make())
            for ancestor in set(self._by_process) - {process}:  # Its id may be used again.
                self._by_process.pop(ancestor, None)
        return self._by_process[process]
