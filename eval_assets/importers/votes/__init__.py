"""`import votes`: tables of votes between two outputs, made into a suite or added to one."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from eval_assets.display.units import count
from eval_assets.errors import InputError
from eval_assets.importers import placing
from eval_assets.importers.addition import Addition, adding_to
from eval_assets.importers.data_files import output_lines
from eval_assets.importers.options import Options
from eval_assets.importers.values import plain_name
from eval_assets.importers.votes.outputs import Gathering
from eval_assets.importers.votes.reading import Row, VoteFile, read_files
from eval_assets.readers.ratings import UNNAMED_RATER
from eval_assets.readers.text import same_person
from eval_assets.readers.votes import COLUMNS, checked_winners, load_votes
from eval_assets.release import Config
from eval_assets.suite import Project, RecordedVotes, Suite, slug
from eval_assets.suite.families import family_of
from eval_assets.suite.voting import PREFERENCE

# Systems may well be called a, b or tie.
_WRITTEN = {"a": "first", "b": "second", "tie": "draw", None: None}
_VOTER = ("item_id", "a", "b")


@dataclass(frozen=True)
class ImportedVotes:
    suite: Suite
    changed: bool
    lines: list[str]


@dataclass(frozen=True)
class _Voter:
    name: str
    kind: str


def import_votes(root: Path, name: str, paths: Sequence[Path], options: Options) -> ImportedVotes:
    """Write the votes, and any outputs that come with them, into the suite `name`: all of them, or none."""
    with adding_to(Project(root.resolve(), Config), name) as addition:
        read, notes = read_files(addition.con, paths, options.columns), list[str]()
        (outputs := Gathering(addition.con, addition.earlier.table)).gather(read, notes)
        voters: dict[_Voter, list[Row]] = defaultdict(list)
        for voter, row in (entry for file in read.votes for entry in _voters(addition, file, options)):
            voters[voter].append(row)
        addition.begin(list(outputs.new), replacing=False)
        _declare(addition, list(voters))
        mapping = addition.suite.config.columns
        addition.add_outputs(
            [(slug(system), output_lines(system, new, mapping)) for system, new in outputs.new.items()]
        )
        for file in read.votes:
            winners = checked_winners(addition.con, file.rows, file.places, addition.now.known)
            for row, winner in zip(file.rows, winners, strict=True):
                row["winner"] = winner
        added = sum(map(len, outputs.new.values()))
        lines = [f"Added {count(added, 'output')} of {count(len(outputs.new), 'system')}"] if added else []
        lines += [_add_votes(addition, voter, rows) for voter, rows in voters.items()]
        if not addition.before:
            lines += _compare(addition, list(outputs.new), [voter.name for voter in voters])
        addition.commit()
    return ImportedVotes(addition.editor.suite(), addition.changed, [*lines, *(f"Note: {note}" for note in notes)])


def _voters(addition: Addition, file: VoteFile, options: Options) -> Iterator[tuple[_Voter, Row]]:
    """People vote as one instrument, and each judge model as its own."""
    raters = {rater for row in file.rows if (rater := row.get("rater"))}
    kind = options.kind or ("model" if any(map(family_of, raters or [file.stem])) else "human")
    config, name = addition.before and addition.before.config, options.instrument
    recorded = config.of_kind(RecordedVotes) if config else {}
    # A suite with roles gets new votes every week, under new file names.
    if not name and addition.has_roles and len(alike := [n for n, i in recorded.items() if i.kind == kind]) == 1:
        name = alike[0] if kind == "human" or len(raters) < 2 else None
    for row in file.rows:
        own = name or (kind == "model" and row.get("rater")) or file.stem
        yield _Voter(own, str(recorded[own].kind) if own in recorded else kind), row


def _declare(addition: Addition, voters: Sequence[_Voter]) -> None:
    editor, declared = addition.editor, addition.before.config.instruments if addition.before else {}
    if not addition.before:
        editor.set(["outputs"], placing.OUTPUTS)
    for voter in voters:
        if voter.name not in declared:
            settings = {"kind": voter.kind, "question": PREFERENCE, "ratings": placing.ratings_pattern(voter.name)}
            editor.set(["instruments", voter.name], settings)
        elif not isinstance(declared[voter.name], RecordedVotes):
            raise InputError(
                f"The suite's {voter.name!r} does not hold recorded votes. Name another with --instrument."
            )


def _add_votes(addition: Addition, voter: _Voter, rows: Sequence[Row]) -> str:
    """An export may repeat the votes of the last one, so those that the instrument has are left out."""
    suite, con = addition.suite, addition.con
    files = placing.files_so_far(suite, suite.config.recorded(voter.name).ratings)
    held = load_votes(con, suite, voter.name, files, addition.now.known).table
    rows_held = con.execute(f"SELECT rater, winner, {', '.join(_VOTER)} FROM {held}").fetchall()
    had, new = Counter((same_person(rater), *rest) for rater, *rest in rows_held), []
    for row in rows:
        rater = row.get("rater") or UNNAMED_RATER
        if had[key := (same_person(rater), row["winner"], *(row[name] for name in _VOTER))]:
            had[key] -= 1
        else:
            kept = {name: row[name] for name in COLUMNS if row.get(name)}
            new.append(kept | {"rater": rater, "winner": _WRITTEN[row["winner"]]})
    if new:
        addition.add_rows(voter.name, "votes", new)
    gaps = f", of which {missing:,} are missing" if (missing := sum(not row["winner"] for row in new)) else ""
    again = f"; it had the other {len(rows) - len(new):,} already" if len(new) < len(rows) else ""
    who = "people" if voter.kind == "human" else "a judge model"
    return f"Instrument {voter.name}: {count(len(new), 'vote')} by {who}{gaps}{again}"


def _compare(addition: Addition, systems: Sequence[str], instruments: Sequence[str]) -> Iterator[str]:
    """Among more than two systems, the ranking is the answer until suite.yaml names a pair."""
    if len(systems) != 2:
        return
    (a, b), names = systems, list[str]()
    for instrument in instruments:
        names.append(placing.free_name(plain_name(f"{a} vs {b}" + f" {instrument}" * (len(instruments) > 1)), names))
        addition.editor.set(["comparisons", names[-1]], {"a": a, "b": b, "instrument": instrument})
        yield f"Comparison {names[-1]}: {a} minus {b}"
    yield "Note: A gate on `a` minus `b` vouches for `a`. Where `b` is the new system, swap them in suite.yaml."
