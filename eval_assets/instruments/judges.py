"""A suite's live judges, each over the outputs that it may be asked about."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from eval_assets import judging, sql
from eval_assets.dataset.candidates import as_it_will_be
from eval_assets.dataset.frozen import hash_outputs, output_column, require_column
from eval_assets.engine import Run
from eval_assets.errors import InputError
from eval_assets.instruments.pairing import Pairing
from eval_assets.instruments.scope import Scope
from eval_assets.readers import load_outputs
from eval_assets.suite import Suite
from eval_assets.suite.names import suggestion
from eval_assets.suite.roles import ROLES

ROWS_AT_A_TIME = 500


def stream_outputs(con: sql.Connection, outputs: str, columns: list[str]) -> Iterator[judging.OutputToJudge]:
    """`outputs` must be visible to a new cursor, as a temporary table is not."""
    cells = ", ".join(map(output_column, columns))
    with con.cursor() as cursor:
        cursor.execute(f"SELECT system, item_id, output_hash, item_hash, {cells} FROM {outputs} ORDER BY 1, 2")
        while rows := cursor.fetchmany(ROWS_AT_A_TIME):
            for system, item_id, output_hash, item_hash, *texts in rows:
                fields = dict(zip(columns, texts, strict=True))
                yield judging.OutputToJudge(system, item_id, output_hash, fields, item_hash)


def judges_over(
    suite: Suite, scopes: Mapping[str, Scope], con: sql.Connection, outputs: str, run: Run | None = None
) -> list[judging.Judge]:
    systems = [row[0] for row in con.execute(f"SELECT DISTINCT system FROM {outputs}").fetchall()]
    judges, pairing = [], Pairing(con, outputs)
    for name, scope in scopes.items():
        instrument = suite.config.live(name)
        limits = run.limits.get(str(instrument.resource), {}) if run else {}
        resource = suite.project.resource(str(instrument.resource)).model_copy(update=limits)
        judge = judging.Judge.of(suite, name, partial(stream_outputs, con, outputs), resource, pairing.stream)
        wanted = None if instrument.systems or judge.votes else scope.systems
        judges.append(replace(judge, wanted=wanted, compared=scope.compared, samples=scope.samples(con, outputs)))
        if unknown := [system for system in instrument.systems or () if system not in (*systems, *ROLES)]:
            raise InputError(
                f"suite.yaml: instruments.{name}.systems names {unknown[0]!r}, which has no outputs. "
                + suggestion(unknown[0], systems)
            )
        for column in set(judge.prompt.columns) - {"input", "context", "output"}:
            require_column(con, outputs, column, f"instruments.{name}.prompt" if instrument.prompt else "identity")
    return judges


def outputs_on_disk(con: sql.Connection, suite: Suite) -> tuple[Suite, str]:
    """The outputs as they are now, without freezing or storing them, and the suite with the candidate among them."""
    read, table = load_outputs(con, suite), sql.table_name()
    hashes = hash_outputs(con, suite.config, read)
    con.execute(
        f"""CREATE TABLE {table} AS SELECT h.*, input, context, output, extra
            FROM {read} r JOIN {hashes} h ON r.rowid = h.position"""
    )
    return as_it_will_be(con, suite, table), table
