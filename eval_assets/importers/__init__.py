"""Other tools' results, and spreadsheets, turned into a suite."""

from eval_assets.importers.adding import Imported, import_runs
from eval_assets.importers.options import Options, parse_words
from eval_assets.importers.system_runs import Answer, SystemRun
from eval_assets.importers.tools import TOOLS, read_runs

__all__ = ["TOOLS", "Answer", "Imported", "Options", "SystemRun", "import_runs", "parse_words", "read_runs"]
