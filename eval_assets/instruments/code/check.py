"""One code check, as suite.yaml gives it."""

import warnings
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    PositiveInt,
    TypeAdapter,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from eval_assets.instruments.code.patterns import usable_pattern
from eval_assets.suite.base import Model, Name, OneOrMore

NEGATED = "not_"
OF_FILES = ("json", "python")
_OPTIONS = {"json": (), "calls_tool": (), "python": ("files", "timeout")}
_PHRASES = {
    "equals": "equals",
    "not_equals": "does not equal",
    "contains": "contains",
    "not_contains": "does not contain",
    "regex": "matches",
    "not_regex": "does not match",
    "calls_tool": "calls the tool",
    "not_calls_tool": "does not call the tool",
    "json": "is JSON",
    "python": "is checked by the Python function",
}


def _without_control_codes(text: str) -> str:
    if "\0" in text or "\b" in text:
        raise ValueError(r"in double quotes, \b and \0 stand for control codes. Write this in single quotes.")
    return text


def _number_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else value


Text = Annotated[Name, BeforeValidator(_number_as_text), AfterValidator(_without_control_codes)]
Pattern = Annotated[Text, AfterValidator(usable_pattern)]


class Operand(Model):
    """What an output is compared with."""

    text: Text | None = None
    """The same text for every output."""
    column: Name | None = None
    """A column of the outputs."""

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        if (self.text is None) == (self.column is None):
            raise ValueError("give either {text: ...} or {column: ...}.")
        return self

    def __str__(self) -> str:
        return f"the column {self.column}" if self.column else f"“{self.text}”"


def _read_operand(value: Any, otherwise: ValidatorFunctionWrapHandler) -> Any:
    """Each form is read by itself, so that a fault in one gives one message."""
    return otherwise(Operand.model_validate(value) if isinstance(value, dict) else _TEXT.validate_python(value))


def _read_json(value: Any) -> Any:
    if str(value).lower() in ("false", "no", "off"):
        raise ValueError("give true, or the path of a JSON Schema. To turn the check off, remove it.")
    return True if str(value).lower() in ("true", "yes", "on") else value


def _function(value: str) -> str:
    path, _, name = value.rpartition(":")
    if not (path.endswith(".py") and name.isidentifier()):
        raise ValueError('give a file and a function in it, such as "checks.py:cites_source".')
    return value


_TEXT: TypeAdapter[str] = TypeAdapter(Text)
Compared = Annotated[Name | Operand, WrapValidator(_read_operand)]

# `json` hides a method of pydantic's that is deprecated, and that nothing here calls.
warnings.filterwarnings("ignore", 'Field name "json" in "Check"')


class Check(Model):
    equals: Compared | None = None
    """The column that the reply must equal, or {text: ...}."""
    not_equals: Compared | None = None
    contains: Compared | None = None
    """The text that the reply must contain, or {column: ...}."""
    not_contains: Compared | None = None
    regex: Pattern | None = None
    """A pattern, in RE2's syntax, that must match somewhere in the reply."""
    not_regex: Pattern | None = None
    calls_tool: Compared | None = None
    """The tool that the output must call, or {column: ...}."""
    not_calls_tool: Compared | None = None
    json: Annotated[Literal[True] | Name, BeforeValidator(_read_json)] | None = None  # type: ignore[assignment]
    """true if the reply must be JSON, or the path of a JSON Schema that it must also fit."""
    python: Annotated[Name, AfterValidator(_function)] | None = None
    """FILE.py:FUNCTION. It takes a row, and gives a boolean or a score."""

    ignore_case: bool = False
    read: Literal["reply", "conversation"] = "reply"
    """`conversation` reads every turn of the output, with the tools' arguments and results."""
    files: OneOrMore | None = None
    """Further files that a Python check reads. When one changes, the check runs again."""
    timeout: PositiveInt = 60
    """The seconds that a Python check may take for one output."""

    @model_validator(mode="after")
    def _is_one_test(self) -> Self:
        if len(tests := self.given(*_PHRASES)) != 1:
            raise ValueError(f"a check needs exactly one of: {', '.join(_PHRASES)}.")
        options = _OPTIONS.get(self.test, ("ignore_case", "read"))
        if extra := sorted(self.model_fields_set - {*tests, *options}):
            raise ValueError(f"a `{self.key}` check does not take {', '.join(extra)}.")
        return self

    @property
    def key(self) -> str:
        return self.given(*_PHRASES)[0]

    @property
    def test(self) -> str:
        """Its key, less any negation."""
        return self.key.removeprefix(NEGATED)

    @property
    def is_negated(self) -> bool:
        return self.key != self.test

    @property
    def operand(self) -> Operand | None:
        value = getattr(self, self.key)
        if self.test in OF_FILES:
            return None
        if isinstance(value, Operand):
            return value
        return Operand(column=value) if self.test == "equals" else Operand(text=value)

    @property
    def file(self) -> str | None:
        """The schema, or the Python file."""
        if self.python:
            return self.python.rpartition(":")[0]
        return self.json if isinstance(self.json, str) else None

    @property
    def function(self) -> str:
        return str(self.python).rpartition(":")[2]

    def __str__(self) -> str:
        """What it asks of an output. It names no path, since the report shows it."""
        detail = self.function if self.python else "that fits a schema" if self.file else self.operand
        return " ".join(map(str, filter(None, [_PHRASES[self.key], detail, self.ignore_case and "in any case"])))
