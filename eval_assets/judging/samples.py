"""The growing random samples of a judge that stops early. They are of items, whatever a call about an item holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import BaseModel


class StoppedAt(BaseModel, frozen=True):
    """Where the last run's judging stopped. Every run works that out again, so it decides nothing by itself."""

    look: int
    basis: str


@dataclass(frozen=True)
class Sample:
    """The items that are due at one look. Each look has those of the look before, and the last has all."""

    look: int
    items: int
    of_items: int
    risk_share: float
    """The share of a gate's risk that this look may take."""
    basis: str
    """A hash of the items and settings that the looks were planned for."""
    units: int
    """How many items, or clusters, it draws."""
    places: Mapping[str, int] = field(repr=False, compare=False)
    """For each item's hash, how many items or clusters are drawn before it."""

    @property
    def is_everything(self) -> bool:
        return self.items == self.of_items

    @property
    def mark(self) -> StoppedAt:
        return StoppedAt(look=self.look, basis=self.basis)

    def __contains__(self, item: str) -> bool:
        return self.is_everything or self.places[item] < self.units

    def __str__(self) -> str:
        return f"{self.items:,} of {self.of_items:,} items"
