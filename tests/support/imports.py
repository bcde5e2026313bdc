"""Running `eval-assets import` in an empty folder, and looking at what it wrote."""

import json
from pathlib import Path

from support.projects import Project


class EmptyFolder(Project):
    def __init__(self, root):
        self.root, self.name = Path(root), "demo"
        self.dir = self.root / "frozen" / self.name
        self.root.mkdir(exist_ok=True)

    def imports(self, *arguments, exit_code=0):
        """What the command printed."""
        result = self.cli("import", *arguments, "--suite", self.name)
        assert result.exit_code == exit_code, result.output
        return result.output

    @property
    def config(self):
        from eval_assets.release import project_at

        return project_at(self.root).suite(self.name).config

    def rows(self, folder):
        files = sorted((self.dir / folder).glob("*.jsonl"))
        return [json.loads(line) for path in files for line in path.read_bytes().splitlines()]

    def scores(self, instrument):
        return [row.get("cause", row["score"]) for row in self.rows(f"ratings/{instrument}")]

    def means(self, system):
        return {name: found["estimate"] for name, found in self.evaluate()["scores"][system].items()}

    def contents(self):
        """Apart from the store, where every command takes its lock."""
        paths = (path for path in self.root.rglob("*") if path.relative_to(self.root).parts[0] != "store")
        return {path: path.is_file() and path.read_bytes() for path in paths}
