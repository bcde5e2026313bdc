"""Which columns of a table hold scores, and whose scores of what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from eval_assets.errors import InputError
from eval_assets.importers.system_runs import Scorer, Unscored
from eval_assets.importers.tabular.cell_grid import CellGrid
from eval_assets.importers.tabular.cells import ScoreReader, plain_words
from eval_assets.importers.tabular.roles import NOT_KEPT, REFERENCES, Roles, names_of, role_of, words_of
from eval_assets.importers.values import plain_name
from eval_assets.readers import column_name
from eval_assets.readers.limits import quoted
from eval_assets.suite.families import family_of

_PEOPLE = {"annotator", "rater", "reviewer", "labeller", "labeler", "human", "expert", "coder", "evaluator"}
_JUDGES = {"judge", "grader", "llm"}
_SCORE_WORDS = {*names_of("score"), "label", "fail", "result"}
_NO_SCORES = {*REFERENCES - {"correct"}, "index", "state", "id"}
_PASS_OR_FAIL, _GOOD_OR_BAD = {"pass", "fail"}, {"good", "bad"}
_OTHER_VERDICTS = {*_GOOD_OR_BAD, "passed", "failed", "incorrect", "✓", "✔", "✅", "✗", "✘", "❌"}


@dataclass(frozen=True)
class ScoreColumn:
    header: str
    criterion: str
    rater: str | None = None
    """Where the column is one rater's."""
    instrument: str | None = None
    """Where it is an instrument of its own."""
    scorer: Scorer | None = None
    """What is known of a tool's metric."""
    rationale: str | None = None
    """The header of its reasons."""


def is_judge(header: str) -> bool:
    return bool(_JUDGES & set(words_of(header)))


def names_a_model(name: str) -> bool:
    """By a size such as 7b, or by a family with a version, since Claude and Gemma are also people's names."""
    return bool(re.search(r"[-_:]\d+b\b", name.lower()) or (family_of(name) and re.search(r"[\d/-]", name)))


def _of_rater(header: str) -> ScoreColumn | None:
    """`annotator_2_fluency` is a rater and a criterion."""
    words = words_of(header)
    if (start := next((i for i, word in enumerate(words) if word in _PEOPLE | _JUDGES), None)) is None:
        return None
    end = start + 1
    while end < len(words) and (words[end].isdecimal() or len(words[end]) == 1 or words[end] in _PEOPLE | _JUDGES):
        end += 1
    rest = [word for word in words[:start] + words[end:] if word not in _SCORE_WORDS]
    return ScoreColumn(header, "_".join(rest) or "score", "_".join(words[start:end]))


def _by_rater(headers: Sequence[str]) -> list[ScoreColumn]:
    """Empty unless the headers show several raters who each scored the same criteria."""
    columns = list(filter(None, map(_of_rater, headers)))
    raters, criteria = {c.rater for c in columns}, {c.criterion for c in columns}
    whole = len({(c.rater, c.criterion) for c in columns}) == len(raters) * len(criteria) == len(headers)
    return columns if whole and len(raters) > 1 else []


def _named(grid: CellGrid, reader: ScoreReader) -> list[ScoreColumn]:
    options = reader.options
    raters = list(map(grid.find, options.raters))
    metrics = {header: plain_name(column_name(header)) for header in map(grid.find, options.metrics)}
    return [
        *(ScoreColumn(header, column_name(header)) for header in map(grid.find, options.criteria)),
        *(_by_rater(raters) or [ScoreColumn(header, "score", header.strip()) for header in raters]),
        *(ScoreColumn(h, name, instrument=name) for h, name in metrics.items()),
    ]


def score_columns(grid: CellGrid, roles: Roles, reader: ScoreReader, metrics: list[ScoreColumn]) -> list[ScoreColumn]:
    """Columns of numbers or of yes and no may be tokens, times or flags, so those count only if nothing else can.

    `metrics` are the columns that a known tool wrote.
    """
    options, known = reader.options, {column.header: column for column in metrics}
    if options.score_headers:
        return [_with_known(column, known.get(column.header)) for column in _named(grid, reader)]
    if options.columns.get("score") == NOT_KEPT:
        grid.unscored = Unscored([], "")
        return []
    if "score" in options.columns:  # Its header may differ for each system, so it does not name the criterion.
        return [_with_known(ScoreColumn(roles["score"], "score"), known.get(roles["score"]))]
    rest = [header for header in grid.columns if header not in roles.values()]
    verdicts = _holding(grid, rest, _PASS_OR_FAIL)
    if metrics and (verdicts or "score" in roles):
        grid.notes.append(f"To import its metrics too, pass {_flags('--metric', list(known))} with another --suite.")
    if "score" in roles and ("criterion" in roles or not verdicts):
        return [ScoreColumn(roles["score"], column_name(roles["score"]))]
    if metrics and not verdicts:
        return metrics
    if "score" not in roles:
        rest += [] if verdicts else [path for path in grid.fields if path not in roles.values()]
        rated = [h for h in rest if (c := _of_rater(h)) and c.criterion == "score" and reader.holds_scores(grid[h])]
        if columns := _by_rater(list(dict.fromkeys([*verdicts, *rated]))):
            return columns
        worded = _holding(grid, rest, {*_GOOD_OR_BAD, *options.words})
        verdicts = _holding(grid, rest, _PASS_OR_FAIL) or worded
        # A criterion that was left out would let its fails pass.
        others = [h for h in _holding(grid, rest, {*_OTHER_VERDICTS, *options.words}) if h not in verdicts]
        if verdicts and not any(_may_score(grid, header, reader) for header in others):
            return _as_criteria(grid, roles, verdicts)
        nested = [h for h in rest if role_of(h) == "score" and reader.holds_scores(grid[h])]
        if len(nested) == 1 and not verdicts:
            return [ScoreColumn(nested[0], "score")]
    possible = [h for h in [*rest, roles.get("score")] if h and (h in verdicts or _may_score(grid, h, reader))]
    flag = "--rater" if _by_rater(possible) else "--criterion"
    hint = f"These could be: {_flags(flag, possible)}" if possible else "If they are in words, also pass --word."
    question = f"{grid.shown}: say which columns hold scores, with --criterion, --rater or --metric for each. {hint}"
    if verdicts or "output" not in roles or roles.keys() & {"score", "rater", "criterion"}:
        raise InputError(question)
    grid.unscored = Unscored(possible, f"{question}\nIf it has no scores, pass --column score={NOT_KEPT}.")
    return []


def _may_score(grid: CellGrid, header: str, reader: ScoreReader) -> bool:
    return not _NO_SCORES & set(words_of(header)) and reader.holds_scores(grid[header])


def _with_known(column: ScoreColumn, known: ScoreColumn | None) -> ScoreColumn:
    if known is None:
        return column
    return known if column.instrument else replace(column, scorer=known.scorer, rationale=known.rationale)


def _flags(flag: str, headers: Sequence[str]) -> str:
    return " ".join(f"{flag} {header!r}" for header in headers)


def _holding(grid: CellGrid, headers: Sequence[str], words: set[str]) -> list[str]:
    return [header for header in headers if words & plain_words(grid[header])]


def _as_criteria(grid: CellGrid, roles: Roles, verdicts: Sequence[str]) -> list[ScoreColumn]:
    """An output must pass every criterion, so columns that are really raters or systems would give too low a score."""
    if "output" in roles:
        _refuse_side_by_side(grid, roles["output"], verdicts)
    if columns := _by_rater(verdicts):
        return columns
    numbered = {tuple(w for w in words_of(h) if len(w) > 1 and not w.isdecimal()) for h in verdicts}
    alike = len(numbered) == 1 and set(*numbered) <= _SCORE_WORDS
    graders = sum(bool(_of_rater(header)) or names_a_model(header) for header in verdicts)
    if len(verdicts) > 1 and (alike or graders > 1 or "output" not in roles):
        raise InputError(
            f"{grid.shown}: say what these columns are. If they are raters, pass {_flags('--rater', verdicts)}. "
            "If an output must pass them all, name each with --criterion. If they are systems, import each with "
            "--column score=HEADER and --system NAME."
        )
    if len(verdicts) > 1:
        names = ", ".join(map(quoted, verdicts))
        grid.notes.append(f"An output passes only if it passes each of {names}. If those are raters, use --rater.")
    return [ScoreColumn(header, column_name(header)) for header in verdicts]


def _refuse_side_by_side(grid: CellGrid, output: str, verdicts: Sequence[str]) -> None:
    """Beside `Answer A` and `Score A`, `Score B` is another system's score, and no criterion."""
    marks = set(words_of(output)) - set(names_of("output"))
    if len({frozenset(marks.intersection(words_of(header))) for header in verdicts}) > 1:
        raise InputError(
            f"{grid.shown}: some of {', '.join(map(quoted, verdicts))} may score another output "
            f"than {quoted(output)}. Name its own, with --column score=HEADER or --criterion for each."
        )


def note_unused(grid: CellGrid, further: Sequence[str], reader: ScoreReader, *, numbers: bool) -> None:
    """Name the columns that were passed over, in case they are scores: those of yes and no, or also of `numbers`."""
    possible = [header for header in further if _may_score(grid, header, reader)]
    if names := [quoted(header) for header in possible if numbers or reader.in_words(reader.read(grid[header]))]:
        what, flag = ("columns", "--metric") if numbers else ("columns of yes and no", "--criterion")
        grid.notes.append(
            f"These {what} are not taken for scores: {', '.join(names)}. "
            f"To score them, import into a new suite with {flag} for every column of scores."
        )
