"""Steps run in one process, or on Celery workers if execution.yaml says so."""

import importlib.util
import os
from typing import Any

import dagster as dg

from eval_assets.errors import InputError
from eval_assets.suite import Project
from eval_assets.suite.execution import Execution

PINGS = 10


def executor_of(project: Project) -> dg.ExecutorDefinition:
    execution = project.execution()
    if execution.executor == "in_process":
        # A process for each step would cost a second or more, many times the work of most steps.
        return dg.in_process_executor
    _require_extra()
    from dagster_celery import celery_executor

    url = {"env": execution.broker_env}
    settings = {"broker": url, "backend": url, "config_source": _settings(execution)}
    executor: dg.ExecutorDefinition = celery_executor.configured(settings, "celery")
    return executor


def _broker_url(execution: Execution) -> str:
    if execution.executor != "celery":
        raise InputError("This project runs in one process. For workers, set `executor: celery` in execution.yaml.")
    if not (url := os.environ.get(str(execution.broker_env))):
        raise InputError(f"{execution.broker_env} is not set. Set it to the broker's URL, such as redis://HOST:6379/0.")
    return url


def _app(execution: Execution) -> Any:
    url = _broker_url(execution)
    _require_extra()
    from dagster_celery.make_app import make_app

    app = make_app({"broker": url, "backend": url})
    app.conf.update(_settings(execution))
    return app


def require_workers(execution: Execution) -> None:
    """With none, a run would wait in silence for ever."""
    with _app(execution) as app:
        from kombu.exceptions import OperationalError

        try:
            answered = any(app.control.ping(timeout=2, limit=1) for _ in range(PINGS))
        except OperationalError as error:
            raise InputError(f"The broker in {execution.broker_env} cannot be reached: {error}") from None
    if not answered:
        raise InputError("No Celery worker answers. Start one with `eval-assets worker`.")


def serve_steps(project: Project, name: str, concurrency: int) -> None:
    """Be a Celery worker until stopped."""
    app = _app(project.execution())
    from dagster_celery.tasks import create_task

    create_task(app)
    app.worker_main(["worker", f"--hostname={name}@%h", f"--concurrency={concurrency}", "--loglevel=WARNING"])


def _settings(execution: Execution) -> dict[str, Any]:
    """A step is acknowledged only once done, so a dead worker's is run again. Running one twice is harmless."""
    return {
        "task_acks_late": True,
        "task_reject_on_worker_lost": True,
        "worker_prefetch_multiplier": 1,
        "broker_transport_options": {"visibility_timeout": execution.retry_after_seconds, "max_retries": 3},
    }


def _require_extra() -> None:
    if not importlib.util.find_spec("dagster_celery"):
        raise InputError("execution.yaml asks for Celery. Install eval-assets with its `celery` extra.")
