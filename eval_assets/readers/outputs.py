"""The outputs of a suite."""

from collections.abc import Iterator, Mapping

from eval_assets import sql
from eval_assets.conversations import SYSTEM_MESSAGE, derived, may_have_conversations, system_message
from eval_assets.errors import InputError
from eval_assets.readers import limits
from eval_assets.readers.formats import read_tables
from eval_assets.readers.headers import column_name
from eval_assets.readers.table import Table
from eval_assets.readers.text import prose, trimmed
from eval_assets.suite import Suite
from eval_assets.suite.roles import ROLES

COLUMNS = ("system", "item_id", "input", "context", "output")
DEFAULT_SYSTEM = "default"
_CONTENT = "input, context, output, extra"


def load_outputs(con: sql.Connection, suite: Suite) -> str:
    """Gives a table (system, item_id, input, context, output, extra, file, row_no) with a row for each output."""
    mapping = {column_name(ours): theirs for ours, theirs in suite.config.columns.items()}
    keys = [mapping.get(name, name) for name in ("item_id", "output")]
    files = dict.fromkeys(suite.files(suite.config.outputs), keys)
    systems = list(ROLES) if suite.config.roles else suite.config.named_systems or [DEFAULT_SYSTEM]
    return read_tables(con, files, suite.project.show, lambda tables: _load(con, tables, mapping, systems))


def output_text(cell: str) -> str:
    """The text that is frozen and hashed."""
    return f"coalesce({prose(cell)}, '')"


def _load(con: sql.Connection, tables: list[Table], mapping: Mapping[str, str], systems: list[str]) -> str:
    read = sql.table_name()
    con.execute(f"""
        CREATE TEMP TABLE {read} (
            system VARCHAR, item_id VARCHAR, input VARCHAR, context VARCHAR, output VARCHAR,
            extra MAP(VARCHAR, VARCHAR), file VARCHAR, row_no BIGINT)""")
    problems: list[str] = []
    for table in tables:
        try:
            con.execute(f"INSERT INTO {read} {_query(table, mapping, systems)}")
        except InputError as error:
            problems += error.problems
        problems += table.problems
    units = {table.shown: table.unit for table in tables}
    limits.refuse([*problems, *_blank_ids(con, read, units), *_collapse_repeats(con, read, units)])
    _add_system_messages(con, read)
    return read


def _add_system_messages(con: sql.Connection, read: str) -> None:
    """Graders see a conversation without its system message, so that becomes a further column, unless there is one."""
    lacking, columns = f"extra['{SYSTEM_MESSAGE}'] IS NULL", ("input", "context", "output")
    for column in columns if may_have_conversations(con, read, columns) else ():
        if found := derived(con, f"(FROM {read} WHERE {lacking})", column, system_message):
            con.execute(
                f"""UPDATE {read} SET extra = map_concat(extra, MAP {{'{SYSTEM_MESSAGE}': {found}}})
                    WHERE {lacking} AND {found} IS NOT NULL"""
            )


def _further_columns(table: Table, mapping: Mapping[str, str]) -> dict[str, int]:
    """Those that `columns:` names are there under our name, and under their own."""
    renamed = table.find_all([name for name in mapping if name not in COLUMNS], mapping)
    own = table.find_all(COLUMNS, mapping).values()
    further: dict[str, int] = {}
    for column, header in enumerate(table.headers):
        if (name := column_name(header)) and column not in own and further.setdefault(name, column) != column:
            raise InputError(f"{table.shown} has two columns named {name!r}. Rename or remove one.")
    return dict(sorted((further | renamed).items()))


def _query(table: Table, mapping: Mapping[str, str], systems: list[str]) -> str:
    columns = table.find_all(COLUMNS, mapping)
    lacking = [table.lacks(name) for name in ("item_id", "output") if name not in columns]
    if "system" not in columns and len(systems) > 1:
        lacking.append(table.lacks("system", " to tell the suite's systems apart"))
    limits.refuse(lacking)
    table.refuse_errors(columns.values())
    further = _further_columns(table, mapping)
    cells = table.select(columns | {f"further{column}": column for column in further.values()}, numbered=True)
    entries = ", ".join(f"({sql.literal(name)}, {prose(f'further{column}')})" for name, column in further.items())
    extra = f"map_from_entries(list_filter([{entries}], lambda entry: entry[2] IS NOT NULL))" if further else "MAP {}"
    row_no = f"record + {table.rows_above}"
    if table.skipped:
        gaps = f"SELECT unnest({table.skipped}) AS after"
        totals = f"SELECT after, sum(count(*)) OVER (ORDER BY after) AS blanks FROM ({gaps}) GROUP BY after"
        cells = f"FROM ({cells}) ASOF LEFT JOIN ({totals}) ON record >= after"
        row_no += " + coalesce(blanks, 0)"
    return f"""
        SELECT {trimmed("system") if "system" in columns else sql.literal(systems[0])}, {trimmed("item_id")},
            {", ".join(prose(name) if name in columns else "NULL" for name in ("input", "context"))},
            {output_text("output")}, {extra}, {sql.literal(table.shown)}, {row_no}
        FROM ({cells})"""


def _blank_ids(con: sql.Connection, read: str, units: Mapping[str, str]) -> Iterator[str]:
    query = f"""
        SELECT file, row_no, if(item_id IS NULL, 'item_id', 'system') FROM {read}
        WHERE item_id IS NULL OR system IS NULL ORDER BY ALL LIMIT {limits.PROBLEMS + 1}"""
    for file, row_no, name in con.execute(query).fetchall():
        yield f"{file}, {units[file]} {row_no}: {name} is blank. Fill it in, or remove the row."


def _collapse_repeats(con: sql.Connection, read: str, units: Mapping[str, str]) -> Iterator[str]:
    repeated = f"SELECT system, item_id FROM {read} GROUP BY ALL HAVING count(*) > 1"
    if not con.execute(f"{repeated} LIMIT 1").fetchall():
        return
    ranked = f"""
        SELECT rowid AS id, system, item_id, file, row_no, first(rowid) OVER output AS first_id,
            first(file) OVER output AS first_file, first(row_no) OVER output AS first_row,
            ({_CONTENT}) IS DISTINCT FROM first(({_CONTENT})) OVER output AS differs
        FROM {read} SEMI JOIN ({repeated}) USING (system, item_id)
        WINDOW output AS (PARTITION BY system, item_id ORDER BY file, row_no)"""
    for row in sql.rows(con, f"FROM ({ranked}) WHERE differs ORDER BY file, row_no LIMIT {limits.PROBLEMS + 1}"):
        yield (
            f"{row['file']}, {units[row['file']]} {row['row_no']}: item {limits.quoted(row['item_id'])} of system "
            f"{limits.quoted(row['system'])} differs from {row['first_file']}, {units[row['first_file']]} "
            f"{row['first_row']}. A system that answers one input several times needs an id for each answer; "
            "they are grouped by input."
        )
    con.execute(f"DELETE FROM {read} WHERE rowid IN (SELECT id FROM ({ranked}) WHERE id <> first_id)")
