import pytest
from support.projects import Project


@pytest.fixture(autouse=True)
def catalogue_written_by_the_run(monkeypatch):
    """These tests are about store/lineage.duckdb itself."""
    monkeypatch.setattr(Project, "defers_catalogue", False)
