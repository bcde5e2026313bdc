"""The Dagster names of a suite's things."""

from collections.abc import Iterable
from functools import cached_property

import dagster as dg

from eval_assets.suite.names import readable

SUITE_FILE = "suite.yaml"


class Keys:
    """`assets` are named `stage` or `stage/NAME`; `patterns` are the paths and globs of suite.yaml."""

    def __init__(self, group: str, assets: Iterable[str], patterns: Iterable[str] = ()) -> None:
        self.group = group
        names = [*assets, *(f"file/{pattern}" for pattern in patterns)]
        self._plain = readable(name.partition("/")[2] for name in names if "/" in name)
        self._names = names

    def of(self, asset: str) -> dg.AssetKey:
        stage, _, name = asset.partition("/")
        return dg.AssetKey([self.group, stage, *([self._plain[name]] if name else [])])

    def of_file(self, pattern: str) -> dg.AssetKey:
        return self.of(f"file/{pattern}")

    def step(self, asset: str) -> str:
        return "__".join(self.of(asset).path)

    @cached_property
    def asset_of_step(self) -> dict[str, str]:
        return {self.step(name): name for name in self._names}

    @property
    def job(self) -> str:
        return f"evaluate_{self.group}"
