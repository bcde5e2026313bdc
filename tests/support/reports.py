"""Suites for tests of the report, and ways to read its pages and change its bundle."""

import hashlib
import json
import re
import zipfile
from html.parser import HTMLParser

import duckdb

from support.projects import outputs, passes, ratings

HOSTILE = "<img src=x onerror=alert(1)></pre></svg><script>alert(1)</script>"


def two_systems(project, a=54, b=30, n=60, **settings):
    """`new` passes the first `a` items and `old` the first `b`. By default a gate asks that `new` be better."""
    defaults = {
        "comparisons": {"ab": {"a": "new", "b": "old", "instrument": "judge"}},
        "gates": {"wins": {"comparison": "ab", "superior": True}},
    }
    return project.suite(
        outputs("new", range(n)) + outputs("old", range(n)),
        ratings("new", passes(a, n)) + ratings("old", passes(b, n)),
        **defaults | settings,
    )


def hostile_suite(project, **settings):
    """Markup in every name and text that reaches a page."""
    names = ["system", "other", "judge", "people", "criterion", "comparison", "gate", "topic"]
    system, other, judge, people, criterion, comparison, gate, topic = (f"{name}{HOSTILE}" for name in names)
    texts = {"output": lambda i: f"output{HOSTILE}", "input": lambda i: f"{i}{HOSTILE}", "topic": lambda i: topic}

    def rated(name, count):
        rows = ratings(name, passes(count, 30), criterion=criterion, rater=HOSTILE)
        return [
            row | {"rationale": f"rationale{HOSTILE}<!--/decision-->", "item_id": row["item_id"] + HOSTILE}
            for row in rows
        ]

    defaults = {
        "description": f"description{HOSTILE}",
        "rubric": {"scale": "pass_fail", "criteria": [criterion]},
        "instruments": {
            judge: {"kind": "model", "ratings": "ratings.csv"},
            people: {"kind": "human", "ratings": "people.csv"},
        },
        "comparisons": {comparison: {"a": system, "b": other, "instrument": judge}},
        "ladder": {"system": system, "rungs": [judge, people]},
        "slices": ["topic"],
        "gates": {gate: {"comparison": comparison, "superior": True}},
    }
    rows = [
        row for name in (system, other) for row in outputs(name, range(30), item_id=lambda i: f"i{i}{HOSTILE}", **texts)
    ]
    project.write("people.csv", rated(system, 15))
    return project.suite(rows, rated(system, 28) + rated(other, 10), **defaults | settings)


class Page(HTMLParser):
    """What a reader sees of a page, and the tags that it uses."""

    def __init__(self, path):
        super().__init__()
        self.tags, self._parts = set(), []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join("".join(self._parts).split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag in ("td", "th", "p", "div", "pre"):
            self._parts.append(" ")

    def handle_data(self, data):
        if self.lasttag != "style":
            self._parts.append(data)


def page_text(project):
    """Of whichever page the project has, which must be exactly one."""
    (path,) = project.reports.glob("*.html")
    return Page(path).text


class Bundle:
    """A bundle's files, to edit as a forger would: `save` brings the manifest up to date."""

    def __init__(self, path, scratch):
        self._scratch = scratch
        with zipfile.ZipFile(path) as archive:
            self.files = {name: archive.read(name) for name in archive.namelist()}

    def json(self, name):
        return json.loads(self.files[name])

    def set(self, name, place, value):
        """Change one value of a JSON file. `place` is a dotted path."""
        content = part = self.json(name)
        *above, last = (int(key) if key.isdigit() else key for key in place.split("."))
        for key in above:
            part = part[key]
        part[last] = value
        self.files[name] = json.dumps(content).encode()

    def rows(self, name, columns):
        (path := self._scratch / "table.parquet").write_bytes(self.files[name])
        return duckdb.connect().execute(f"SELECT {columns} FROM '{path}'").fetchall()

    def replace(self, name, old, new):
        assert old.encode() in self.files[name]
        self.files[name] = self.files[name].replace(old.encode(), new.encode())

    def update_table(self, name, statement):
        """Run SQL on the table as `t`, and put the file's new hash in the lineage too."""
        path, before = self._scratch / "table.parquet", _hash(self.files[name])
        path.write_bytes(self.files[name])
        duckdb.connect().execute(f"CREATE TABLE t AS FROM '{path}'; {statement}; COPY t TO '{path}'")
        self.files[name] = path.read_bytes()
        self.replace("lineage.json", before, _hash(self.files[name]))

    def claim_another_build(self):
        self.replace("lineage.json", self.json("lineage.json")["frozen"]["code_hash"], "f" * 32)

    def reseal(self):
        """Bring the hashes of the rows and the fingerprint up to date too, as the most careful forger would."""
        from eval_assets.report.bundle import Manifest, row_hashes
        from eval_assets.store import Record
        from eval_assets.store.hashing import value_hash

        lineage, manifest = self.json("lineage.json"), Manifest(**self.json("manifest.json"))
        with duckdb.connect() as con:
            for asset, record in lineage.items():
                files = {table: self._scratch / f"{table}.parquet" for table in record["tables"]}
                for table, path in files.items():
                    path.write_bytes(self.files[f"tables/{table}/{asset.replace('/', '.')}.parquet"])
                hashes = row_hashes(con, Record(**record), files, manifest.tables)
                record["content_hash"], record["system_hashes"] = hashes
        self.files["lineage.json"] = json.dumps(lineage).encode()
        page = self.files["report.html"].decode()
        if manifest.format == 1:
            page = re.sub(r"(?<=Fingerprint: <code>)\w+", value_hash([self.json("suite.json"), lineage]), page)
        else:
            manifest, page = manifest.model_copy(update={"files": self._hashes()}).sealed(page)
            self.files["manifest.json"] = manifest.model_dump_json().encode()
        self.files["report.html"] = page.encode()
        return self

    def _hashes(self):
        return {name: _hash(content) for name, content in self.files.items() if name != "manifest.json"}

    def save(self, *, rehash=True):
        if rehash:
            self.set("manifest.json", "files", self._hashes())
        path = self._scratch / "edited.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in self.files.items():
                archive.writestr(name, content)
        return path


def _hash(content):
    return hashlib.sha256(content).hexdigest()[:32]
