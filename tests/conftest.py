import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests import command_line

# Seeded, so that a run is repeatable. QPSVM_FRESH=1 explores afresh instead.
settings.register_profile(
    "qpsvm",
    derandomize=not os.environ.get("QPSVM_FRESH"),
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("qpsvm")

# A shell's background job ignores Ctrl-C, and so would every command that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def cli():
    """Run the command line in this process."""
    return command_line.run
