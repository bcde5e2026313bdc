"""The questions that an instrument's ratings were given for. A rating counts only for the one that was asked."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Self

from pydantic import BaseModel

from eval_assets.store.hashing import value_hash
from eval_assets.store.ledger import Ledger
from eval_assets.suite import Recorded, Suite, SuiteFolder


class Wording(BaseModel, frozen=True):
    criterion: str
    text: str | None = None
    scale: str

    @property
    def hash(self) -> str:
        """The `question_hash`. Its letter keeps a spreadsheet from taking it for a number."""
        return "q" + value_hash([self.criterion, self.text, self.scale])[:7]

    def __str__(self) -> str:
        return f"{f'“{self.text}”' if self.text else 'no text'} ({self.scale})"


class Rewording(BaseModel):
    old: str
    new: str
    on: date


class Loss(BaseModel):
    system: str
    rater: str
    ratings: int
    on: date


class History(BaseModel):
    instrument: str = ""
    origin: str = ""
    """A hash of where its own ratings are, by which it is known under a new name."""
    wordings: dict[str, Wording] = {}
    """By hash, oldest first."""
    reworded: list[Rewording] = []
    """The pairs that `freeze --reworded` declared to be one question."""
    sheets: dict[str, list[str]] = {}
    """The questions on each form that `labels export` sent out, by the form's hash."""
    losses: list[Loss] = []
    """The vanished ratings that `freeze` accepted."""


def origin_of(instrument: Recorded) -> str:
    return value_hash([instrument.ratings, instrument.where])[:12] if instrument.ratings else ""


def history_of(suite: SuiteFolder, instrument: str) -> Ledger[History]:
    return Ledger(suite, f"questions/{instrument}", History)


@dataclass(frozen=True)
class Questions:
    ledger: Ledger[History]
    history: History
    present: dict[str, str]
    """By criterion, the hash of the question that suite.yaml asks now."""

    @classmethod
    def of(cls, suite: Suite, instrument: str) -> Self:
        ledger = history_of(suite, instrument)
        history, present = ledger.read_or_empty(), {}
        for name, criterion in suite.config.grading(instrument).criteria.items():
            text = unicodedata.normalize("NFC", " ".join((criterion.text or "").split()))
            # A pass is 1 on the scale from 0 to 1, so allowing partial credit asks nothing new.
            scale = " to ".join(f"{end:.15g}" for end in criterion.scale.bounds)
            wording = Wording(criterion=name, text=text or None, scale=scale)
            history.wordings.setdefault(wording.hash, wording)
            present[name] = wording.hash
        history.instrument, history.origin = instrument, origin_of(suite.config.recorded(instrument))
        # A sheet from release 0.1.0 has no form's hash, and asked the questions that are seen first.
        history.sheets.setdefault("", list(present.values()))
        return cls(ledger, history, present)

    def save(self) -> None:
        self.ledger.write(self.history)

    def all_of(self, criterion: str) -> list[str]:
        """Every question that was asked under this name, oldest first."""
        return [key for key, wording in self.history.wordings.items() if wording.criterion == criterion]

    def accepted(self, criterion: str) -> list[str]:
        """The present question, and those that it is a rewording of."""
        same = [self.present[criterion]]
        for known in same:
            pairs = ((link.old, link.new) for link in self.history.reworded)
            same += dict.fromkeys(key for pair in pairs if known in pair for key in pair if key not in same)
        return same

    def first(self, criterion: str) -> str:
        """The question that imported labels which name none are taken to be of."""
        return self.all_of(criterion)[0]

    @property
    def form(self) -> str:
        """A hash of all the present questions, which each row of a sheet carries."""
        return value_hash(sorted(self.present.values()))[:6]

    def on_form(self, form: str, criterion: str) -> str | None:
        """The question that a sheet asked under this name, if it asked one."""
        asked = self.present.values() if form == self.form else self.history.sheets.get(form, ())
        return next((key for key in self.all_of(criterion) if key in asked), None)

    def reword(self, rated: set[str], rated_twice: Callable[[str, Sequence[str]], bool]) -> list[Rewording]:
        """Declare each present question the same as the one before it, unless outputs have been rated for both."""
        in_use, links = rated.union(*self.history.sheets.values()), []
        for name, present in self.present.items():
            accepted = self.accepted(name)
            if any(link.new == present for link in self.history.reworded):
                continue
            before = [key for key in self.all_of(name) if key not in accepted and key in in_use]
            if before and not rated_twice(before[-1], accepted):
                links.append(Rewording(old=before[-1], new=present, on=datetime.now(UTC).date()))
        self.history.reworded += links
        self.save()
        return links

    def rewordings(self) -> list[str]:
        """A sentence for each rewording by which ratings count today."""
        wordings, counting = self.history.wordings, {key for name in self.present for key in self.accepted(name)}
        return [
            f"On {link.on}, ratings of {wordings[link.old].criterion!r} given for {wordings[link.old]} were kept "
            f"for {wordings[link.new]}."
            for link in self.history.reworded
            if link.new in counting
        ]
