"""The code location behind workspace.yaml and `eval-assets ui`: the project in the working directory."""

import os
from contextlib import ExitStack

from eval_assets.defs import standalone_definitions
from eval_assets.defs.sqlite import quick_history
from eval_assets.suite import Project

_for_the_life_of_the_process = ExitStack()
_for_the_life_of_the_process.enter_context(quick_history())

defs = standalone_definitions(Project.at(os.environ.get("EVAL_ASSETS_PROJECT", ".")))
