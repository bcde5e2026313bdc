"""How numbers are written: pass rates as percentages, their differences as points, other scales as they are."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from eval_assets.digits import enough_digits, significant_digits
from eval_assets.scoring.finding import Finding
from eval_assets.suite import OpenScale, Scale, VoteScale

MINUS = "\N{MINUS SIGN}"


@dataclass(frozen=True)
class Units:
    digits: int = 2
    percent: bool = False
    signed: bool = False
    """Whether the numbers are differences."""
    unit: str = ""
    any_size: bool = False
    """Whether each number's size decides its digits, as there is no scale to go by."""

    @classmethod
    def of(cls, scale: Scale | None, *, signed: bool = False) -> Self:
        if scale is None:
            return cls(3, signed=signed)
        if isinstance(scale, OpenScale):
            return cls(signed=signed, unit=scale.unit, any_size=True)
        if scale.pass_fail:
            return cls(1, True, signed)
        return cls(max(0, 2 - math.floor(math.log10((scale.high - scale.low) / 2))), signed=signed)

    def number(self, value: float) -> str:
        text = f"{self._scaled(value):{'+' if self.signed else ''}z,.{self._digits(value)}f}"
        return self._finish(text if text.strip("+0.") else text.lstrip("+"))

    def exact(self, value: float) -> str:
        """A threshold or a tick, with only the digits that it has."""
        return self._finish(f"{round(self._scaled(value), 10):{'+' if self.signed and value else ''}z,.10g}")

    @property
    def word(self) -> str:
        return " points" if self.percent and self.signed else ""

    def size(self, value: float) -> str:
        """A margin, which has no direction."""
        text = self.exact(abs(value)).lstrip("+")
        return text + (self.word.removesuffix("s") if text == "1" else self.word)

    def amount(self, finding: Finding) -> str:
        """How large a difference is, for a sentence that gives its direction in words."""
        return self.parts(finding)[0].lstrip(f"+{MINUS}") + self.word

    def resolving(self, finding: Finding, thresholds: Iterable[float]) -> Self:
        """With enough digits that no bound reads as the other, or as a threshold that it differs from."""
        values = [*finding.numbers[1:], *thresholds]
        return replace(self, digits=enough_digits(map(self._scaled, values), self._digits(*values[:2])), any_size=False)

    def parts(self, finding: Finding, thresholds: Iterable[float] = ()) -> tuple[str, str]:
        """The estimate and its range. Without an interval, only a reported mean is shown."""
        if not finding.ok:
            return self.number(
                finding.estimate
            ) if finding.reported and finding.estimate is not None else "", "no interval"
        units = self.resolving(finding, [*thresholds, *([0.0] if self.signed else [])])
        estimate, low, high = map(units.number, finding.numbers)
        return estimate, f"{low} to {high}"

    def interval(self, finding: Finding, thresholds: Iterable[float] = ()) -> str:
        estimate, span = self.parts(finding, thresholds)
        return f"{estimate}{self.word} ({span})" if estimate else span

    def _digits(self, *values: float) -> int:
        return significant_digits(values) if self.any_size else self.digits

    def _scaled(self, value: float) -> float:
        return 100 * value if self.percent else value

    def _finish(self, text: str) -> str:
        suffix = "%" if self.percent and not self.signed else self.unit and f" {self.unit}"
        return text.replace("-", MINUS) + suffix


SHARE = Units(1, percent=True)
COEFFICIENT = Units(2)


def score_text(score: float | None, scale: Scale) -> str:
    """One output's or item's score, with no more digits than it has."""
    if score is None:
        return "no score"
    if scale.pass_fail:
        return {0.0: "fail", 1.0: "pass"}.get(score) or SHARE.exact(round(score, 3))
    if isinstance(scale, VoteScale):
        return {0.0: "lost", 0.5: "tied", 1.0: "won"}.get(score) or f"won {SHARE.exact(round(score, 3))}"
    if scale.is_measure:
        return Units.of(scale).exact(round(score, significant_digits([score]) + 1))
    return Units().exact(round(score, 4) or score)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
