"""The frozen set: the outputs with their items' identity, held to frozen.lock."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from eval_assets import sql
from eval_assets.conversations import as_item, derived
from eval_assets.dataset.candidates import note_arrivals, require_candidate
from eval_assets.dataset.lock import OutputLock, first_hash_column
from eval_assets.engine import CheckSpec, Facts, Inputs, Node, Product, Stage
from eval_assets.errors import InputError
from eval_assets.readers import column_name, load_outputs
from eval_assets.readers.text import trimmed
from eval_assets.store.tables import TableSpec, texts
from eval_assets.suite import Recorded, Suite, SuiteConfig
from eval_assets.suite.model import System

FROZEN = "frozen"
ROWS_NAMED = 20
_OWN_COLUMNS = ("system", "item_id", "input", "context", "output")
MATCHES_LOCK = CheckSpec("matches_lock", "No frozen output was changed or removed.", "block")
OUTPUTS = TableSpec(
    "outputs",
    texts("system", "item_id", "item_hash", "input", "context", "output", "output_hash", "cluster")
    | texts("input_hash", "context_hash", "content_hash", "asked_hash", "written_hash")
    | {"has_content": "BOOLEAN", "changed": "BOOLEAN", "extra": "MAP(VARCHAR, VARCHAR)"},
    by_system=True,
    unhashed=("input", "context", "output"),
    preview="system, item_id, input, output",
)
"""`asked_hash` is `input_hash`, but of a conversation's turns. `written_hash` is the `item_hash` that a conversation's
text would give, and is NULL for other items."""
REMOVED_OUTPUTS = TableSpec("removed_outputs", texts("system", "item_id"), by_system=True)


@dataclass(frozen=True)
class Size:
    outputs: int
    items: int


@dataclass(frozen=True)
class FrozenSet:
    version: int
    systems: dict[str, Size]


@dataclass(frozen=True)
class FrozenTables:
    version: int
    outputs: str
    hashes: str
    """The outputs without their texts, which is quicker to read."""
    removed: str


@dataclass(frozen=True)
class Freezing(Stage[FrozenSet]):
    config: SuiteConfig

    def compute(self, inputs: Inputs) -> Product[FrozenSet]:
        frozen = frozen_outputs(inputs.con, suite := inputs.folder.under(self.config))
        require_candidate(suite)
        sizes = inputs.con.execute(
            f"SELECT system, count(*), count(DISTINCT item_hash) FROM {frozen.hashes} GROUP BY 1 ORDER BY 1"
        ).fetchall()
        # This lets the outputs be written in halves.
        inputs.con.execute("SET SESSION preserve_insertion_order = false")
        return Product(
            FrozenSet(frozen.version, {system: Size(*size) for system, *size in sizes}),
            {OUTPUTS: f"FROM {frozen.outputs}", REMOVED_OUTPUTS: f"SELECT system, item_id FROM {frozen.removed}"},
            [MATCHES_LOCK.outcome(True, f"The outputs match version {frozen.version} of frozen.lock.")],
        )

    def facts(self, result: FrozenSet) -> Facts:
        return {"frozen version": result.version, "systems": len(result.systems)}


def frozen_node(suite: Suite) -> Node:
    config = suite.config
    locks = [suite.lock_file, *([suite.arrivals_file] if config.roles else [])]
    seen = SuiteConfig.with_only(
        **{key: getattr(config, key) for key in ("outputs", "columns", "identity", "cluster")},
        # A file with no `system` column is of the one system that is named, and is an error if there are two.
        systems={} if config.roles else dict.fromkeys(config.named_systems[:2], System()),
        roles=config.roles and config.roles.uncast(),
        instruments={
            name: Recorded(kind="human", show=i.show) for name, i in config.of_kind(Recorded).items() if i.show
        },
    )
    return Node(
        FROZEN,
        "The outputs under evaluation. Adding one is routine; changing or removing one needs `eval-assets freeze`.",
        Freezing(seen),
        sources=lambda: [*suite.files(config.outputs), *locks],
        patterns=config.outputs,
        rewrites=locks,
        checks=[MATCHES_LOCK],
    )


def output_column(name: str) -> str:
    """The SQL for a column of the outputs file, in the `outputs` table."""
    name = column_name(name)
    return name if name in _OWN_COLUMNS else f"extra[{sql.literal(name)}]"


def require_column(con: sql.Connection, outputs: str, name: str, setting: str) -> None:
    if not sql.scalar(con, f"SELECT count({output_column(name)}) FROM {outputs}"):
        further = con.execute(f"SELECT DISTINCT unnest(map_keys(extra)) FROM {outputs} ORDER BY 1").fetchall()
        raise InputError(
            f"suite.yaml: `{setting}` names the column {name!r}, which is absent or blank in the outputs. "
            f"Their further columns are: {', '.join(row[0] for row in further) or 'none'}."
        )


@dataclass(frozen=True)
class Unfrozen:
    """The outputs as they are on disk, with the hashes that freezing gives them."""

    con: sql.Connection
    suite: Suite
    lock: OutputLock
    outputs: str
    hashes: str

    def freeze(self, accepting: Collection[str] = ()) -> FrozenTables:
        """Lock new outputs. Stop if one was changed or removed, unless it is of a system that we are `accepting`."""
        if found := self.lock.differences(self.hashes, apart_from=accepting):
            raise InputError(
                *found[:ROWS_NAMED],
                *([f"... and {len(found) - ROWS_NAMED} more."] if len(found) > ROWS_NAMED else []),
                f"Restore them, or accept them with `eval-assets freeze {self.suite.name}`. A rating of one then "
                "counts only if it carries the output_hash in frozen.lock.",
            )
        return self.record(new_version=bool(accepting and self.lock.differences(self.hashes)))

    def record(self, *, new_version: bool) -> FrozenTables:
        note_arrivals(self.con, self.suite, self.hashes)
        version = self.lock.update(self.hashes, new_version=new_version)
        return FrozenTables(version, self.outputs, self.hashes, self.lock.removed)


def frozen_outputs(con: sql.Connection, suite: Suite) -> FrozenTables:
    """Read the outputs, stop if one was changed or removed, and lock new ones."""
    return read_unfrozen(con, suite).freeze()


def accept_outputs(con: sql.Connection, suite: Suite) -> tuple[FrozenTables, list[str]]:
    """Read the outputs, and lock them as they are. Also gives what differed."""
    read = read_unfrozen(con, suite)
    found = read.lock.differences(read.hashes)
    return read.record(new_version=bool(found)), found


def _rated_columns(config: SuiteConfig) -> list[str]:
    """The further columns that make an item, or that raters saw."""
    return sorted(set(map(column_name, [*(config.identity or ()), *config.shown_columns()])) - set(_OWN_COLUMNS))


def _content_hash(expression: str) -> str:
    """Spaces around a text and its Unicode form do not make another item."""
    return sql.text_hash(f"nfc_normalize({trimmed(expression)})")


def read_unfrozen(con: sql.Connection, suite: Suite) -> Unfrozen:
    config, read = suite.config, load_outputs(con, suite)
    if not sql.scalar(con, f"SELECT count(*) FROM {read}"):
        raise InputError(f"{', '.join(config.outputs)} holds no outputs.")
    for name in config.identity or ():
        require_column(con, read, name, "identity")
    for name in config.shown_columns():
        require_column(con, read, name, "show")
    lock = OutputLock(con, suite, _rated_columns(config))
    hashes = hash_outputs(con, config, read, lock.further)
    lock.bind_to_content(hashes)
    texts = f"SELECT h.*, input, context, output, extra FROM {read} r JOIN {hashes} h ON r.rowid = h.position"
    return Unfrozen(con, suite, lock, _in_halves(texts), hashes)


def _in_halves(rows: str) -> str:
    """DuckDB gives a table, here `r`, to one core for each 122,880 rows. It shares out a union that it may reorder."""
    return "(" + " UNION ALL ".join(f"{rows} WHERE r.rowid // 10000 % 2 = {half}" for half in (0, 1)) + ")"


def hash_outputs(con: sql.Connection, config: SuiteConfig, read: str, further: Sequence[str] = ()) -> str:
    """Gives a table of each row's hashes, with its `position` in `read`. The lock holds to the `further` columns."""
    firsts = "".join(
        f", coalesce({_content_hash(output_column(c))}, 'blank') AS {first_hash_column(c)}" for c in further
    )
    cluster = "NULL::VARCHAR"
    if config.cluster:
        require_column(con, read, config.cluster, "cluster")
        cluster = trimmed(output_column(config.cluster))
    columns = sorted({output_column(name) for name in config.identity or ("input", "context")})
    written = {c: f"{c}_hash" if c in ("input", "context") else _content_hash(c) for c in {"input", *columns}}
    # The lock holds a conversation to its text. Which item it is follows from its turns.
    turns = {c: found for c in written if (found := derived(con, read, c, as_item))}
    asked = written | {c: f"coalesce({_content_hash(f'turns_{i}')}, {written[c]})" for i, c in enumerate(turns)}
    identity, as_written = (", ".join(hashes[c] for c in columns) for hashes in (asked, written))
    # An output with no content at all is an item of its own, known by its id.
    item = "CASE WHEN has_content THEN identity ELSE to_json(item_id) END"
    halves = _in_halves(f"SELECT *, rowid AS position FROM {read} r")
    hashes = sql.keep(
        con,
        f"""SELECT * EXCLUDE (identity, as_written), {sql.text_hash(item)} AS item_hash,
                   CASE WHEN as_written <> identity THEN {sql.text_hash("as_written")} END AS written_hash FROM (
                SELECT system, item_id, file, row_no, position,
                       {sql.text_hash("output")} AS output_hash, {cluster} AS cluster,
                       {_content_hash("input")} AS input_hash, {_content_hash("context")} AS context_hash,
                       {sql.text_hash("json_array(input_hash, context_hash)")} AS content_hash,
                       coalesce({identity}, NULL) IS NOT NULL AS has_content, json_array({identity}) AS identity,
                       {asked["input"]} AS asked_hash, json_array({as_written}) AS as_written,
                       false AS changed {firsts}
                FROM (SELECT * {"".join(f", {t} AS turns_{i}" for i, t in enumerate(turns.values()))} FROM {halves}))
            ORDER BY position""",
    )
    blank = f"SELECT file, row_no FROM {hashes} WHERE cluster IS NULL ORDER BY ALL LIMIT {ROWS_NAMED}"
    if config.cluster and (rows := con.execute(blank).fetchall()):
        raise InputError(
            *(f"{file}, row {row}: {config.cluster} is blank. Every output needs its cluster." for file, row in rows)
        )
    return hashes
