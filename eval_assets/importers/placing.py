"""Where a new data file goes: under a glob that suite.yaml has already, if there is one, so that it needs no edit."""

import glob
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path

from eval_assets.errors import InputError
from eval_assets.suite import Suite, slug

OUTPUTS = "outputs/*.jsonl"
_ONE_STAR = re.compile(r"(?P<start>(?:[^*?\[/]+/)*)(?:\*\*/)?(?P<name>[^*?\[/]*\*)(?P<end>[^*?\[/]*|\.\*|\.json\*)")


def ratings_pattern(instrument: str) -> str:
    return f"ratings/{slug(instrument)}/*.jsonl"


def open_glob(patterns: Sequence[str], usual: str, endings: Sequence[str] = (".jsonl",)) -> str | None:
    """A glob with one `*`, for new files in the suite's folder that match `patterns` and one of the `endings`."""
    for ending, pattern in product(endings, sorted(patterns, key=lambda pattern: pattern != usual)):
        if (parts := _ONE_STAR.fullmatch(pattern)) and ".." not in Path(parts["start"]).parts:
            if parts["end"].endswith(ending):
                return "".join(parts.groups())
            if fnmatchcase(ending, f"*{parts['end']}"):
                return parts["start"] + parts["name"] + ending
    return None


def free_path(folder: Path, pattern: str, stem: str, taken: Collection[Path], vacated: Collection[Path] = ()) -> Path:
    """A path under `pattern` that is not `taken`, and that no file has unless it is `vacated`."""
    start, _, end = Path(pattern).name.partition("*")
    used = set(folder.glob(pattern)).difference(vacated).union(taken)
    place = (folder / pattern).parent
    stems = (path.name.removeprefix(start).removesuffix(end) for path in used if path.parent == place)
    return place / f"{start}{free_name(stem, stems)}{end}"


def free_name(name: str, taken: Iterable[str]) -> str:
    used = {other.casefold() for other in taken}
    candidates = (name if number == 1 else f"{name}_{number}" for number in range(1, len(used) + 2))
    return next(candidate for candidate in candidates if candidate.casefold() not in used)


def files_so_far(suite: Suite, patterns: Sequence[str] | None) -> list[Path]:
    """A glob may match nothing yet, since its first file may be about to come."""
    found = []
    for pattern in patterns or ():
        with suppress(*[InputError] * glob.has_magic(pattern)):
            found += suite.files([pattern])
    return list(dict.fromkeys(found))
