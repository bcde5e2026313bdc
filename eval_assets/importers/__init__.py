"""Other tools' results, and spreadsheets, turned into a suite."""

from eval_assets.importers.importing import Imported, import_runs
from eval_assets.importers.tools import TOOLS, read_runs

__all__ = ["TOOLS", "Imported", "import_runs", "read_runs"]
