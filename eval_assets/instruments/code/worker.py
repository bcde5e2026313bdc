"""The process that runs one Python check. It is a script, and starts quickly since it imports no more than it must."""

import json
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from threading import Thread
from types import CodeType
from typing import Any

LONGEST_REASON = 300
Answer = tuple[float | None, str | None, str | None]
"""A score, the cause of its absence, and a reason."""


class Row(dict[str, str | None]):
    """The columns of one output. `output` is the text of the last reply."""

    def __init__(self, given: dict[str, Any], blanks: dict[str, None]) -> None:
        own = {name: given[name] for name in ("system", "item_id", "input", "context")}
        super().__init__(blanks | given["extra"] | own | {"output": given["text"]})
        self.tools: list[str] = given["tools"]
        self.raw_output: str = given["conversation"] or given["text"]

    def __missing__(self, name: str) -> str | None:
        from eval_assets.readers.headers import column_name

        if column_name(name) not in self:
            raise KeyError(name)
        return self[column_name(name)]

    def get(self, name: str, default: Any = None, /) -> Any:
        """`default` also stands in for a blank cell."""
        try:
            return default if self[name] is None else self[name]
        except KeyError:
            return default

    @property
    def turns(self) -> list[Any]:
        from eval_assets.conversations import Turn, read_turns

        return read_turns(self.raw_output) or [Turn("assistant", self.raw_output)]


def _ignore_bytecode_in(folder: Path) -> None:
    """Python trusts bytecode whose source has the same size and second, as a quick edit can."""
    usual = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        path = Path(loader.path)
        if path.is_relative_to(folder) and not path.is_relative_to(sys.prefix):
            return compile(path.read_bytes(), path, "exec", dont_inherit=True)
        return usual(loader, name)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]


def _load(file: Path, name: str) -> Callable[[Row], Any]:
    _ignore_bytecode_in(file.parent)
    sys.path.insert(0, str(file.parent))
    spec = spec_from_file_location(file.stem, file)
    assert spec and spec.loader, "Its name ends in .py."
    module = module_from_spec(spec)
    sys.modules.setdefault(file.stem, module)
    spec.loader.exec_module(module)
    if not callable(function := getattr(module, name)):
        raise TypeError(f"{name} is not a function")
    return function  # type: ignore[no-any-return]


def _described(error: BaseException, file: Path) -> str:
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == str(file)]
    return f"{type(error).__name__}: {error}" + (f" ({file.name}, line {lines[-1]})" if lines else "")


def _answer(returned: Any, job: dict[str, Any]) -> Answer:
    scale, causes = job["scale"], job["causes"]
    value, reason = returned if isinstance(returned, tuple) and len(returned) == 2 else (returned, None)
    reason = str(reason) if reason else None
    # This turns NumPy's scalars into Python's.
    value = value.item() if getattr(value, "shape", None) == () else value
    if isinstance(value, bool):
        return scale["high" if value else "low"], None, reason or (None if value else _returned(job, value))
    if isinstance(value, str) and value == causes["not_applicable"]:
        return None, value, reason
    if not isinstance(value, int | float):
        return None, causes["error"], f"{_returned(job, value)} Return True, False or a score."
    if value not in (0, 1) if scale["pass_fail"] else not scale["low"] <= value <= scale["high"]:
        return None, causes["off_scale"], f"{_returned(job, value)} That is off the instrument's `scale`."
    return value, None, reason or (None if value == scale["high"] else _returned(job, value))


def _returned(job: dict[str, Any], value: Any) -> str:
    shown = repr(value) if isinstance(value, int | float | str | None) else f"a {type(value).__name__}"
    return f"{job['function']} returned {shown[:60]}."


def _shareable(reason: str, file: Path) -> str:
    """Reasons go into reports, which should not say where the project is."""
    return reason.replace(f"{file.parent}{os.sep}", "")[:LONGEST_REASON].encode(errors="replace").decode()


def _end_with(caller: int) -> None:
    """A run that is killed cannot stop this process, which would go on through every row."""
    while os.getppid() == caller:
        time.sleep(0.1)
    os._exit(1)


def main() -> None:
    # Ctrl-C reaches the run too, so there is nothing to say about it here.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    job = json.load(sys.stdin.buffer)
    Thread(target=_end_with, args=[job["caller"]], daemon=True).start()
    file, blanks = Path(job["file"]), dict.fromkeys(job["columns"])
    # What a check prints must not end up in the output of `run --json`.
    os.dup2(2, 1)
    try:
        function = _load(file, job["function"])
    except (Exception, SystemExit) as error:
        problem = f"{job['function']} cannot be loaded from {file.name}: {_described(error, file)}. Mend the file."
        Path(job["failure"]).write_text(_shareable(problem, file), encoding="utf-8")
        return
    # Unbuffered, so that the answers show which row a crash was on.
    with Path(job["rows"]).open("rb") as rows, Path(job["answers"]).open("wb", buffering=0) as answers:
        for line in rows:
            # Nothing handles the alarm, so it ends the process even inside a pattern that backtracks.
            signal.alarm(job["timeout"])
            try:
                score, cause, reason = _answer(function(Row(json.loads(line), blanks)), job)
            except (Exception, SystemExit) as error:
                score, cause, reason = None, job["causes"]["error"], _described(error, file)
            answer = {"score": score, "cause": cause, "rationale": reason and _shareable(reason, file)}
            answers.write(f"{json.dumps(answer)}\n".encode())


if __name__ == "__main__":
    main()
