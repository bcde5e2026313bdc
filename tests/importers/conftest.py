import pytest
from support.imports import EmptyFolder


@pytest.fixture
def project(tmp_path):
    return EmptyFolder(tmp_path / "project")
