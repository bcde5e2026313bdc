"""How much input is accepted. docs/files.md states these."""

from pathlib import Path

from eval_assets.errors import InputError

MB = 1_000_000
TABLE_BYTES = 20_000 * MB
LOADED_WHOLE_BYTES = 2_000 * MB  # workbooks and JSON documents, once unpacked
ROW_BYTES = 16 * MB
SHEET_CELLS = 50_000_000
COLUMNS = 1_000
NESTING = 128  # DuckDB's own
HEADER_ROW = 50
PROBLEMS = 20


def check_size(size: int, shown: str, limit: int) -> None:
    if size > limit:
        raise InputError(f"{shown} holds {size / 1e9:.1f} GB, past the limit of {limit / 1e9:g} GB. Split it up.")


def check_file(path: Path, shown: str, limit: int) -> None:
    """Refuse what is not a readable file within `limit` bytes."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{shown} is not a file.")
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"{shown} cannot be read: {error.strerror}.") from None
    check_size(path.stat().st_size, shown, limit)


def refuse(problems: list[str]) -> None:
    """Raise the problems together, if there are any."""
    if problems := list(dict.fromkeys(problems)):
        more = ["There are more problems; fix these first."] if len(problems) > PROBLEMS else []
        raise InputError(*problems[:PROBLEMS], *more)


def quoted(value: str) -> str:
    """A user's value, short enough for a message."""
    return repr(value if len(value) <= 80 else value[:77] + "...")
