"""Reading a YAML file into a model, with errors that give the line."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from eval_assets.errors import InputError

M = TypeVar("M", bound=BaseModel)
Problems = Iterable[tuple[Sequence[str | int], str]]
LARGEST_FILE = 1_000_000
_PLAINER = {
    "missing": "this key is required.",
    "float_parsing": "give a plain number, such as 0.03 for 3%.",
    "int_parsing": "give a whole number.",
    "model_type": "give keys with values here, such as {key: value}.",
}
_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text, so that a system named `1.10` or `no` keeps its name; the models convert numbers."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [resolver for resolver in resolvers if resolver[0] in _KEPT_TAGS]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError):
            problem = f"this is not a value for the tag {node.tag.rpartition(':')[2]!r}. Remove the tag"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from None

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return node


def _line(node: yaml.Node | None, place: Sequence[str | int]) -> int:
    line = 1
    for part in place:
        entries = node.value if isinstance(node, yaml.MappingNode) else []
        if found := next((entry for entry in entries if entry[0].value == part), None):
            line, node = found[0].start_mark.line + 1, found[1]
    return line


def load_model(path: Path, shown_as: str, model: type[M], check: Callable[[M], Problems] = lambda _: ()) -> M:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{shown_as} is larger than the limit of 1 MB.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{shown_as} cannot be read: {error.strerror}.") from None
    loaded: M = parse_model(content, shown_as, model, check)
    return loaded


@lru_cache(maxsize=32)  # One run reads suite.yaml many times, in case it has been edited.
def parse_model(content: bytes, shown_as: str, model: type[M], check: Callable[[M], Problems]) -> M:
    try:
        loader = _TextLoader(content)
        root = loader.get_single_node()
        data = root and loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        unseen = b"\t" in content or "\u00a0".encode() in content
        hint = " The file has tabs or no-break spaces: use plain spaces." if unseen else ""
        raise InputError(f"{shown_as}, line {line}: not valid YAML: {error.problem}.{hint}") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{shown_as} is not YAML text. Save it as UTF-8.") from None
    problems: Problems
    try:
        loaded = model.model_validate(data)
        if not (problems := list(check(loaded))):
            return loaded
    except ValidationError as error:
        problems = [
            (e["loc"], _PLAINER.get(e["type"]) or e["msg"].removeprefix("Value error, ")) for e in error.errors()
        ]
    raise InputError(
        *(
            f"{shown_as}, line {_line(root, place)}: {'.'.join(map(str, place)) + ': ' if place else ''}{message}"
            for place, message in problems
        )
    )
