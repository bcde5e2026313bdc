"""Which instrument each imported vote belongs to. People vote as one, and each judge model as its own."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from eval_assets.errors import InputError
from eval_assets.importers import placing
from eval_assets.importers.addition import Addition
from eval_assets.importers.options import Options
from eval_assets.importers.tabular.layout import names_a_model
from eval_assets.importers.tabular.roles import words_of
from eval_assets.importers.votes.reading import Row, VoteFile
from eval_assets.readers.limits import quoted
from eval_assets.readers.ratings import UNNAMED_RATER
from eval_assets.readers.text import same_person
from eval_assets.readers.votes import load_votes
from eval_assets.suite import RecordedVotes, Suite
from eval_assets.suite.families import family_of

_DATE = re.compile(r"[\W_]*\d{4}[\d\W_]*$")
_PLACE = ("item_id", "a", "b")
Seen = dict[str, set[tuple[str | None, ...]]]
"""By person, the pairs that they voted on."""


def files_of(suite: Suite, instrument: str) -> list[Path]:
    labels = [path for path in [suite.labels_file(instrument)] if path.exists()]
    return list(dict.fromkeys([*placing.files_so_far(suite, suite.config.recorded(instrument).ratings), *labels]))


class Voters:
    """Takes the files in turn, so that one command with several does as several commands would."""

    def __init__(self, addition: Addition, options: Options) -> None:
        self._options, self._has_roles, suite = options, addition.has_roles, addition.before
        recorded = suite.config.of_kind(RecordedVotes) if suite else {}
        self.kinds = {name: str(instrument.kind) for name, instrument in recorded.items()}
        """Of the suite's instruments of votes, and those that it is to get."""
        self._seen: dict[str, Seen] = defaultdict(lambda: defaultdict(set))
        self._models: dict[str, set[str]] = defaultdict(set)
        """By instrument, the models that its votes name."""
        self._files: dict[str, set[str]] = defaultdict(set)
        """By instrument, the names of its files, which tell at least the family of a model that no vote names."""
        if not suite:
            return
        for name in recorded:
            files = files_of(suite, name)
            votes = load_votes(addition.con, suite, name, files, addition.earlier.known).table
            rows = addition.con.execute(f"SELECT DISTINCT rater, returned_model, {', '.join(_PLACE)} FROM {votes}")
            for rater, model, *place in rows.fetchall():
                self._seen[name][same_person(rater)].add(tuple(place))
                self._models[name].add(model or rater)
            self._models[name] = set(filter(_is_model, self._models[name]))
            self._files[name] = {path.stem for path in files if _is_model(path.stem)}

    def split(self, file: VoteFile) -> dict[str, list[int]]:
        """The positions of the file's rows, by instrument."""
        by_rater: dict[str | None, list[int]] = defaultdict(list)
        for position, row in enumerate(file.rows):
            by_rater[row.get("rater")].append(position)
        kind = self._kind(file, [rater for rater in by_rater if rater])
        found: dict[str, list[int]] = defaultdict(list)
        common = self._options.instrument or (self._of_people(file) if kind == "human" else None)
        for rater, positions in by_rater.items():
            name = common or (self._of_judge(rater, len(by_rater)) if rater else self._of_unnamed_judge(file))
            self.kinds.setdefault(name, kind)
            self._admit(name, file, {file.rows[at].get("returned_model") or rater or "" for at in positions})
            self._seen[name][same_person(rater or UNNAMED_RATER)].update(_place(file.rows[at]) for at in positions)
            found[name] += positions
        return {name: sorted(positions) for name, positions in found.items()}

    def _admit(self, instrument: str, file: VoteFile, voters: Collection[str]) -> None:
        """Two models' votes would be averaged, and so would a model's with people's."""
        if any(voters):
            models, by_file_name = sorted(filter(_is_model, voters)), False
        else:
            models, by_file_name = list(filter(_is_model, [_about_voter(file)])), True
        for model in models:
            if self.kinds[instrument] == "human":
                self._refuse_among_people(instrument, file, model)
            else:
                _refuse_another_judge(instrument, file, model, self._to_match(instrument, model, by_file_name))
                (self._files if by_file_name else self._models)[instrument].add(model)

    def _refuse_among_people(self, instrument: str, file: VoteFile, model: str) -> None:
        """Only where `--instrument` alone made these people's votes."""
        if self._options.instrument and not self._options.kind:
            raise InputError(
                f"In {file.shown}, {quoted(model)} looks like a judge model, and {quoted(instrument)} holds "
                "people's votes. Name another with --instrument. If these are people's, pass --kind human."
            )

    def _to_match(self, instrument: str, model: str, by_file_name: bool) -> list[str]:
        """The instrument's judges, of which `model` must be one if there are any."""
        named = self._models[instrument]
        if named and not by_file_name:
            return sorted(named)
        # Only the family is read from a file's name, since the rest of it may change from week to week.
        return sorted(name for name in named or self._files[instrument] if family_of(name) != family_of(model))

    def _of_kind(self, kind: str) -> list[str]:
        return [name for name, own in self.kinds.items() if own == kind]

    def _holding(self, rater: str) -> list[str]:
        return [name for name in self.kinds if same_person(rater) in self._seen[name]]

    def _kind(self, file: VoteFile, raters: Sequence[str]) -> str:
        if kind := self._options.kind or self.kinds.get(self._options.instrument or ""):
            return kind
        if not raters and file.stem in self.kinds:
            return self.kinds[file.stem]
        names = raters or [_about_voter(file)]
        known = [{self.kinds[holder] for holder in self._holding(name)} for name in names]
        if all(known) and len(kinds := set.union(*known)) == 1:
            return kinds.pop()
        return _guess_kind(file, names)

    def _of_people(self, file: VoteFile) -> str:
        if file.stem in self.kinds or not (people := self._of_kind("human")):
            return file.stem
        cast = {(same_person(rater), _place(row)) for row in file.rows if (rater := row.get("rater"))}
        continued = [name for name in people if any(place in self._seen[name].get(who, ()) for who, place in cast)]
        # A suite with roles gets new votes every week, under new file names.
        if len(fitting := continued or (people if self._has_roles else [])) == 1:
            return fitting[0]
        raise _undecided(file, continued or people)

    def _of_judge(self, rater: str, judges: int) -> str:
        models = self._of_kind("model")
        if rater in self.kinds:
            return rater
        if len(holding := [name for name in self._holding(rater) if name in models]) == 1:
            return holding[0]
        is_awaited = self._has_roles and judges == len(models) == 1 and not self._seen[models[0]]
        return models[0] if is_awaited else rater

    def _of_unnamed_judge(self, file: VoteFile) -> str:
        """Only the file's name says which model it was, and a date in that may be the model's or the export's."""
        stem = _DATE.sub("", file.stem)
        alike = [name for name in self._of_kind("model") if self._has_roles or _DATE.sub("", name) == stem]
        if alike and file.stem not in self.kinds:
            raise _undecided(file, alike)
        return file.stem


def stem_for(file: VoteFile) -> str:
    """Of the suite's copy. A name that tells the model is kept, since the votes may not tell it."""
    return name if _is_model(name := _about_voter(file)) else "votes"


def _about_voter(file: VoteFile) -> str:
    """The file's name. If that holds the names of both its systems, they become A and B, since they did not vote."""
    systems = {system for row in file.rows for side in "ab" if (system := row[side])}
    if len(systems) != 2:
        return file.stem
    name = file.stem
    for letter, system in zip("AB", sorted(systems, key=lambda system: (-len(system), system)), strict=True):
        name, found = re.subn(rf"(?<![^\W_]){re.escape(system)}(?![^\W_])", letter, name, count=1, flags=re.IGNORECASE)
        if not found:
            return file.stem
    return name


def _is_model(name: str) -> bool:
    return "@" not in name and names_a_model(name)


def _place(row: Row) -> tuple[str | None, ...]:
    return tuple(row[name] for name in _PLACE)


def _guess_kind(file: VoteFile, names: Sequence[str]) -> str:
    models = [name for name in names if _is_model(name)]
    if models and (len(models) == len(names) or {"judge", "judges"} & set(words_of(file.stem))):
        return "model"
    if models:
        other = next(name for name in names if name not in models)
        raise InputError(
            f"In {file.shown}, {quoted(models[0])} looks like a judge model, and {quoted(other)} does not. Pass "
            "--kind model or --kind human if all its raters are one kind. Otherwise give each kind a file."
        )
    if all(map(family_of, names)):
        raise InputError(
            f"In {file.shown}, {quoted(names[0])} may be a person or a model. Pass --kind human or --kind model."
        )
    return "human"


def _refuse_another_judge(instrument: str, file: VoteFile, model: str, judges: Sequence[str]) -> None:
    if judges and same_person(model) not in map(same_person, judges):
        raise InputError(
            f"The votes of {quoted(model)} in {file.shown} would count as one judge with those of "
            f"{quoted(judges[0])} in {quoted(instrument)}. Give each model an instrument of its own: leave "
            "out --instrument, or name another."
        )


def _undecided(file: VoteFile, instruments: Collection[str]) -> InputError:
    return InputError(
        f"The votes in {file.shown} may belong with those of {' or '.join(map(quoted, instruments))}, or be another "
        "instrument's. Import it with --instrument NAME: that name to add them, or a new one to keep them apart."
    )
