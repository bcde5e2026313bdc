import json

import pytest
from support.imports import EmptyFolder


@pytest.fixture
def project(tmp_path):
    return EmptyFolder(tmp_path / "project")


@pytest.fixture
def table(tmp_path):
    """Writes text as it is, and anything else as JSON."""

    def write(content, name=None):
        path = tmp_path / (name or ("review.csv" if isinstance(content, str) else "review.json"))
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
        return path

    return write
