"""Sends events to a clickodds daemon and asks it for click probabilities."""

from ._client import Client, Contribution, Explanation, Prediction, QueryError
from ._model import Model
from ._producer import Producer
from ._stream import RefusedError, Rejection
from ._wire import Features

__all__ = [
    "Client",
    "Contribution",
    "Explanation",
    "Features",
    "Model",
    "Prediction",
    "Producer",
    "QueryError",
    "RefusedError",
    "Rejection",
]
