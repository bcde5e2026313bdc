"""What every configuration model shares."""

import ast
import inspect
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import pairwise
from textwrap import dedent
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import CoreSchema, InitErrorDetails

from eval_assets.suite.names import suggestion

Name = Annotated[str, Field(min_length=1)]
OneOrMore = Annotated[
    list[Name],
    Field(min_length=1),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=str | list[str]),
]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, data: Any) -> Any:
        if data is None:
            return {}
        if not isinstance(data, dict):
            return data
        if unknown := [str(key) for key in data if key not in cls.known_keys()]:
            offered = [key for key in cls.known_keys() if key not in cls.model_fields or cls.model_fields[key].repr]
            errors = [
                InitErrorDetails(
                    type="value_error",
                    loc=(key,),
                    input=key,
                    ctx={"error": f"unknown key. {suggestion(key, offered)}"},
                )
                for key in unknown
            ]
            raise ValidationError.from_exception_data(cls.__name__, errors)
        # A key with nothing after it, such as an emptied `gates:`, is as good as absent.
        given = {key: value for key, value in data.items() if value is not None}
        cls.refuse_misplaced(given)
        return given

    @classmethod
    def known_keys(cls) -> Collection[str]:
        """The keys that are not taken for a slip of the hand."""
        return cls.model_fields

    @classmethod
    def refuse_misplaced(cls, given: Mapping[str, Any]) -> None:
        """Raise a ValueError if a known key does not belong here."""

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        """Describe each key by its docstring. Pydantic can, but would read the sources at every command's start."""
        schema = handler(core_schema)
        keys = handler.resolve_ref_schema(schema).get("properties", {})
        for model in (model for model in cls.__mro__ if issubclass(model, Model)):
            for key, text in _field_docstrings(model).items():
                keys.get(key, {}).setdefault("description", text)
        return schema

    def given(self, *keys: str) -> list[str]:
        """Those of `keys` that the user set."""
        return [key for key in keys if key in self.model_fields_set]

    def without(self, *keys: str) -> Self:
        """A copy in which these keys are not set."""
        return self.model_construct(**{key: getattr(self, key) for key in self.model_fields_set - set(keys)})


def _field_docstrings(model: type) -> dict[str, str]:
    found = {}
    with suppress(OSError):  # A model that was made by `create_model` has no source.
        for pair in pairwise(ast.iter_child_nodes(ast.parse(dedent(inspect.getsource(model))).body[0])):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=key)), ast.Expr(value=ast.Constant(value=str(text))):
                    found[key] = inspect.cleandoc(text)
    return found
