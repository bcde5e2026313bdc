"""A file of tasks for each rater, in the format that they work in."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from pathlib import Path

from eval_assets.files import replacing
from eval_assets.labelling import label_studio, page, sheets
from eval_assets.labelling.form import Form, Task
from eval_assets.suite import slug

EXTENSIONS = {"xlsx": ".xlsx", "csv": ".csv", "label-studio": ".json", "html": ".html"}


def write_tasks(folder: Path, stem: str, format: str, form: Form, tasks: Sequence[Task], rater: str) -> Path:
    """With no `rater`, the file is for everyone."""
    stem = "-".join([stem, *map(slug, filter(None, rater.split("-")))])
    writers: dict[str, Callable[[Path, Form, Sequence[Task], str], None]] = {
        "xlsx": sheets.write_xlsx,
        "csv": sheets.write_csv,
        "label-studio": label_studio.write_tasks,
        "html": partial(page.write_page, stem=stem),
    }
    return _new_file(folder, stem, EXTENSIONS[format], lambda path: writers[format](path, form, tasks, rater))


def write_guide(folder: Path, stem: str, format: str, form: Form, headings: Sequence[str]) -> Path | None:
    """The instructions or labelling config, where the format has no place for them."""
    if format == "csv":
        guide, ending = sheets.instructions_text(form), "-instructions.txt"
    elif format == "label-studio":
        guide, ending = label_studio.config(form, headings), "-config.xml"
    else:
        return None
    return _new_file(folder, stem, ending, lambda path: path.write_text(guide, encoding="utf-8"))


def _new_file(folder: Path, stem: str, ending: str, write: Callable[[Path], object]) -> Path:
    """A file of that name may hold someone's answers, so it is never replaced."""
    names = (folder / f"{stem}{f'.{number}' if number > 1 else ''}{ending}" for number in count(1))
    path = next(path for path in names if not path.exists())
    with replacing(path) as scratch:
        write(scratch)
    return path
