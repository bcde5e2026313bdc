"""What a bundle says was released, read but not yet believed."""

import re
from dataclasses import dataclass
from typing import Any, Self
from zipfile import BadZipFile

from pydantic import TypeAdapter, ValidationError

from eval_assets.causes import Cause
from eval_assets.engine.engine import code_hash
from eval_assets.errors import InputError
from eval_assets.release import Config
from eval_assets.report.bundle import FORMAT, LINEAGE, MANIFEST, RESULTS, SETTINGS, Manifest
from eval_assets.report.folder import PAGE
from eval_assets.report.verify.archive import Archive
from eval_assets.store import Record
from eval_assets.store.hashing import value_hash
from eval_assets.suite import SuiteConfig
from eval_assets.suite.references import find_problems

Json = dict[str, Any]


@dataclass(frozen=True)
class Release:
    manifest: Manifest
    config: SuiteConfig
    records: dict[str, Record]
    results: Json
    page: str
    settings: Json
    """`config` as it was written, whatever keys today's has gained."""
    lineage: Json
    """`records`, likewise."""

    @classmethod
    def read(cls, archive: Archive) -> Self:
        def parsed(name: str, shape: Any) -> Any:
            try:
                return TypeAdapter(shape).validate_json(archive.read(name))
            except ValidationError as error:
                first = error.errors()[0]
                raise BadZipFile(f"{name}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None

        if (found := parsed(MANIFEST, Json).get("format")) not in range(1, FORMAT + 1):
            raise InputError(
                f"The bundle's {MANIFEST} gives its format as {found!r}, and this release of eval-assets reads formats "
                f"1 to {FORMAT}. Upgrade eval-assets."
            )
        release = cls(
            parsed(MANIFEST, Manifest),
            parsed(SETTINGS, Config),
            parsed(LINEAGE, dict[str, Record]),
            parsed(RESULTS, Json),
            archive.read(PAGE).decode(),
            parsed(SETTINGS, Json),
            parsed(LINEAGE, Json),
        )
        release._refuse_malformed()
        return release

    @property
    def same_build(self) -> bool:
        """Whether any of it claims to come from the very code that is running."""
        return any(record.code_hash == code_hash() for record in self.records.values())

    @property
    def has_stand_ins(self) -> bool:
        """Whether a panel's members may have stood in for one who gave n/a, which only format 1 allowed."""
        panels = (name for name, instrument in self.config.instruments.items() if instrument.members)
        members = {member for name in panels for member in self.config.members(name)}
        rated = (record for asset, record in self.records.items() if asset.partition("/")[2] in members)
        return self.manifest.format == 1 and any(Cause.NOT_APPLICABLE in r.result.get("causes", ()) for r in rated)

    @property
    def fingerprint(self) -> str:
        """What the bundle's content hashes to. In format 1 that leaves out the page and results.json."""
        if self.manifest.format == 1:
            return value_hash([self.settings, self.lineage])
        return self.manifest.fingerprint_with(self.page)

    def _refuse_malformed(self) -> None:
        # An earlier build may have allowed settings that today's refuses.
        if self.same_build and (problem := next(iter(find_problems(self.config)), None)):
            raise BadZipFile(f"{SETTINGS}: {problem[1]}")
        # These become paths.
        if not re.fullmatch(r"(?!\.\.?$)[^/\0]+", self.manifest.suite):
            raise BadZipFile(f"{MANIFEST}: {self.manifest.suite!r} is not the name of a suite")
        for name, record in self.records.items():
            if not all(re.fullmatch("[0-9a-z_]{1,64}", part) for part in (record.version, *record.tables)):
                raise BadZipFile(f"{LINEAGE}: {name} has an invalid version or table")
