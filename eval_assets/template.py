"""The files of a new project: the same as those at the root of the repository."""

import json
from pathlib import Path

from eval_assets.files import replacing
from eval_assets.release import Config

# pyproject.toml puts these same paths in the wheel.
COPIED = ("frozen/assistant", "frozen/support", "frozen/translation", "resources", "workspace.yaml", "dagster.yaml")
IGNORED = "/store/\n/reports/\n/labelling/\n"


def suite_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Config.model_json_schema()}
    # `typing` caches equal Literals, so the order of an enum would depend on what was imported first.
    schema = json.loads(json.dumps(schema), object_hook=lambda o: o | {"enum": sorted(o["enum"])} if "enum" in o else o)
    return json.dumps(schema | {"title": "suite.yaml"}, indent=1) + "\n"


def _template() -> dict[Path, bytes]:
    package = Path(__file__).parent
    # An editable install has no copy inside the package: there, the checkout is the template.
    root = package / "_template" if (package / "_template").is_dir() else package.parent
    paths = (path for name in COPIED for path in [root / name, *sorted((root / name).rglob("*"))])
    copied = {path.relative_to(root): path.read_bytes() for path in paths if path.is_file()}
    return copied | {Path(".gitignore"): IGNORED.encode(), Path("suite.schema.json"): suite_schema().encode()}


def write_project(folder: Path) -> list[Path]:
    """Never overwrites, nor mixes an example into a suite of the same name. Gives what was there, and was kept."""
    files = _template()
    units = {name: Path(*name.parts[:2]) for name in files}
    kept = {unit for unit in units.values() if (folder / unit).exists()}
    for name, content in files.items():
        if units[name] not in kept:
            with replacing(folder / name, durable=False) as scratch:
                scratch.write_bytes(content)
    return sorted(kept)
