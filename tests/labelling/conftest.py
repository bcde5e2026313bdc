import pytest
from support.review import Review


@pytest.fixture
def review(tmp_path):
    return Review(tmp_path / "project")
