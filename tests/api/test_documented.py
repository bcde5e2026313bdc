import doctest
import importlib
import pkgutil

import pytest
from support.docs import code_blocks
from support.projects import Project

import eval_assets.api
import eval_assets.stats

pytestmark = pytest.mark.journeys


def test_the_examples_of_the_python_page_run_in_order(tmp_path, monkeypatch, capsys):
    assert Project(tmp_path / "my-evals", "placeholder").cli("init").exit_code == 0
    monkeypatch.chdir(tmp_path)
    exec("\n".join(code_blocks("docs/python.md", "python")), {})

    printed = capsys.readouterr().out
    assert "paired" in printed and "1 to 3" in printed


def test_the_examples_in_docstrings_give_what_they_show():
    outcomes = [
        doctest.testmod(importlib.import_module(f"{package.__name__}.{module.name}"))
        for package in (eval_assets.api, eval_assets.stats)
        for module in pkgutil.iter_modules(package.__path__)
    ]
    assert sum(outcome.attempted for outcome in outcomes) > 0 == sum(outcome.failed for outcome in outcomes)
