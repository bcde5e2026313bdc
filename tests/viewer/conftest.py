import shutil

import pytest
from support.projects import Project
from support.viewer import regressed, viewing


@pytest.fixture(scope="session")
def _ran(tmp_path_factory):
    """Its gate allows for the regression, so it has a report and a bundle."""
    settings = {"gates": {"near": {"comparison": "ab", "non_inferior": 1}}}
    project = regressed(
        Project(tmp_path_factory.mktemp("viewed")), ladder={"system": "new", "rungs": ["judge", "people"]}, **settings
    )
    project.evaluate()
    return project


@pytest.fixture(scope="session")
def viewer(_ran):
    """For tests that change no file."""
    with viewing(_ran.root) as found:
        yield found


@pytest.fixture
def ran(_ran, project):
    shutil.copytree(_ran.root, project.root, dirs_exist_ok=True)
    return project
