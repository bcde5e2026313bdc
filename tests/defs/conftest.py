import dagster as dg
import pytest
from support.projects import outputs, passes, ratings
from support.watching import Deployment


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as instance:
        yield instance


@pytest.fixture
def ui(project, instance):
    """A released suite in which a, at 54 of 60, beats b, at 30."""
    project.suite(
        outputs("a", range(60)) + outputs("b", range(60)),
        ratings("a", passes(54, 60)) + ratings("b", passes(30, 60)),
        comparisons={"ab": {"a": "a", "b": "b", "instrument": "judge"}},
        gates={"good": {"system": "a", "instrument": "judge", "at_least": 0.5}},
        nightly={"cron": "0 2 * * *"},
    )
    deployment = Deployment(project, instance)
    assert deployment.materialize().success
    return deployment
