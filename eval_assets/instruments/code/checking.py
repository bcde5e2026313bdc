"""The stage that runs an instrument's checks on the frozen outputs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.conversations import read_turns, with_replies
from eval_assets.conversations.columns import derived
from eval_assets.dataset.frozen import OUTPUTS, require_column
from eval_assets.dataset.ratings import RATINGS, USABLE, Rated
from eval_assets.engine import Facts, Inputs, Product, Stage
from eval_assets.errors import InputError
from eval_assets.instruments.code import built_in, functions
from eval_assets.instruments.code.check import Check
from eval_assets.instruments.code.schemas import Schema
from eval_assets.instruments.code.settings import Code
from eval_assets.readers import column_name
from eval_assets.store import Record
from eval_assets.suite import Suite, SuiteConfig
from eval_assets.suite.rubric import Rubric

RATER = "code"


@dataclass(frozen=True)
class Checking(Stage[Rated]):
    name: str
    code: Code

    def compute(self, inputs: Inputs) -> Product[Rated]:
        return self._check(inputs, earlier=None)

    def is_unfinished(self, record: Record) -> bool:
        """What a Python check raises may have a cause outside its files, such as a package that is not installed."""
        return any(check.python for check in self.code.checks.values()) and Cause.ERROR in self.result_of(record).causes

    def resume(self, inputs: Inputs, unfinished: Record) -> Product[Rated]:
        return self._check(inputs, earlier=inputs.store.scan(RATINGS.name, [unfinished.version]))

    def _check(self, inputs: Inputs, earlier: str | None) -> Product[Rated]:
        con, outputs, suite = inputs.con, inputs.table(OUTPUTS), inputs.folder.under(SuiteConfig.with_only())
        for criterion, check in self.code.checks.items():
            _require_operand(con, outputs, check, f"instruments.{self.name}.checks.{criterion}")
        rows = {read: _READERS[read](con, outputs) for read in {check.read for check in self.code.checks.values()}}
        found = {
            name: self._verdicts(con, suite, check, rows[check.read], earlier and _answered(earlier, name))
            for name, check in self.code.checks.items()
        }
        each = (f"SELECT {sql.literal(name)} AS criterion, * FROM ({query})" for name, query in found.items())
        ratings = sql.keep(
            con,
            f"""SELECT {sql.literal(self.name)} AS instrument, '{RATER}' AS rater, *,
                       NULL AS prompt_version, NULL AS returned_model
                FROM ({" UNION ALL ".join(each)})""",
        )
        causes = con.execute(f"SELECT cause, count(*) FROM {ratings} WHERE cause IS NOT NULL GROUP BY 1 ORDER BY 1")
        result = Rated([RATER], dict(causes.fetchall()), {})
        gaps = " ".join(_gaps(con, ratings))
        return Product(result, {RATINGS: f"FROM {ratings}"}, [USABLE.outcome(not gaps, gaps or "Every check ran.")])

    def facts(self, result: Rated) -> Facts:
        return {"checks": len(self.code.checks), **result.causes}

    def _verdicts(self, con: sql.Connection, suite: Suite, check: Check, rows: str, answered: str | None) -> str:
        if not check.file:
            return built_in.verdicts(check, rows)
        suite.files([check.file, *(check.files or ())])
        file = (suite.dir / check.file).resolve()
        if not file.is_file():
            raise InputError(f"instruments.{self.name}: {check.file} must be one file, and not a glob.")
        if not check.python:
            return Schema(file, suite.project.show(suite.dir / check.file)).verdicts(con, rows)
        with TemporaryDirectory(prefix="eval-assets-") as scratch:
            scale = self.code.grading(Rubric()).scale
            return functions.verdicts(con, check, file, scale, rows, answered, Path(scratch))


def _answered(ratings: str, criterion: str) -> str:
    return f"(FROM {ratings} WHERE criterion = {sql.literal(criterion)} AND cause IS DISTINCT FROM '{Cause.ERROR}')"


def _replies(con: sql.Connection, outputs: str) -> str:
    return f"(SELECT *, reply AS text FROM {with_replies(con, outputs)})"


def _whole_conversations(con: sql.Connection, outputs: str) -> str:
    def said(output: str) -> str | None:
        turns = read_turns(output)
        parts = (part for turn in turns or () for part in (turn.text, *(call.arguments for call in turn.calls)))
        return None if turns is None else "\n".join(filter(None, parts))

    whole = derived(con, outputs, "output", said) or "NULL"
    return f"(SELECT *, coalesce({whole}, output) AS text FROM {outputs})"


_READERS = {"reply": _replies, "conversation": _whole_conversations}
"""Each gives the outputs with the `text` that a check reads."""


def _require_operand(con: sql.Connection, outputs: str, check: Check, setting: str) -> None:
    if check.operand and check.operand.column:
        try:
            require_column(con, outputs, check.operand.column, setting)
        except InputError as error:
            raise InputError(f"{error} To compare with a fixed text, write {{{check.key}: {{text: ...}}}}.") from None
    word = getattr(check, check.key)
    is_bare = check.test in ("contains", "calls_tool") and isinstance(word, str)
    if is_bare and sql.scalar(con, f"SELECT count(extra[{sql.literal(column_name(word))}]) FROM {outputs}"):
        raise InputError(
            f"suite.yaml: `{setting}` could mean the text {word!r}, or the column of that name. "
            f"Write {{{check.key}: {{text: {word}}}}} or {{{check.key}: {{column: {word}}}}}."
        )


def _gaps(con: sql.Connection, ratings: str) -> Iterator[str]:
    for criterion, count, (system, item_id, why) in con.execute(
        f"""SELECT criterion, count(*), min([system, item_id, rationale]) FROM {ratings}
            WHERE cause <> '{Cause.NOT_APPLICABLE}' GROUP BY 1 ORDER BY 1"""
    ).fetchall():
        yield f"{criterion} gave no score for {count:,} outputs. On item {item_id!r} of {system}: {why.rstrip('.')}."
