"""JSON documents that other tools wrote, which are read whole."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eval_assets.errors import InputError
from eval_assets.readers import limits, text


def parse_json(content: str | bytes, shown: str, first_line: int = 1) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        advice = "Was it cut short?" if error.pos or line > 1 else "Export the results as JSON."
        raise InputError(f"{shown}, line {line}: this is not valid JSON ({error.msg}). {advice}") from None
    except UnicodeError:
        raise InputError(f"{shown}: {text.NOT_UTF8}") from None
    except RecursionError:
        raise InputError(f"{shown} is nested past the limit of {limits.NESTING} levels.") from None


def read_json(path: Path) -> Any:
    limits.check_file(path, str(path), limits.LOADED_WHOLE_BYTES)
    return parse_json(path.read_bytes(), str(path))


def read_json_lines(path: Path) -> Iterator[Any]:
    limits.check_file(path, str(path), limits.LOADED_WHOLE_BYTES)
    try:
        with text.open_text(path) as file:
            yield from (parse_json(line.strip(), str(path), n) for n, line in enumerate(file, 1) if line.strip())
    except UnicodeError:
        raise InputError(f"{path}, line {text.first_undecodable_line(path)}: {text.NOT_UTF8}") from None


@contextmanager
def expecting(path: Path, what: str) -> Iterator[None]:
    """Report a document that lacks the fields, or the shape, of `what` as such."""
    try:
        yield
    except (KeyError, IndexError, TypeError, AttributeError, ValueError, RecursionError) as error:
        detail = f"it lacks {error}" if isinstance(error, KeyError) else "its structure differs"
        raise InputError(f"{path} is not {what}: {detail}. Check the file, and the format that you named.") from None
