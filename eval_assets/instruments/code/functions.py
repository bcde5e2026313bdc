"""Python checks. Each runs in a new process, so that nothing of an earlier version of its file can linger."""

import ast
import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.errors import InputError
from eval_assets.instruments.code.check import Check
from eval_assets.suite import Scale

_WORKER = Path(__file__).with_name("worker.py")
_ANSWER = {"score": "DOUBLE", "cause": "VARCHAR", "rationale": "VARCHAR"}


def with_local_imports(file: Path) -> list[Path]:
    """A Python file, and all that it imports from its own folder, directly or not. They are read, and never run."""
    found = [file]
    for path in found:
        found += [module for module in dict.fromkeys(_imported(path, file.parent)) if module not in found]
    return found


def _imported(path: Path, root: Path) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return  # Running it says what is wrong.
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _modules(root, alias.name)
        elif isinstance(node, ast.ImportFrom):
            start = path.parents[min(node.level, len(path.parents)) - 1] if node.level else root
            for alias in node.names:
                yield from _modules(start, f"{node.module or ''}.{alias.name}")


def _modules(folder: Path, dotted: str) -> Iterator[Path]:
    for part in filter(None, dotted.split(".")):
        folder /= part
        yield from filter(Path.is_file, (folder.with_suffix(".py"), folder / "__init__.py"))


def verdicts(
    con: sql.Connection, check: Check, file: Path, scale: Scale, rows: str, kept: str | None, scratch: Path
) -> str:
    """A query for the `score`, `cause` and `rationale` of each of `rows`. Those in `kept` are not checked again."""
    due = f"{rows} ANTI JOIN {kept} USING (system, item_id)" if kept else rows
    numbered = sql.keep(
        con,
        f"""SELECT system, item_id, output_hash, input, context, text, nullif(output, text) AS conversation,
                   tools, extra FROM {due} ORDER BY system, item_id""",
    )
    given, answers, failure = (scratch / f"{numbered}.{part}" for part in ("rows", "answers", "failure"))
    con.execute(f"COPY (FROM {numbered} ORDER BY rowid) TO {sql.literal(str(given))} (FORMAT json)")
    job = {
        "caller": os.getpid(),
        "file": str(file),
        "function": check.function,
        "timeout": check.timeout,
        "scale": {"low": scale.low, "high": scale.high, "pass_fail": scale.pass_fail},
        "columns": [
            name
            for (name,) in con.execute(f"SELECT DISTINCT unnest(map_keys(extra)) FROM {rows} ORDER BY 1").fetchall()
        ],
        "causes": {"error": Cause.ERROR, "off_scale": Cause.OFF_SCALE, "not_applicable": Cause.NOT_APPLICABLE},
        "rows": str(given),
        "answers": str(answers),
        "failure": str(failure),
    }
    answers.touch()
    command = [sys.executable, "-B", "-P", str(_WORKER)]
    ended = subprocess.run(command, input=json.dumps(job).encode(), cwd=file.parent, check=False)
    if failure.exists():
        raise InputError(failure.read_text(encoding="utf-8"))
    answered = sql.keep(con, f"FROM {sql.json_lines(sql.path_literal(answers), _ANSWER)}")
    left = f"SELECT system, item_id FROM {numbered} WHERE rowid = (SELECT count(*) FROM {answered})"
    for system, item_id in con.execute(left).fetchall():
        where = f"on item {item_id!r} of {system}"
        if ended.returncode == -signal.SIGALRM:
            raise InputError(f"{check.function} took over {check.timeout} s {where}. Mend it, or raise its `timeout`.")
        raise InputError(f"Python ended with the code {ended.returncode} while {check.function} was {where}. Mend it.")
    columns = f"SELECT system, item_id, output_hash, {', '.join(_ANSWER)} FROM"
    return f"{columns} {numbered} POSITIONAL JOIN {answered}" + (f" UNION ALL {columns} {kept}" if kept else "")
