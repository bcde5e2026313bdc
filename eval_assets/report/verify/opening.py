"""Opens a bundle as a store in a scratch folder, for the commands that read results. It must verify."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from eval_assets.display.units import count
from eval_assets.engine.engine import code_hash
from eval_assets.errors import InputError, RefusedError
from eval_assets.report.bundle import is_given
from eval_assets.report.folder import BUNDLE
from eval_assets.report.snapshot import Snapshot
from eval_assets.report.verify import Verification, check_bundle, page
from eval_assets.report.verify.account import account, changes
from eval_assets.report.verify.archive import open_bundle
from eval_assets.report.verify.recomputing import Recomputed, given_record
from eval_assets.report.verify.release import Release
from eval_assets.store import Record, State
from eval_assets.suite import Suite


@dataclass(frozen=True)
class OpenBundle:
    snapshot: Snapshot
    verification: Verification
    scratch: Path
    page: str | None
    """The bundle's report, if this build made it and so could check every byte."""

    def notices(self) -> list[str]:
        """Where the numbers that are shown may differ from those on the bundle's own page."""
        if not (today := self.verification.today):
            return []
        return [
            f"Another build of eval-assets ({self.verification.manifest.made_by}) made this bundle, so its numbers "
            "were computed again from its outputs and ratings, by today's methods.",
            *changes(today),
        ]

    def short_notices(self) -> list[str]:
        """For a terminal, where dozens of small changes would bury the answer. Changed decisions are still named."""
        if not (today := self.verification.today):
            return []
        bounds = f"That changes {count(len(today.bounds), 'interval')}, which `eval-assets verify` lists."
        return [self.notices()[0], *([bounds] if today.bounds else []), *today.decisions]


def bundle_meant(project: Path, suite: str | None = None) -> Path | None:
    """The bundle that stands in for a project: the path itself, or the one in a folder that has no frozen/."""
    if project.is_file():
        return project
    if (project / "frozen").is_dir():
        return None
    suites = {}
    for path in sorted(project.glob("*.zip")):
        # A folder of downloads holds other zips too. But what is wrong with bundle.zip has to be said.
        with suppress(*(() if path.name == BUNDLE else (InputError,))), open_bundle(path) as archive:
            suites[path] = Release.read(archive).manifest.suite
    paths = [path for path in suites if suites[path] == suite] or list(suites)
    if len(paths) > 1:
        raise InputError(f"There are several bundles here: {', '.join(p.name for p in paths)}. Name the one you mean.")
    return paths[0] if paths else None


@contextmanager
def opened(path: Path) -> Iterator[OpenBundle]:
    """`path` is a bundle, or a page with its bundle beside it, which must then be that bundle's page."""
    held = path if page.is_page(path) else None
    path = page.bundle_beside(held) if held else path
    with TemporaryDirectory(prefix="eval-assets-") as folder:
        scratch = Path(folder).resolve()
        release, found, again = check_bundle(path, scratch)
        found.differences += page.against_bundle(held, release) if held else ()
        if found.differences or not again:
            raise RefusedError(*account(found), f"No number of {path} is shown. Get another copy.")
        store, about = again.store, release.manifest
        records = _as_released(release, again) if release.same_build else _with_sources(release, again)
        # The bundle chose where its source files went, and none of them may pass for a result.
        for name in ("current", "records"):
            shutil.rmtree(store.dir / name, ignore_errors=True)
        for record in records.values():
            store.publish(record)
        versions = {name: record.version for name, record in records.items()}
        store.set_state(State(suite=about.suite, as_of=about.made_at, code_hash=code_hash(), versions=versions))
        snapshot = Snapshot(Suite(store.project, about.suite, release.config), store, records)
        yield OpenBundle(snapshot, found, scratch, release.page if release.same_build else None)


def _as_released(release: Release, again: Recomputed) -> dict[str, Record]:
    """The bundle's own tables, which came out the same, take the place of those that were computed to check them."""
    shutil.rmtree(again.store.dir / "tables")
    (again.released.dir / "tables").rename(again.store.dir / "tables")
    return release.records


def _with_sources(release: Release, again: Recomputed) -> dict[str, Record]:
    """Today's results. The outputs and ratings still name the files that they were read from."""
    return {
        name: record.model_copy(update={"sources": given_record(release.records, name).sources})
        if is_given(record)
        else record
        for name, record in again.records.items()
    }
