"""A broker for each file of tests, and daemons that use it."""

from contextlib import ExitStack

import pytest
from broker import Broker
from harness import Daemon


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    started = Broker(tmp_path_factory.mktemp("kafka"))
    yield started
    started.kill()


@pytest.fixture
def serve(broker):
    """Starts daemons, and at the end checks that those still running exit cleanly."""
    with ExitStack() as stack:
        daemons = []

        def start(*flags, env=None):
            daemons.append(Daemon("--kafka-brokers", broker.address, *flags, env=env))
            return stack.enter_context(daemons[-1])

        yield start
        print(*(daemon.log() for daemon in daemons), sep="\n")
