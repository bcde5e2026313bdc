import pytest
from support.judge_server import JudgeServer
from support.live_project import LiveProject

from eval_assets.judging import batch, pacing, spending


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0.005)
    monkeypatch.setattr(batch, "FIRST_POLL_SECONDS", 0.02)
    monkeypatch.setattr(spending, "INTERRUPTED_GRACE_SECONDS", 0)


@pytest.fixture
def server():
    with JudgeServer() as served:
        yield served


@pytest.fixture
def project(tmp_path, server):
    """60 items on 5 criteria."""
    return LiveProject(tmp_path / "project", server.base_url())


@pytest.fixture(params=["openai", "anthropic"])
def small(request, tmp_path, server):
    """4 items on 5 criteria, once for each protocol."""
    return LiveProject(tmp_path / "project", server.base_url(request.param), request.param, items=4)
