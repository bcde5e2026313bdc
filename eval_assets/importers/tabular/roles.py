"""Which columns of a table hold the items, the outputs and the raters."""

import re
from collections.abc import Collection, Iterable

from eval_assets.errors import InputError
from eval_assets.importers.options import Options
from eval_assets.importers.tabular.cell_grid import CellGrid
from eval_assets.readers.headers import squashed
from eval_assets.readers.limits import quoted

Roles = dict[str, str]
"""Our name: the header."""
USUAL_NAMES = {
    "item_id": ("id", "item", "sample_id", "question_id", "example_id", "case_id"),
    "system": ("model", "model_name", "variant"),
    "input": ("prompt", "question", "query"),
    "context": (),
    "output": ("response", "answer", "completion", "reply", "model_output"),
    "rater": ("annotator", "reviewer", "labeller", "labeler", "judge", "judge_model", "grader"),
    "criterion": ("metric", "dimension"),
    "score": ("verdict", "rating", "grade", "pass", "passed", "correct"),
    "rationale": ("comment", "comments", "explanation", "reason", "notes"),
}
# These count only where none of the usual names is there.
OTHER_NAMES = {
    "input": ("user_input", "inputs", "request", "instruction", "questions"),
    "output": (
        *("outputs", "actual_output", "prediction", "predictions"),
        *("generated_answer", "model_answer", "model_response", "llm_response"),
    ),
}
NOT_KEPT = "-"
"""As the header of `output` or `score`, it says that there is none."""
REFERENCES = {"expected", "reference", "gold", "ground", "true", "target", "correct", "ideal"}


def names_of(role: str) -> list[str]:
    return [role, *USUAL_NAMES[role], *OTHER_NAMES.get(role, ())]


_ROLES = {squashed(name): role for role in USUAL_NAMES for name in names_of(role)}


def role_of(header: str) -> str | None:
    """That of a column, or of the last key of a dotted path."""
    return _ROLES.get(squashed(header)) or _ROLES.get(squashed(header.rpartition(".")[2]))


def words_of(header: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower())


def _named(headers: Iterable[str], names: Collection[str], *, last_key: bool = False) -> list[str]:
    wanted = set(map(squashed, names))
    return [h for h in headers if squashed(h.rpartition(".")[2] if last_key else h) in wanted]


def find_roles(grid: CellGrid, options: Options, scores: Collection[str] = ()) -> Roles:
    """`scores` are columns that are known to hold scores."""
    given = {n: header for n, header in options.columns.items() if header != NOT_KEPT or n not in ("output", "score")}
    roles = {name: grid.find(header) for name, header in given.items()}
    taken = {*roles.values(), *scores, *map(grid.find, options.score_headers)}
    free = [header for header in grid.columns if header not in taken]
    for name, usual in USUAL_NAMES.items():
        if name in options.columns or ((scores or options.score_headers) and name in ("score", "criterion")):
            continue
        found = _named(free, [name]) or _named(free, usual) or _named(free, OTHER_NAMES.get(name, ()))
        if not found and name in ("input", "output"):
            paths = [p for p in [*free, *grid.fields] if p not in taken and not REFERENCES & set(words_of(p))]
            found = _named(paths, names_of(name), last_key=True)
        if name == "output" and _named(found, ["answer"]):  # Beside a prediction, this is often the right answer.
            found += _named(free, OTHER_NAMES[name])
        if len(found) > 1 and len(set(map(squashed, found))) == 1:
            raise InputError(f"{grid.shown} has two columns named {found[0]!r}. Rename or remove one.")
        if len(found) > 1 and name not in ("rationale", "score"):
            choices = " or ".join(f"--column {name}={header!r}" for header in found)
            raise InputError(f"{grid.shown}: more than one column could be the {name}. Pass {choices}.")
        if len(found) == 1:
            roles[name] = found[0]
    if "output" not in roles and "output" not in options.columns:
        _refuse_unnamed_output(grid, roles, [header for header in free if header not in roles.values()])
    return roles


def _refuse_unnamed_output(grid: CellGrid, roles: Roles, rest: list[str]) -> None:
    """A table may have kept only its scores, but not if some column looks like the outputs."""

    def could_be(header: str) -> bool:
        words, cells = set(words_of(header)), [cell for cell in grid[header] if cell]
        is_text = any(len(cell.split()) > 1 and cell[0] not in "{[" for cell in cells)
        varied = len(set(cells)) * 2 > len(cells)
        named = bool(words & set(names_of("output"))) and any(re.search(r"[^\d\s.,e+-]", cell) for cell in cells)
        return not words & {*REFERENCES, "context", "contexts"} and (named or (is_text and varied))

    if not roles.keys() & {"input", "item_id"} or any(map(could_be, rest)):
        present = ", ".join(map(quoted, [*grid.columns, *grid.fields][:20]))
        raise InputError(
            f"{grid.shown} has no column 'output'; it has {present}. Pass --column output=HEADER, "
            f"or --column output={NOT_KEPT} if the outputs were not kept."
        )
