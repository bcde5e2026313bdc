"""What every instrument has: one way of grading outputs. Each kind declares its own settings on top of this."""

from collections.abc import Iterator, Mapping, Set
from pathlib import Path
from typing import Any, ClassVar, Literal

from eval_assets.suite.base import Model
from eval_assets.suite.rubric import Grading, Rubric


class Instrument(Model):
    rates: ClassVar[Literal["output", "pair"]] = "output"
    """What one rating is of. Only ratings of one output enter the per-item table and what is computed from it."""
    source_keys: ClassVar[tuple[str, ...]] = ()
    """The keys that say where the ratings come from. Later stages do not see them, since the ratings show it."""

    kind: str | None = None

    @classmethod
    def takes(cls, given: Mapping[str, Any]) -> bool:
        """Whether an entry of suite.yaml with these keys is of this kind."""
        return bool(given.get("kind") == cls.model_fields["kind"].default)

    @classmethod
    def with_paths_from(cls, folder: Path, given: Mapping[str, Any]) -> dict[str, Any]:
        """The keys that `evaluate` was given, with any path that is not a table's taken from `folder`."""
        return dict(given)

    @property
    def asset_prefix(self) -> str:
        """Its ratings are the asset `PREFIX/NAME`."""
        raise NotImplementedError

    @property
    def role(self) -> str:
        """What sentences call it, after "the"."""
        raise NotImplementedError

    @property
    def members(self) -> list[str]:
        """The other instruments that hold its ratings. Most kinds hold their own."""
        return []

    @property
    def is_live(self) -> bool:
        """Whether its ratings are paid for when the suite runs."""
        return False

    def grading(self, rubric: Rubric) -> Grading:
        """Its criteria and scale, given the suite's rubric. A ValueError says what suite.yaml lacks for that."""
        raise NotImplementedError

    def describe(self, grading: Grading) -> Iterator[str]:
        """Sentences that tell a reader of the report how its scores were made."""
        raise NotImplementedError

    def problems(self, grading: Grading) -> Iterator[str]:
        return iter(())

    def cure(self, causes: Set[str]) -> str | None:
        """What to do about scores that are missing for these causes, with no full stop."""
        return None

    def columns_read(self) -> list[str]:
        """The columns of the outputs that it names. A bundle keeps them."""
        return []

    def references(self, criterion: str | None = None) -> list[str]:
        """The columns that hold what an output should be, which must be the same on both sides of a comparison."""
        return []

    def paths(self) -> list[str]:
        """The paths and globs that it names. A bundle hides those that lead out of the project."""
        return []


def describe_scale(grading: Grading) -> Iterator[str]:
    yield f"Scale: {grading.scale}{'; lower is better' if grading.better == 'lower' else ''}."
    if len(grading.criteria) > 1:
        combined = {"all": "must pass all", "any": "scores 1 if it does on any of", "mean": "gets the mean of"}
        yield f"An output {combined[grading.combine]} {len(grading.criteria)} criteria."
