"""`project.add`: one system's table of outputs, and the scores that come in it or beside it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from eval_assets import sql
from eval_assets.api.frames import queried
from eval_assets.errors import InputError
from eval_assets.importers import reading_back
from eval_assets.importers.addition import Addition
from eval_assets.importers.values import Json
from eval_assets.readers import column_name, load_ratings
from eval_assets.readers.headers import squashed
from eval_assets.readers.outputs import COLUMNS
from eval_assets.readers.ratings import UNNAMED_RATER
from eval_assets.suite import Recorded, Suite, slug
from eval_assets.suite.families import family_of
from eval_assets.suite.names import suggestion

_OF_A_RATING = ("rater", "criterion", "score", "cause", "rationale", "prompt_version", "returned_model")
_BESIDE_A_SCORE = {*_OF_A_RATING} - {"score"}


def add_table(addition: Addition, outputs: Any, scores: Any, system: str, *, replace: bool) -> None:
    suite, shown = addition.suite, f"The table of {system}"
    if system in addition.earlier.systems and not replace:
        raise InputError(f"{system} has outputs already. Use another name, or pass replace=True.")
    addition.begin([system], replacing=replace, freezes=True)
    tables = _tables_of_scores(suite, outputs, scores, shown)
    headers = _headers(outputs, shown)
    # Scores that stayed among the outputs would pass for something that a judge should be shown.
    own = {h for name, table in tables.items() if table is outputs for h in _rating_headers(suite, name, headers)}
    needed = set(map(squashed, [*COLUMNS, *suite.config.used_columns(), *suite.config.columns.values()]))
    shares_files = {name for name in tables if _reads_outputs_files(suite, name)}
    dropped = () if shares_files else {header for header in own if squashed(header) not in needed}
    content = _json_lines(outputs, shown, system, _header("system", suite.config.columns), dropped)
    addition.add_outputs([(slug(system), content)])
    for name, table in tables.items():
        if not (name in shares_files and table is outputs and system not in addition.replaced):
            records = _ratings(addition, name, table, system, shown if table is outputs else f"The scores of {system}")
            addition.add_ratings(name, slug(system), system, records)
    reading_back.check_ratings(addition.con, addition.suite, addition.now, [])
    addition.families = {system: family} if (family := family_of(system)) else {}
    addition.commit()


def _reads_outputs_files(suite: Suite, name: str) -> bool:
    return not set(suite.config.outputs).isdisjoint(suite.config.recorded(name).ratings or ())


def _headers(table: Any, shown: str) -> list[str]:
    with queried(table, shown) as rows:
        return rows.columns


def _header(name: str, mapping: Mapping[str, str]) -> str:
    return next((theirs for ours, theirs in mapping.items() if squashed(ours) == squashed(name)), name)


def _score_headers(suite: Suite, name: str, headers: Sequence[str]) -> dict[str, str]:
    """The columns that would hold an instrument's scores, by criterion, or under `score` in a long table."""
    mapping, criteria = suite.config.recorded(name).columns, list(suite.config.grading(name).criteria)
    present = {squashed(header): header for header in headers}
    # With `columns: {rater: judge}`, the column that has the instrument's name holds no scores.
    taken = {squashed(theirs) for ours, theirs in mapping.items() if column_name(ours) in _BESIDE_A_SCORE}
    if len(criteria) == 1 and squashed(name) in present.keys() - taken:
        return {criteria[0]: present[squashed(name)]}
    spellings = {ours: (squashed(_header(ours, mapping)), squashed(ours)) for ours in (*criteria, "score")}
    found = {ours: present[spelt] for ours, both in spellings.items() for spelt in reversed(both) if spelt in present}
    is_long = len(criteria) == 1 or squashed(_header("criterion", mapping)) in present
    return {ours: header for ours, header in found.items() if is_long or ours in criteria}


def _rating_headers(suite: Suite, name: str, headers: Sequence[str]) -> set[str]:
    settings = suite.config.recorded(name)
    beside = {squashed(_header(ours, settings.columns)) for ours in _OF_A_RATING}
    return {*_score_headers(suite, name, headers).values(), *(h for h in headers if squashed(h) in beside)}


def _tables_of_scores(suite: Suite, outputs: Any, scores: Any, shown: str) -> dict[str, Any]:
    """By instrument. A table that comes with no name is of the instruments whose scores it has columns for."""
    recorded = suite.config.of_kind(Recorded)
    if isinstance(scores, Mapping):
        if unknown := [name for name in scores if name not in recorded]:
            hint = suggestion(str(unknown[0]), recorded)
            raise InputError(f"`scores` names {unknown[0]!r}, which is no recorded instrument. {hint}")
        for name in (name for name in recorded if name not in scores and _reads_outputs_files(suite, name)):
            if held := _score_headers(suite, name, _headers(outputs, shown)):
                raise InputError(
                    f"{name} reads its ratings from the outputs' files, so the column {next(iter(held.values()))!r} "
                    f"would count although `scores` leaves it out. Give the same table as scores={{{name!r}: table}}."
                )
        return dict(scores)
    table, shown = (outputs, shown) if scores is None else (scores, "`scores`")
    headers, takers = _headers(table, shown), defaultdict[str, list[str]](list)
    for name in recorded:
        for header in _score_headers(suite, name, headers).values():
            takers[header].append(name)
    chosen: dict[str, Any] = {}
    for header, names in takers.items():
        # People who label sheets get scores from a table only if it names them, or if nobody else could.
        names = (
            [n for n in names if squashed(n) == squashed(header)] or [n for n in names if recorded[n].ratings] or names
        )
        if len(names) > 1 and not all(_is_filtered(recorded[name], headers) for name in names):
            raise InputError(
                f"{shown} has the column {header!r}, which could hold the scores of {' or '.join(names)}. Say whose, "
                f"as in scores={{{names[0]!r}: table}}, or pass scores={{}} to add none."
            )
        chosen |= dict.fromkeys(names, table)
    if scores is not None and not chosen:
        raise InputError(
            f"`scores` has no column of a recorded instrument's scores; it has {', '.join(headers)}. Name each "
            "column for its criterion, or have the columns `criterion` and `score`."
        )
    return chosen


def _is_filtered(instrument: Recorded, headers: Collection[str]) -> bool:
    filters = {squashed(_header(name, instrument.columns)) for name in instrument.where}
    return bool(filters) and filters <= set(map(squashed, headers))


def _json_lines(table: Any, shown: str, system: str, header: str, dropped: Collection[str] = ()) -> str:
    """The table with the system's name under `header`."""
    with queried(table, shown) as rows, TemporaryDirectory() as scratch:
        own = [name for name in rows.columns if column_name(name) == column_name(header)]
        if own and len(rows.select(sql.identifier(own[0])).distinct().fetchall()) > 1:
            raise InputError(f"{shown} has several systems in its column {own[0]!r}. Add each apart.")
        if not rows.limit(1).count("*").fetchall()[0][0]:
            raise InputError(f"{shown} has no rows.")
        others = ", ".join(sql.identifier(name) for name in rows.columns if name not in (*own, *dropped))
        named, path = (
            f"SELECT {sql.literal(system)} AS {sql.identifier(header)}, {others} FROM added",
            Path(scratch, "t"),
        )
        rows.query("added", f"COPY ({named}) TO {sql.literal(str(path))} (FORMAT json)")
        return path.read_text(encoding="utf-8")


def _ratings(addition: Addition, name: str, table: Any, system: str, shown: str) -> list[Json]:
    """The table is read as a file of the instrument's would be, with as much of `columns:` and `where:` as it has."""
    suite, headers = addition.suite, _headers(table, shown)
    settings, present = suite.config.recorded(name), set(map(squashed, headers))
    renamed = [*suite.config.columns.items(), *settings.columns.items()]
    usable = {"item_id", *map(column_name, settings.columns)} - {"system"}
    columns = {ours: theirs for ours, theirs in renamed if column_name(ours) in usable and squashed(theirs) in present}
    columns |= {ours: h for ours, h in _score_headers(suite, name, headers).items() if squashed(ours) != squashed(h)}
    reading = settings.model_copy(
        update={"columns": columns, "where": settings.where if _is_filtered(settings, headers) else {}}
    )
    as_given = suite.under(suite.config.model_copy(update={"instruments": suite.config.instruments | {name: reading}}))
    with TemporaryDirectory() as scratch:
        (path := Path(scratch, "scores.jsonl")).write_text(_json_lines(table, shown, system, "system"), "utf-8")
        # These scores are of the texts that came with them, whatever was there before.
        known = f"(SELECT * REPLACE (false AS changed) FROM {addition.now.known})"
        try:
            read = load_ratings(addition.con, as_given, name, [path], known).table
        except InputError as error:
            where = suite.project.show(path)
            raise InputError(
                *(p.replace(f"{where}, line", f"{shown}, row").replace(where, shown) for p in error.problems)
            ) from None
    rows = sql.rows(addition.con, f"SELECT item_id, system, {', '.join(_OF_A_RATING)} FROM {read} ORDER BY ALL")
    if any(row["rater"] == UNNAMED_RATER for row in rows):
        rater = _usual_rater(addition, name)
        rows = [row | {"rater": rater} if row["rater"] == UNNAMED_RATER else row for row in rows]
    return [{key: cell for key, cell in row.items() if cell is not None or key == "score"} for row in rows]


def _usual_rater(addition: Addition, name: str) -> str:
    """Scores that name no rater are by the instrument's own, if it has had only one."""
    suite = addition.suite
    settings = suite.config.recorded(name)
    if stated := settings.where.get("rater"):
        return stated[0]
    ratings = reading_back.read_ratings(addition.con, suite, name, addition.now)
    raters = addition.con.execute(f"SELECT DISTINCT rater FROM {ratings}").fetchall()
    return str(raters[0][0]) if len(raters) == 1 else UNNAMED_RATER
