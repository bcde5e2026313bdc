"""Adding outputs and ratings to a suite, or replacing a system's: all of it, or nothing.

`import` and `project.add` both come through here. Each gives the outputs first, since a rating carries the hash that
its output is frozen with.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from eval_assets import sql
from eval_assets.changes import changing
from eval_assets.dataset.candidates import name_candidate, note_families
from eval_assets.dataset.frozen import FROZEN
from eval_assets.errors import InputError
from eval_assets.importers import placing, reading_back, replacement, row_files
from eval_assets.importers.held import encodable
from eval_assets.importers.values import Json
from eval_assets.readers import column_name
from eval_assets.readers.text import trimmed
from eval_assets.store import Store
from eval_assets.suite import Project, Recorded, Suite, pending
from eval_assets.suite.editing import SuiteEditor
from eval_assets.suite.roles import ROLES


@contextmanager
def adding_to(project: Project, name: str) -> Iterator["Addition"]:
    """The suite need not exist yet. Unless the block calls `commit`, it is left as it was."""
    if not name or Path(name).name != name or name.startswith("."):
        raise InputError(f"{name!r} cannot name a suite: it becomes a folder in frozen/. Use a plain name.")
    folder = project.suite_dir(name)
    with changing(project, name), Store(project).lock(name, FROZEN), sql.connect() as con:
        try:
            pending.settle(folder)
            before = project.suite(name) if name in project.suite_names() else None
            with pending.adding(folder):
                yield (addition := Addition(con, SuiteEditor(project, name), before))
            addition.freeze()
        except OSError as error:
            raise InputError(f"{error.filename or project.root} cannot be written: {error.strerror}.") from None


class Addition:
    def __init__(self, con: sql.Connection, editor: SuiteEditor, before: Suite | None) -> None:
        self.con, self.editor, self.before = con, editor, before
        self.folder = editor.path.parent
        self.earlier = self.now = reading_back.read_outputs(con, before)
        """The suite's outputs before the addition, and with it."""
        self.replaced: set[str] = set()
        self.families: dict[str, str | None] = {}
        """By system. A suite with roles keeps them in its record of candidates, since suite.yaml must not change."""
        self.changed = False
        self._systems: Sequence[str] = ()
        self._vacated: set[Path] = set()
        self._freezes = False
        self._parsed: dict[str, Suite] = {}

    @property
    def suite(self) -> Suite:
        """The suite as it is becoming."""
        if (text := self.editor.text) not in self._parsed:
            self._parsed = {text: replace(self.editor.suite(), with_pending=True)}
        return self._parsed[text]

    @property
    def has_roles(self) -> bool:
        return bool(self.before and self.before.config.roles)

    @property
    def kept(self) -> set[str]:
        """The systems that the suite had, and that are not replaced."""
        return set(self.earlier.systems) - self.replaced

    def begin(self, systems: Sequence[str], *, replacing: bool, freezes: bool = False) -> None:
        """Name the systems that are coming. Without `freezes`, they are frozen only where something rests on that."""
        if roles := [system for system in systems if system in ROLES]:
            raise InputError(f"{roles[0]} stands for a system in suite.yaml. Give this one a name of its own.")
        self._systems, self._freezes = systems, freezes or replacing or self.has_roles
        if self.before and replacing:
            self.replaced = replacement.replaceable(self.before, systems, self.earlier.systems)
            self._vacated = replacement.own_files(self.con, self.before, self.earlier.table, self.replaced)
        # What came by file arrived first, and a rating that names no text is of the one that is there now.
        if self._freezes and self.earlier.unfrozen:
            self.earlier.unfrozen.freeze(accepting=self.replaced)

    def add_outputs(self, contents: Sequence[tuple[str, str]]) -> list[Path]:
        """Each comes as the stem of a file's name and its JSON Lines. Gives their paths."""
        patterns = self.suite.config.outputs
        pattern = placing.open_glob(patterns, placing.OUTPUTS) or placing.OUTPUTS
        files: dict[Path, str] = {}
        for stem, content in contents:
            files[placing.free_path(self.folder, pattern, stem, files, self._vacated)] = content
        if not placing.open_glob(patterns, placing.OUTPUTS):
            self._list(["outputs"], patterns, pattern, files)
        for path in self._vacated:
            if path.relative_to(self.folder).as_posix() in patterns and path not in files:
                raise replacement.not_its_own(self.suite, path)
            if (old := path.read_bytes()) != files.get(path, "").encode():
                self._rewrite(path, files.get(path), kept=old)
        self._add({path: content for path, content in files.items() if path not in self._vacated})
        if files:
            self.read_again()
        return list(files)

    def read_again(self) -> None:
        self.now = reading_back.read_outputs(self.con, self.suite)
        replacement.refuse_losses(self.con, self.suite, self.earlier.table, self.now.table, self.replaced)

    def add_ratings(self, instrument: str, stem: str, system: str, records: Sequence[Json]) -> None:
        """`records` are rows of a long table of ratings, of one system's outputs as they are now."""
        suite = self.suite
        settings = suite.config.recorded(instrument)
        hashes = self._output_hashes(system, {record["item_id"] for record in records})
        records = [record | {"output_hash": hashes[record["item_id"]]} for record in records]
        files = placing.files_so_far(suite, settings.ratings)
        if system in self.replaced:
            records = self._supersede(instrument, system, records, files)
        # An instrument with only a reported mean needs a file too.
        if records or not files:
            self.add_rows(instrument, stem, records)

    def add_rows(self, instrument: str, stem: str, records: Sequence[Json]) -> None:
        """Give a recorded instrument a new file of these rows."""
        suite, settings = self.suite, self.suite.config.recorded(instrument)
        usual = placing.ratings_pattern(instrument)
        own = [pattern for pattern in settings.ratings or () if not _is_shared(suite, instrument, pattern)]
        pattern = placing.open_glob(own, usual, row_files.ENDINGS)
        vacated = [path for path, content in pending.changes(self.folder).items() if not content]
        path = placing.free_path(self.folder, pattern or usual, stem, (), vacated)
        if not pattern:
            self._list(["instruments", instrument, "ratings"], settings.ratings or [], usual, [path])
        self._add({path: row_files.content_for(path, [_as_read_by(settings, record) for record in records])})

    def commit(self) -> None:
        pending.commit(self.folder, settings := self.editor.content())
        self.changed |= bool(settings)

    def freeze(self) -> None:
        if not (self._freezes and self.now.unfrozen):
            return
        if self.has_roles:
            note_families(suite := self.suite, self.families)
            if len(revised := self._revised()) == 1 and self.now.systems == self.earlier.systems:
                name_candidate(suite, *revised)
        # This comes last, since runs stop at changed outputs until it is done.
        self.now.unfrozen.freeze(accepting=self.replaced)

    def _revised(self) -> Collection[str]:
        """The replaced systems. Among several, those that came again as they were do not count."""
        if len(self.replaced) < 2:
            return self.replaced
        differing = f"{self.now.table} ANTI JOIN {self.earlier.table} USING (system, item_id, output_hash)"
        return [system for (system,) in self.con.execute(f"SELECT DISTINCT system FROM {differing}").fetchall()]

    def _supersede(self, instrument: str, system: str, records: Sequence[Json], files: Sequence[Path]) -> list[Json]:
        """Move aside the ratings that `records` give anew. Gives the records that say something new."""
        suite = self.suite
        as_first = f"SELECT item_id, output_hash FROM {self.now.table} WHERE system = ? AND NOT changed"
        first_hashes = dict(self.con.execute(as_first, [system]).fetchall())
        superseding = replacement.Superseding(instrument, suite.config.recorded(instrument), records, first_hashes)
        outputs = placing.files_so_far(suite, suite.config.outputs)
        stands_for = {content: path for path, content in pending.changes(self.folder).items()}
        for read in (path for path in files if path not in outputs and path.resolve().is_relative_to(self.folder)):
            staying, gone = superseding.split(row_files.plain_rows(read))
            if gone:
                path = stands_for.get(read, read)
                is_needed = staying or path.relative_to(self.folder).as_posix() in superseding.settings.paths()
                rest = row_files.content_for(path, staying, like=gone) if is_needed else None
                self._rewrite(path, rest, kept=row_files.content_for(path, gone).encode())
        return superseding.news

    def _output_hashes(self, system: str, items: Collection[str]) -> dict[str, str]:
        given, spelt = list(items), [encodable(item) for item in items]
        found = self.con.execute(
            f"""SELECT place, output_hash FROM unnest($1::VARCHAR[]) WITH ORDINALITY given(item, place)
                JOIN {self.now.table} ON item_id = {trimmed("item")}
                WHERE system = {trimmed(f"({sql.literal(encodable(system))})")}""",
            [spelt],
        )
        return {given[place - 1]: output_hash for place, output_hash in found.fetchall()}

    def _list(self, keys: Sequence[str], listed: Sequence[str], pattern: str, paths: Iterable[Path]) -> None:
        """Name files in suite.yaml: by their glob, unless it would also bring in some that were left out."""
        present = set(self.folder.glob(pattern))
        has_others = self.before and present - set(placing.files_so_far(self.before, listed))
        names = [name for path in paths if (name := path.relative_to(self.folder).as_posix()) not in listed]
        for entry in names if has_others else [pattern] * bool(names):
            self.editor.append(keys, entry)

    def _add(self, files: Mapping[Path, str]) -> None:
        pending.write(self.folder, {path: content.encode() for path, content in files.items()})
        self.changed |= bool(files)

    def _rewrite(self, path: Path, content: str | None, *, kept: bytes) -> None:
        """Give a file new content, or remove it. What it loses is `kept` in replaced/."""
        copy = replacement.kept_at(self.folder, path, kept)
        pending.write(self.folder, {copy: kept, path: None if content is None else content.encode()})
        self.changed = True


def _is_shared(suite: Suite, instrument: str, pattern: str) -> bool:
    """Whether a new file of ratings under this glob would also be read as outputs, or as another instrument's."""
    recorded = suite.config.of_kind(Recorded)
    apart = recorded.pop(instrument).where
    return pattern in suite.config.outputs or any(
        pattern in (other.ratings or ()) and not (apart and other.where) for other in recorded.values()
    )


def _as_read_by(instrument: Recorded, record: Json) -> Json:
    """Each file of an instrument must follow its `columns:`, and only rows that match its `where:` count."""
    headers = {column_name(ours): theirs for ours, theirs in instrument.columns.items()}
    matching = {column_name(name): values[0] for name, values in instrument.where.items()}
    return dict.fromkeys(headers.values()) | {
        headers.get(name, name): cell for name, cell in (matching | record).items()
    }
