import os
import signal

import pytest
from support.projects import Project

os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
# A shell ignores SIGINT in a background job. The processes that tests start would inherit that, and never stop.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def project(tmp_path):
    """An empty project, whose suite is named `demo`."""
    return Project(tmp_path / "project")
