"""`import votes`: tables of votes between two outputs, made into a suite or added to one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from eval_assets.analyses.comparison import COMPARISONS
from eval_assets.display.units import count
from eval_assets.errors import InputError
from eval_assets.importers import placing
from eval_assets.importers.addition import Addition, adding_to
from eval_assets.importers.data_files import output_lines
from eval_assets.importers.options import Options
from eval_assets.importers.values import plain_name
from eval_assets.importers.votes.held import HeldVotes
from eval_assets.importers.votes.outputs import Gathering
from eval_assets.importers.votes.reading import VoteFile, read_files
from eval_assets.importers.votes.voters import Voters, stem_for
from eval_assets.readers.votes import COLUMNS, Stated, checked_votes
from eval_assets.release import Config
from eval_assets.suite import Project, RecordedVotes, Suite, slug
from eval_assets.suite.voting import PREFERENCE

# Systems may well be called a, b or tie.
_WRITTEN = {"a": "first", "b": "second", "tie": "draw", None: None}
_Part = tuple[VoteFile, Sequence[Stated], Sequence[int]]
"""A file, its votes, and the positions of those that are one instrument's."""


@dataclass(frozen=True)
class ImportedVotes:
    suite: Suite
    changed: bool
    lines: list[str]


def import_votes(root: Path, name: str, paths: Sequence[Path], options: Options) -> ImportedVotes:
    """Write the votes, and any outputs that come with them, into the suite `name`: all of them, or none."""
    with adding_to(Project(root.resolve(), Config), name) as addition:
        read, notes = read_files(addition.con, paths, options.columns), list[str]()
        _sign(read.votes, options.raters)
        (outputs := Gathering(addition.con, addition.earlier)).gather(read, notes)
        voters = Voters(addition, options)
        shares = [(file, voters.split(file)) for file in read.votes if file.rows]
        kinds = {instrument: voters.kinds[instrument] for _, split in shares for instrument in split}
        addition.begin(list(outputs.new), replacing=False)
        _declare(addition, kinds, notes)
        mapping = addition.suite.config.columns
        addition.add_outputs(
            [(slug(system), output_lines(system, new, mapping)) for system, new in outputs.new.items()]
        )
        parts: dict[str, list[_Part]] = defaultdict(list)
        for file, split in shares:
            votes = checked_votes(addition.con, file.rows, file.places, addition.now.known)
            if stale := sum(vote.earlier_texts is not None for vote in votes if vote.a_hash and vote.b_hash):
                notes.append(
                    f"{file.shown} has {count(stale, 'vote')} on outputs that have changed. Such a vote counts as "
                    "missing unless it has a_hash and b_hash, the present output_hash of each in frozen.lock."
                )
            for instrument, positions in split.items():
                parts[instrument].append((file, votes, positions))
        added = sum(map(len, outputs.new.values()))
        lines = [f"Added {count(added, 'output')} of {count(len(outputs.new), 'system')}"] if added else []
        lines += [_add_votes(addition, instrument, kind, parts[instrument]) for instrument, kind in kinds.items()]
        if not addition.before:
            lines += _compare(addition, list(outputs.new), list(kinds))
        addition.commit()
    return ImportedVotes(addition.editor.suite(), addition.changed, [*lines, *(f"Note: {note}" for note in notes)])


def _sign(files: Sequence[VoteFile], raters: Sequence[str]) -> None:
    if not raters:
        return
    if len(raters) > 1 or len(files) > 1 or any(row.get("rater") for row in files[0].rows):
        raise InputError(
            "--rater gives one name to the votes of one file that names no rater. For a column of names, pass "
            "--column rater=HEADER."
        )
    for row in files[0].rows:
        row["rater"] = raters[0].strip() or None


def _declare(addition: Addition, kinds: Mapping[str, str], notes: list[str]) -> None:
    editor, before = addition.editor, addition.before.config if addition.before else None
    if not before:
        editor.set(["outputs"], placing.OUTPUTS)
    for name, kind in kinds.items():
        if not before or name not in before.instruments:
            settings = {"kind": kind, "question": PREFERENCE, "ratings": placing.ratings_pattern(name)}
            editor.set(["instruments", name], settings)
            if before and COMPARISONS.declared(before):
                notes.append(f"{name} is a new instrument, so no comparison in suite.yaml uses its votes yet.")
        elif not isinstance(before.instruments[name], RecordedVotes):
            raise InputError(f"The suite's {name!r} does not hold recorded votes. Name another with --instrument.")


def _add_votes(addition: Addition, instrument: str, kind: str, parts: Sequence[_Part]) -> str:
    """An export may repeat the votes of the last one, so those that the instrument has are left out."""
    held, added, repeated, removed = HeldVotes(addition, instrument), list[Stated](), 0, 0
    for file, votes, positions in parts:
        own = [at for at in positions if votes[at].a_hash and votes[at].b_hash]
        new = [own[at] for at in held.take(file.shown, [votes[at] for at in own], [file.places[at] for at in own])]
        if new:
            rows = [
                {name: cell for name in COLUMNS if (cell := file.rows[at].get(name))}
                | {"rater": votes[at].rater, "winner": _WRITTEN[votes[at].winner]}
                for at in new
            ]
            addition.add_rows(instrument, stem_for(file), rows)
        added += (votes[at] for at in new)
        repeated, removed = repeated + len(own) - len(new), removed + len(positions) - len(own)
    gaps = f", of which {missing:,} are missing" if (missing := sum(not vote.winner for vote in added)) else ""
    again = f"; it had the other {repeated:,} already" if repeated else ""
    gone = f"; {removed:,} on removed outputs are left out" if removed else ""
    who = "people" if kind == "human" else "a judge model"
    return f"Instrument {instrument}: {count(len(added), 'vote')} by {who}{gaps}{again}{gone}"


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
