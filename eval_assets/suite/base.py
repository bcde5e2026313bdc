"""What every configuration model shares."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import InitErrorDetails

from eval_assets.suite.names import suggestion

Name = Annotated[str, Field(min_length=1)]
OneOrMore = Annotated[
    list[Name],
    Field(min_length=1),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=str | list[str]),
]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, data: Any) -> Any:
        if data is None:
            return {}
        if not isinstance(data, dict):
            return data
        if unknown := [str(key) for key in data if key not in cls.model_fields]:
            errors = [
                InitErrorDetails(
                    type="value_error",
                    loc=(key,),
                    input=key,
                    ctx={"error": f"unknown key. {suggestion(key, cls.model_fields)}"},
                )
                for key in unknown
            ]
            raise ValidationError.from_exception_data(cls.__name__, errors)
        # A key with nothing after it, such as an emptied `gates:`, is as good as absent.
        return {key: value for key, value in data.items() if value is not None}

    def given(self, *keys: str) -> list[str]:
        """Those of `keys` that the user set."""
        return [key for key in keys if key in self.model_fields_set]

    def without(self, *keys: str) -> Self:
        """A copy in which these keys are not set."""
        return self.model_construct(**{key: getattr(self, key) for key in self.model_fields_set - set(keys)})
