import os

import pytest
from support.projects import Project

os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"


@pytest.fixture
def project(tmp_path):
    """An empty project, whose suite is named `demo`."""
    return Project(tmp_path / "project")
