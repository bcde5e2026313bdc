import shutil
from pathlib import Path

import pytest
from support.projects import Project
from support.reports import two_systems


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """A released copy of the `support` example, for reading only."""
    project = Project(tmp_path_factory.mktemp("example"), "support")
    shutil.copytree(Path(__file__).parents[2] / "frozen" / "support", project.dir, dirs_exist_ok=True)
    project.evaluate()
    return project


@pytest.fixture(scope="session")
def _released(tmp_path_factory):
    project = two_systems(Project(tmp_path_factory.mktemp("released")))
    project.evaluate()
    return project


@pytest.fixture
def released(_released, project):
    """A project whose `new` passes 54 of 60 items and `old` 30, with its report released."""
    shutil.copytree(_released.root, project.root, dirs_exist_ok=True)
    return project
