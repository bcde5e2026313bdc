"""The Python API. docs/python.md is its guide."""

from eval_assets.api.evaluating import evaluate
from eval_assets.api.opening import OpenProject, open_project
from eval_assets.api.result import Result

__all__ = ["OpenProject", "Result", "evaluate", "open_project"]
