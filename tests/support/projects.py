"""Small projects for tests, and the three ways to run them: the stages alone, Dagster's API, and the command line."""

import csv
import json
import uuid
from contextlib import suppress
from pathlib import Path

import duckdb
import yaml

SHARED = Path(__file__).parents[3] / "shared"
UNWRITTEN_CATALOGUES = {}
"""By project, the store and tables whose views a run asked for. See `fewer_databases` in conftest.py."""
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def outputs(system, items, **columns):
    """An output of `system` for each item number. Items with the same number have the same input."""
    return [
        {"item_id": f"i{item}", "system": system, "input": f"Question {item}?", "output": f"{system} on {item}."}
        | {name: value(item) for name, value in columns.items()}
        for item in items
    ]


def ratings(system, scores, *, rater="judge", criterion="good"):
    """A rating for each score: a list from item 0 on, or a mapping from item numbers."""
    numbered = scores.items() if isinstance(scores, dict) else enumerate(scores)
    return [
        {"item_id": f"i{item}", "system": system, "rater": rater, "criterion": criterion, "score": score}
        for item, score in numbered
    ]


def passes(count, of):
    return [1] * count + [0] * (of - count)


class Project:
    def __init__(self, root, suite="demo"):
        self.root, self.name = Path(root), suite
        self.dir = self.root / "frozen" / suite
        self.reports = self.root / "reports" / suite
        self.dir.mkdir(parents=True, exist_ok=True)

    def write(self, name, rows):
        with (self.dir / name).open("w", newline="", encoding="utf-8") as file:
            if name.endswith(".jsonl"):
                file.writelines(json.dumps(row) + "\n" for row in rows)
            else:
                writer = csv.DictWriter(file, list({key: None for row in rows for key in row}))
                writer.writeheader()
                writer.writerows(rows)
        return self

    def configure(self, **settings):
        """Write suite.yaml: by default one recorded pass/fail judge, named `judge`, of one criterion, `good`."""
        defaults = {
            "outputs": "outputs.jsonl",
            "rubric": {"scale": "pass_fail", "criteria": ["good"]},
            "instruments": {"judge": {"kind": "model", "ratings": "ratings.csv"}},
        }
        (self.dir / "suite.yaml").write_text(yaml.safe_dump(defaults | settings, sort_keys=False), encoding="utf-8")
        return self

    def suite(self, output_rows, rating_rows, **settings):
        return self.write("outputs.jsonl", output_rows).write("ratings.csv", rating_rows).configure(**settings)

    def evaluate(self, **run):
        """The suite's summary, from its stages alone: the quickest way, for tests of the numbers. Bad input raises."""
        from eval_assets.engine import Run
        from eval_assets.errors import RefusedError
        from eval_assets.release import project_at
        from eval_assets.runs import SuiteRun

        with SuiteRun(project_at(self.root), self.name, Run(uuid.uuid4().hex, **run)) as running:
            for name in running.engine.nodes:
                with suppress(RefusedError):
                    running.materialize(name)
            return running.settle().to_json()

    def materialize(self, *assets, instance=None):
        """Materialize assets such as `interval/ab`, or all, through Dagster's API."""
        import dagster as dg

        from eval_assets import build_definitions

        job = build_definitions(self.root).resolve_job_def(f"evaluate_{self.name}")
        return job.execute_in_process(
            QUIET,
            instance=instance,
            asset_selection=[dg.AssetKey([self.name, *asset.split("/")]) for asset in assets] or None,
            raise_on_error=False,
        )

    def cli(self, *arguments):
        """Run a command in this process. The result has `exit_code`, `stdout` and `stderr`."""
        from typer.testing import CliRunner

        from eval_assets.cli import app

        return CliRunner().invoke(app, [*map(str, arguments), "--project", str(self.root)], catch_exceptions=False)

    def query(self, query):
        """Rows from store/lineage.duckdb, opened as a user would, or from the same views in memory."""
        from eval_assets import sql
        from eval_assets.store.catalogue import create_views

        if asked := UNWRITTEN_CATALOGUES.get(self.root.resolve()):
            with sql.connect() as con:
                create_views(con, *asked)
                return con.execute(query).fetchall()
        with duckdb.connect(self.root / "store" / "lineage.duckdb", read_only=True) as con:
            return con.execute(query).fetchall()
