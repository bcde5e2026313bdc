"""execution.yaml: where a project's steps run."""

from typing import Literal, Self

from pydantic import PositiveInt, model_validator

from eval_assets.suite.base import Model, Name


class Execution(Model):
    executor: Literal["in_process", "celery"] = "in_process"
    broker_env: Name | None = None
    """The variable that holds the Redis URL, which may contain a password."""
    retry_after_seconds: PositiveInt = 600
    """When a step that has not finished is offered to another worker, in case its own has died."""

    @model_validator(mode="after")
    def _has_a_broker(self) -> Self:
        if self.executor == "celery" and not self.broker_env:
            raise ValueError("`executor: celery` needs `broker_env`, the variable that holds the Redis URL.")
        return self
