"""From findings to a decision: the whole of suite.yaml, a suite's graph, its gates and their looks."""

from eval_assets.release.declared import TABLES, Config, project_at

__all__ = ["TABLES", "Config", "project_at"]
