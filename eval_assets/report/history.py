"""reports/SUITE/history/: each result that was released, once, with its bundle, and an index of them.

A withdrawn report is TIME.html with TIME.zip. A promoted one has a folder, which nothing here changes.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self
from zipfile import ZipFile

from eval_assets.errors import RefusedError
from eval_assets.files import replacing
from eval_assets.report import folder
from eval_assets.report.bundle import LINEAGE, MANIFEST, RESULTS, Manifest, is_given
from eval_assets.report.folder import BUNDLE, DECISION, HISTORY, JUNIT, PAGE, SUMMARY, WITHHELD
from eval_assets.store import Record
from eval_assets.store.hashing import value_hash
from eval_assets.suite import Suite, slug
from eval_assets.suite.roles import Promotion

INDEX = "index.html"
_WAITING = ".withdrawn-"
_NOT_CURRENT = (
    b'<div class="decision superseded"><strong>Not current</strong><p>This report was withdrawn or replaced. '
    b"Its numbers and gates are history: do not decide on them.</p></div>"
)


@dataclass(frozen=True)
class Bundled:
    """What a bundle says of its release."""

    made_at: str
    fingerprint: str
    candidate: str | None
    statuses: Counter[str]
    """How many gates had each."""
    identity: str
    """The same for two releases of the same rows with the same numbers and gates, whatever else was touched."""

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None for a bundle that is absent or damaged, which must not stop a withdrawal."""
        with suppress(Exception), ZipFile(path) as archive:
            manifest, results, lineage = (json.loads(archive.read(name)) for name in (MANIFEST, RESULTS, LINEAGE))
            rows = sorted(r.content_hash for r in map(Record.model_validate, lineage.values()) if is_given(r))
            gates = {name: [g["status"], g.get("floor"), g.get("ceiling")] for name, g in results["gates"].items()}
            identity = value_hash([rows, gates, sorted(set(_intervals(results)))])
            statuses = Counter("waived" if g.get("waived") else g["status"] for g in results["gates"].values())
            return cls(
                manifest["made_at"], manifest.get("fingerprint", ""), results.get("candidate"), statuses, identity
            )
        return None


def _intervals(value: Any) -> Iterator[tuple[float, ...]]:
    if isinstance(value, dict) and all(isinstance(value.get(key), float) for key in ("estimate", "low", "high")):
        yield value["estimate"], value["low"], value["high"]
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _intervals(part)


@dataclass(frozen=True)
class Entry:
    page: Path
    bundle: Path
    about: Bundled | None
    promoted: bool = False

    @property
    def time(self) -> str:
        return self.about.made_at if self.about else "" if self.promoted else self.page.stem


def promoted_folder(suite: Suite, release: Promotion) -> Path:
    """The fingerprint keeps apart two branches' releases of the same number and name."""
    return suite.reports_dir / HISTORY / f"{release.number:03}-{slug(release.system)}-{str(release.fingerprint)[:6]}"


@dataclass(frozen=True)
class Earlier:
    """A report in history/."""

    title: str
    page: Path
    bundle: Path | None
    """0.1.0 kept none."""
    fingerprint: str | None = None
    """The one that `promote` recorded."""

    def read(self) -> str:
        """The page as it was released. It comes from the bundle, since the fingerprint covers that copy."""
        if not self.bundle:
            return self.page.read_text(encoding="utf-8", errors="replace")
        with suppress(Exception), ZipFile(self.bundle) as archive:
            manifest, page = Manifest.model_validate_json(archive.read(MANIFEST)), archive.read(PAGE)
            if manifest.vouches_for(page) and self.fingerprint in (None, manifest.fingerprint):
                return (page if self.fingerprint else _superseded(page)).decode()
        raise RefusedError(
            f"{self.title} is not shown, since {self.bundle.parent.name}/{self.bundle.name} is missing, is damaged or "
            "does not have the fingerprint that it was released with. Restore it from a copy."
        )


def earlier_reports(suite: Suite, releases: Sequence[Promotion]) -> dict[str, Earlier]:
    """By name: these releases' reports and then the withdrawn ones, the newest first."""
    found = {}
    for release in reversed(releases):
        if (kept := promoted_folder(suite, release)).is_dir():
            title = f"Release {release.number}, {release.system}"
            found[kept.name] = Earlier(title, kept / PAGE, kept / BUNDLE, release.fingerprint)
    for page in sorted((suite.reports_dir / HISTORY).glob("[0-9]*Z.html"), reverse=True):
        title, bundle = f"Report of {page.stem[:10]} {page.stem[11:19].replace('-', ':')} UTC", page.with_suffix(".zip")
        found[page.stem] = Earlier(title, page, bundle if bundle.exists() else None)
    return found


def withdraw(reports_dir: Path) -> None:
    """Leave nothing in the folder that looks current. A released report moves to history/, with its bundle."""
    if (page := reports_dir / PAGE).exists():
        released = datetime.fromtimestamp(page.stat().st_mtime, UTC)
        hidden = reports_dir / f"{_WAITING}{released:%Y-%m-%dT%H-%M-%S.%fZ}"
        try:
            # Marking the page takes space that a full disk lacks, so it first goes out of sight.
            page.replace(hidden)
            (reports_dir / BUNDLE).replace(f"{hidden}.zip")
        except OSError:
            page.unlink(missing_ok=True)
    for name in (WITHHELD, BUNDLE, SUMMARY, JUNIT):
        (reports_dir / name).unlink(missing_ok=True)
    with suppress(OSError):
        if waiting := sorted(reports_dir.glob(f"{_WAITING}*Z")):
            for hidden in waiting:
                _archive(hidden, reports_dir / HISTORY)
            tidy(reports_dir)


def _archive(hidden: Path, history: Path) -> None:
    time = hidden.name.removeprefix(_WAITING)
    with replacing(history / f"{time}.html") as scratch:
        scratch.write_bytes(_superseded(hidden.read_bytes()))
    with suppress(FileNotFoundError):
        Path(f"{hidden}.zip").replace(history / f"{time}.zip")
    hidden.unlink()


def _superseded(page: bytes) -> bytes:
    page, replaced = DECISION.subn(_NOT_CURRENT, page, count=1)
    page = re.sub(rb"<title>[^:<]*: ", b"<title>Not current: ", page, count=1)
    return page.replace(b"<body>", b'<body class="history">', 1) if replaced else _NOT_CURRENT + page


def tidy(reports_dir: Path) -> None:
    """Drop each withdrawn report that only repeats an earlier or a promoted one, and write the index."""
    from eval_assets.display.rendering import templates

    history, kept, seen = reports_dir / HISTORY, [], set()
    for entry in _entries(history):
        if entry.about and entry.about.identity in seen and not entry.promoted:
            entry.page.unlink(missing_ok=True)
            entry.bundle.unlink(missing_ok=True)
        else:
            seen.add(entry.about and entry.about.identity)
            kept.append(entry)
    kept.sort(key=lambda entry: entry.time, reverse=True)
    index = templates().get_template("report/templates/history.html")
    folder.write(history / INDEX, index.render(suite=reports_dir.name, history=history, entries=kept))


def _entries(history: Path) -> Iterator[Entry]:
    """The promoted ones, and then the others from the oldest on."""
    for page in sorted(history.glob(f"[0-9]*/{PAGE}")):
        yield Entry(page, bundle := page.with_name(BUNDLE), Bundled.read(bundle), promoted=True)
    for page in sorted(history.glob("[0-9]*Z.html")):
        yield Entry(page, bundle := page.with_suffix(".zip"), Bundled.read(bundle))
