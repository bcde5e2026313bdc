"""Other tools' results, and spreadsheets, turned into a suite."""

from eval_assets.importers.importing import Imported, import_runs
from eval_assets.importers.options import Options, parse_words
from eval_assets.importers.tools import TOOLS, read_runs

__all__ = ["TOOLS", "Imported", "Options", "import_runs", "parse_words", "read_runs"]
