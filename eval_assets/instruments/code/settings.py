"""`kind: code` in suite.yaml."""

from collections.abc import Iterator, Mapping, Set
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from eval_assets.causes import Cause
from eval_assets.instruments.code.check import OF_FILES, Check
from eval_assets.suite import Grading, Instrument, Recorded
from eval_assets.suite.base import Name
from eval_assets.suite.instrument import describe_scale
from eval_assets.suite.rubric import Question, Rubric, ScaleSetting

ASSET_PREFIX = "checks"


class Code(Instrument):
    kind: Literal["code"] = "code"
    checks: dict[Name, Check] = Field(min_length=1)
    """Name: check. Each is a criterion."""
    scale: ScaleSetting = "pass_fail"
    """The scale of the instrument and of its Python checks. The other checks are always pass/fail."""
    combine: Literal["all", "any", "mean"] | None = None
    """How checks become an output's score. Default: all for pass_fail, else mean."""

    @classmethod
    def takes(cls, given: Mapping[str, Any]) -> bool:
        return ("checks" in given and given.get("kind") in ("code", None)) or (
            super().takes(given) and "ratings" not in given
        )

    @model_validator(mode="after")
    def _says_its_kind(self) -> Self:
        if not self.given("kind"):
            raise ValueError("add `kind: code`.")
        return self

    @classmethod
    def with_paths_from(cls, folder: Path, given: Mapping[str, Any]) -> dict[str, Any]:
        def located(key: str, value: Any) -> Any:
            if key == "files" and isinstance(value, list | tuple):
                return [located(key, part) for part in value]
            is_path = key in ("files", *OF_FILES) and isinstance(value, str | Path) and str(value).lower() != "true"
            return str(folder / value) if is_path else value

        if not isinstance(checks := given.get("checks"), Mapping):
            return dict(given)
        return {
            **given,
            "checks": {
                name: {key: located(key, value) for key, value in own.items()} if isinstance(own, Mapping) else own
                for name, own in checks.items()
            },
        }

    @property
    def asset_prefix(self) -> str:
        return ASSET_PREFIX

    @property
    def role(self) -> str:
        return "code check" if len(self.checks) == 1 else "set of code checks"

    def grading(self, rubric: Rubric) -> Grading:
        criteria = {
            name: Question(text=f"The output {check}.", scale=None if check.python else "pass_fail")
            for name, check in self.checks.items()
        }
        return Rubric(scale=self.scale, combine=self.combine, criteria=criteria).grading(overall=False)

    def describe(self, grading: Grading) -> Iterator[str]:
        yield f"Scored by code: {'; '.join(f'{name} ({check})' for name, check in self.checks.items())}."
        yield from describe_scale(grading)

    def cure(self, causes: Set[str]) -> str | None:
        if causes & {Cause.ERROR, Cause.OFF_SCALE}:
            return 'Mend the Python check, whose messages are in `eval-assets sql "FROM ratings WHERE score IS NULL"`'
        return "Fill in the column that a check compares with" if Cause.BLANK in causes else None

    def columns_read(self) -> list[str]:
        return self.references()

    def references(self, criterion: str | None = None) -> list[str]:
        operands = (check.operand for name, check in self.checks.items() if criterion in (None, name))
        return [operand.column for operand in operands if operand and operand.column]

    def paths(self) -> list[str]:
        named = (path for check in self.checks.values() for path in (check.python or check.file, *(check.files or ())))
        return list(filter(None, named))


class RecordedCode(Recorded):
    """The results of checks that another tool ran. They are read like any recorded ratings, and are not run again."""

    kind: Literal["code"] = "code"  # type: ignore[assignment]

    @classmethod
    def takes(cls, given: Mapping[str, Any]) -> bool:
        return given.get("kind") == "code" and "ratings" in given and "checks" not in given

    @model_validator(mode="after")
    def _has_no_judge(self) -> Self:
        if extra := self.given("family", "model", "reading"):
            raise ValueError(f"{', '.join(extra)} is for judges. Remove it, or set `kind: model`.")
        return self

    @property
    def asset_prefix(self) -> str:
        return ASSET_PREFIX

    @property
    def role(self) -> str:
        return self.method or "code check"

    def _source(self) -> str:
        return f"Scored by {self.method or 'code'}."
