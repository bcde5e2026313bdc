"""Writing one table in each supported format, and reading it as a suite would."""

import csv
import hashlib
import json

import duckdb
import pytest
import xlsxwriter

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.readers import load_outputs, load_ratings
from eval_assets.release import project_at

FORMATS = ("csv", "tsv", "jsonl", "json", "parquet", "xlsx")


def text_hash(text):
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def write_table(path, header, rows):
    """Cells are text, or None for an empty one."""
    if path.suffix in (".csv", ".tsv"):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="," if path.suffix == ".csv" else "\t").writerows([header, *rows])
    elif path.suffix in (".jsonl", ".json"):
        records = [dict(zip(header, row, strict=True)) for row in rows]
        path.write_text(json.dumps(records) if path.suffix == ".json" else "\n".join(map(json.dumps, records)))
    elif path.suffix == ".parquet":
        columns = ", ".join(f'unnest(${i}::VARCHAR[]) AS "{name}"' for i, name in enumerate(header, 1))
        values = [[row[i] for row in rows] for i in range(len(header))]
        duckdb.execute(f"COPY (SELECT {columns}) TO '{path}'", values)
    else:
        write_workbook(path, {"Sheet1": [header, *rows]})
    return path


def write_workbook(path, sheets):
    """A cell in a list, as ["#NAME?"], is a formula with that result."""
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False, "strings_to_urls": False}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, row in enumerate(rows):
                for column, cell in enumerate(row):
                    if isinstance(cell, list):
                        sheet.write_formula(number, column, "=-text", None, *cell)
                    else:
                        (sheet.write_string if isinstance(cell, str) else sheet.write)(number, column, cell)
    return path


def problems(action, *arguments, **options):
    with pytest.raises(InputError) as raised:
        action(*arguments, **options)
    return list(raised.value.problems)


class Reader:
    """Reads files in a suite of one instrument, `people`. A file is a path, or the text or bytes of one."""

    con = sql.connect()

    def __init__(self, root):
        self.root, self.dir = root, root / "frozen" / "s"
        self.dir.mkdir(parents=True, exist_ok=True)
        self.counts = None

    def _file(self, content, name):
        if not isinstance(content, str | bytes):
            return content
        (self.dir / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.dir / name

    def _suite(self, **settings):
        defaults = {"outputs": "outputs.csv", "rubric": {"scale": "pass_fail", "criteria": ["good"]}}
        defaults["instruments"] = {"people": {"kind": "human"}}
        (self.dir / "suite.yaml").write_text(json.dumps(defaults | settings))
        return project_at(self.root).suite("s")

    def outputs(self, content, name="outputs.csv", select="system, item_id, input, context, output, extra", **settings):
        read = load_outputs(self.con, self._suite(**{"outputs": self._file(content, name).name} | settings))
        return self.con.execute(f"SELECT {select} FROM {read} ORDER BY system, item_id").fetchall()

    def ratings(self, *contents, name="ratings.csv", known=("a", "b", "c"), rubric=None, select=None, **instrument):
        """`known` holds item ids of the system `v1`, or whole (system, item_id, output_hash, changed) rows."""
        rows = [("v1", row, text_hash(row), False) if isinstance(row, str) else row for row in known]
        self.con.execute(
            """CREATE OR REPLACE TEMP TABLE known AS
               SELECT unnest($1) AS system, unnest($2) AS item_id, unnest($3::VARCHAR[]) AS output_hash,
                      unnest($4) AS changed""",
            [list(column) for column in zip(*rows, strict=True)],
        )
        rubric = {"scale": "pass_fail", "criteria": ["good"]} | (rubric or {})
        suite = self._suite(rubric=rubric, instruments={"people": {"kind": "human", **instrument}})
        files = [self._file(content, f"{i or ''}{name}") for i, content in enumerate(contents)]
        read = load_ratings(self.con, suite, "people", files, "known")
        rows = sql.scalar(self.con, f"SELECT count(*) FROM {read.table}")
        self.counts = read.left_out | {"rows": rows, "duplicates": read.duplicates}
        columns = select or "item_id, score, cause"
        return self.con.execute(f"SELECT {columns} FROM {read.table} ORDER BY item_id, criterion, rater").fetchall()
