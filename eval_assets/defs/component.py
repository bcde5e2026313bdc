"""The Dagster Component, through which a project made with `dg` declares ours in a defs.yaml."""

import os
from pathlib import Path
from typing import Annotated

import dagster as dg
from pydantic import BaseModel, Field

from eval_assets.defs.definitions import project_definitions
from eval_assets.errors import InputError
from eval_assets.release import project_at
from eval_assets.suite.names import suggestion


class _Options(BaseModel):
    project: str = Field(default="evals", description="The folder that holds frozen/, from the working directory.")


class _Scaffolder(dg.Scaffolder[_Options]):
    @classmethod
    def get_scaffold_params(cls) -> type[_Options]:
        return _Options

    def scaffold(self, request: dg.ScaffoldRequest[_Options]) -> None:
        folder = Path(os.path.relpath(Path(request.params.project).resolve(), request.project_root))
        dg.scaffold_component(request, {"project": "{{ context.project_root }}/" + folder.as_posix()})


def _from_defs_yaml(context: dg.ResolutionContext, path: str) -> Path:
    return context.resolve_source_relative_path(context.resolve_value(path, as_type=str))


@dg.scaffold_with(_Scaffolder)
class EvalAssetsComponent(dg.Component, dg.Model, dg.Resolvable):
    """The suites of an eval-assets project, with their assets, checks, jobs, schedules and sensors.

    Example:

    .. code-block:: yaml

        type: eval_assets.EvalAssetsComponent
        attributes:
          project: "{{ context.project_root }}/evals"
    """

    project: Annotated[
        Path,
        dg.Resolver(
            _from_defs_yaml,
            model_field_type=str,
            description="The folder that holds frozen/. A relative path starts from the folder of this defs.yaml.",
            examples=["{{ context.project_root }}/evals"],
        ),
    ]
    suites: Annotated[list[str] | None, dg.Resolver.default(description="The suites to load. Default: all.")] = None

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        # Dagster would only say that two unnamed Definitions share a resource key.
        if len(declared := context.component_tree.get_all_components(EvalAssetsComponent)) > 1:
            raise InputError(
                f"A code location takes one EvalAssetsComponent, and this one has {len(declared)}: for "
                f"{' and '.join(str(component.project) for component in declared)}. Keep the suites in one project "
                "under one component, or give each project its own code location."
            )
        if not (self.project / "frozen").is_dir():
            raise InputError(
                f"{self.project} has no frozen/ folder. Correct `project`, which starts from the folder of defs.yaml "
                "unless it begins with {{ context.project_root }}, or make the project with `eval-assets init`."
            )
        project = project_at(self.project)
        names = project.suite_names()
        if unknown := [name for name in self.suites or () if name not in names]:
            raise InputError(*(f"{project.root} has no suite {name!r}. {suggestion(name, names)}" for name in unknown))
        return project_definitions(project, self.suites or ())
