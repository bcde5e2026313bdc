"""What analyses and kinds of instrument declare, put together: the model of suite.yaml and the store's tables."""

import operator
import os
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from pydantic import BeforeValidator, Field, SerializeAsAny, TypeAdapter, create_model

from eval_assets.analyses import ANALYSES
from eval_assets.analyses.claims import AnalysisGate, ThresholdGate
from eval_assets.dataset.frozen import OUTPUTS, REMOVED_OUTPUTS
from eval_assets.dataset.holdout import HELD_OUT
from eval_assets.dataset.items import GRADERS, ITEMS
from eval_assets.dataset.ratings import DRAWN, RATINGS, SAMPLES
from eval_assets.dataset.rulings import RULINGS
from eval_assets.dataset.votes import VOTES
from eval_assets.errors import InputError
from eval_assets.instruments import KINDS
from eval_assets.store.tables import TableSpec, counts, texts
from eval_assets.suite import Instrument, Problem, Project, SuiteConfig, Use
from eval_assets.suite.base import Name

GATE_ROWS = TableSpec(
    "gates", texts("name", "status", "reason") | counts("more_items", "look"), preview="name, status, reason"
)
_OF_ANALYSES = (table for analysis in ANALYSES for table in analysis.tables)
TABLES = {
    t.name: t
    for t in (
        OUTPUTS,
        REMOVED_OUTPUTS,
        RATINGS,
        RULINGS,
        VOTES,
        SAMPLES,
        DRAWN,
        ITEMS,
        GRADERS,
        HELD_OUT,
        *_OF_ANALYSES,
        GATE_ROWS,
    )
}
_GATE_KINDS = {kind.key: kind for analysis in ANALYSES for kind in analysis.gates}
_GATE_KEYS = {key for kind in _GATE_KINDS.values() for key in kind.model_fields}


def gates_of(config: SuiteConfig) -> dict[str, AnalysisGate]:
    return cast(dict[str, AnalysisGate], config.gates)


def _read_gate(data: Any) -> Any:
    """A gate's kind is known by the one key that only that kind has."""
    if not isinstance(data, dict | None):
        return data
    given = {key: value for key, value in (data or {}).items() if value is not None}
    if len(kinds := [kind for key, kind in _GATE_KINDS.items() if key in given]) != 1:
        raise ValueError(f"a gate needs exactly one of: {', '.join(_GATE_KINDS)}.")
    if others := sorted(given.keys() & _GATE_KEYS - kinds[0].model_fields.keys()):
        raise ValueError(f"a `{kinds[0].key}` gate does not take {', '.join(others)}.")
    return kinds[0].model_validate(given)


def _read_instrument(data: Any) -> Any:
    if not isinstance(data, dict | None):
        return data
    given = {key: value for key, value in (data or {}).items() if value is not None}
    if kind := next((kind for kind in KINDS if kind.settings.takes(given)), None):
        return kind.settings.model_validate(data)
    # No kind takes it, so this fails, and says which kinds there are.
    names = dict.fromkeys(["model", "human", *filter(None, (k.settings.model_fields["kind"].default for k in KINDS))])
    return TypeAdapter(dict[str, Literal[*names]]).validate_python({"kind": given["kind"]})  # type: ignore[valid-type]


class _Gates:
    def uses(self, config: SuiteConfig) -> Iterator[Use]:
        return (gate.use(("gates", name)) for name, gate in config.gates.items())

    def problems(self, config: SuiteConfig) -> Iterator[Problem]:
        for name, gate in gates_of(config).items():
            problems = list(gate.problems(config))
            if not problems and isinstance(gate, ThresholdGate):
                (low, high), (threshold,) = gate.target(config).span, gate.bounds(config).thresholds
                problems += (
                    [] if low <= threshold <= high else [f"the threshold {threshold:g} is outside {low:g} to {high:g}."]
                )
            yield from ((("gates", name), problem) for problem in problems)


def _whole_config() -> type[SuiteConfig]:
    any_kind = reduce(operator.or_, _GATE_KINDS.values())
    gate = Annotated[SerializeAsAny[AnalysisGate], BeforeValidator(_read_gate, json_schema_input_type=any_kind)]
    any_settings = reduce(operator.or_, (kind.settings for kind in KINDS))
    instrument = Annotated[
        SerializeAsAny[Instrument], BeforeValidator(_read_instrument, json_schema_input_type=any_settings)
    ]
    keys: dict[str, Any] = {
        analysis.key: (setting.annotation, Field(setting.default, description=setting.description))
        for analysis in ANALYSES
        if (setting := analysis.setting)
    }
    keys["instruments"] = (dict[Name, instrument], Field(min_length=1))
    model: type[SuiteConfig] = create_model("Config", __base__=SuiteConfig, gates=(dict[Name, gate], {}), **keys)
    model.parts = (*ANALYSES, _Gates())
    return model


Config = _whole_config()


def project_at(folder: str | os.PathLike[str]) -> Project:
    root = Path(folder).resolve()
    if not (root / "frozen").is_dir():
        raise InputError(
            f"{root} has no frozen/ folder. Pass --project, or start one with `eval-assets init` or `import`."
        )
    return Project(root, Config)
