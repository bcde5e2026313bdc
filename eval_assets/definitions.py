"""The code location behind workspace.yaml and `eval-assets ui`: the project in the working directory."""

import os

from eval_assets.defs import standalone_definitions
from eval_assets.release import project_at

defs = standalone_definitions(project_at(os.environ.get("EVAL_ASSETS_PROJECT", ".")))
