"""Checks a released report from its bundle alone.

The files, rows and texts are held to the bundle's own hashes. Today's stages then run on its outputs and ratings. If
this very build made the bundle, everything must come out the same; if another did, the estimates must.
"""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.release import Config
from eval_assets.report.bundle import Manifest, is_given, source_members, table_members
from eval_assets.report.folder import PAGE
from eval_assets.report.verify import hashes, other_build, page, same_build
from eval_assets.report.verify.archive import Archive, open_bundle
from eval_assets.report.verify.other_build import Comparison
from eval_assets.report.verify.recomputing import CannotRecomputeError, Recomputed, confine, recompute
from eval_assets.report.verify.release import Release
from eval_assets.store import Store
from eval_assets.suite import Project

__all__ = ["Verification", "check_bundle", "verify"]


@dataclass
class Verification:
    manifest: Manifest
    fingerprint: str
    same_build: bool
    held: Path | None
    """The page outside the bundle that was checked against the one in it."""
    differences: list[str]
    """It is verified exactly when there are none."""
    stages: int = 0
    ratings: int = 0
    votes: int = 0
    today: Comparison | None = None
    """For a bundle of another build, how it compares with what today's methods give."""
    page_intervals: int = 0
    """For such a bundle, how many intervals on its page were held to its results."""


def verify(path: Path, held: Path | None = None) -> Verification:
    """`path` is a bundle, or a page with its bundle beside it. `held` is by default the report.html beside it."""
    if page.is_page(path):
        path, held = page.bundle_beside(path), held or path
    elif held and not held.is_file():
        raise InputError(f"{held} is not a file. Give a page, such as reports/SUITE/{PAGE}.")
    elif not held and (path.parent / PAGE).is_file():
        held = path.parent / PAGE
    with TemporaryDirectory(prefix="eval-assets-") as scratch:
        release, found, _ = check_bundle(path, Path(scratch).resolve())
    found.held = held
    found.differences += page.against_bundle(held, release) if held else ()
    return found


def check_bundle(path: Path, scratch: Path) -> tuple[Release, Verification, Recomputed | None]:
    """Leaves the bundle's tables in `scratch`, with those that were computed again."""
    with open_bundle(path) as archive:
        release = Release.read(archive)
        found = Verification(release.manifest, release.fingerprint, release.same_build, None, [])
        again = _check(archive, release, scratch, found)
    found.differences += hashes.against_fingerprint(release)
    return release, found, again


def _check(archive: Archive, release: Release, scratch: Path, found: Verification) -> Recomputed | None:
    released, fresh = (Store(Project(scratch / name, Config)) for name in ("released", "recomputed"))
    members = [
        *table_members(released, release.records),
        *source_members(fresh.project.root, release.records, release.manifest.format),
    ]
    found.differences += [
        *hashes.against_manifest(archive, release, members),
        *hashes.unpack(archive, members, scratch),
    ]
    if not all(member.path.exists() for member in members):
        return None
    with sql.connect(scratch / "spill") as con:
        confine(con, scratch)
        found.differences += hashes.against_lineage(con, released, release)
        try:
            again = recompute(release, released, fresh, scratch)
        except CannotRecomputeError as error:
            found.differences.append(str(error))
            return None
        found.stages = sum(not is_given(record) for record in again.records.values())
        found.ratings = sum(record.tables.get("ratings", 0) for record in again.records.values())
        found.votes = sum(record.tables.get("votes", 0) for record in again.records.values())
        if release.same_build:
            found.differences += same_build.differences(
                con, released, release, again, hashes_hold=not found.differences
            )
            # After any other difference, the page has nothing to add.
            found.differences = found.differences or list(page.against_rendering(con, released, release))
        else:
            found.today, shown = other_build.compare(con, released, release, again), page.shown_intervals(release)
            found.page_intervals = len(shown)
            found.differences += [*found.today.differences, *page.against_results(shown, release)]
    return again
