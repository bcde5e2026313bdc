"""A live judge, and the calls that it has to answer."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from eval_assets.causes import Cause
from eval_assets.conversations import read_turns
from eval_assets.errors import InputError
from eval_assets.judging.answers import decoys_in
from eval_assets.judging.cost import Prices
from eval_assets.judging.cutting import least_tokens, was_cut
from eval_assets.judging.prompt import JudgeQuestion, Prompt, Unshown, digest, with_turns
from eval_assets.judging.replies import Reply
from eval_assets.judging.samples import Sample
from eval_assets.readers import column_name
from eval_assets.store.hashing import value_hash
from eval_assets.suite import Live, Resource, Suite

# These would replace the question or the reply's format, or let another model answer.
RESERVED_PARAMS = ("model", "messages", "stream", "n", "response_format", "fallbacks", "max_completion_tokens")
VENDORS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}


class OutputToJudge(NamedTuple):
    system: str
    item_id: str
    output_hash: str
    fields: Mapping[str, str | None]
    """The columns that the prompt names, and those that make the item."""
    item_hash: str = ""


OutputStream = Callable[[list[str]], Iterable[OutputToJudge]]
"""Given column names, streams the frozen outputs in the order of system and item_id."""


class Slot(NamedTuple):
    """The rating that a call fills. Systems that gave the same output share a key, and so one verdict."""

    system: str
    item_id: str
    criterion: str
    output_hash: str
    key: str


class SentCall(NamedTuple):
    """What is needed of a call to read its reply. A batch keeps this, and not the prompts."""

    slot: Slot
    question: JudgeQuestion
    input_tokens: int = 0
    least_tokens: int = 0
    decoys: Sequence[object] = ()

    def outcome(self, reply: Reply) -> dict[str, Any]:
        """The score with its evidence, or the cause of there being none."""
        score, evidence, cause = None, None, reply.cause
        if reply.usage and was_cut(reply.usage.input_tokens, self.least_tokens):
            cause = Cause.PROMPT_CUT
        if cause is None:
            try:
                score, evidence = self.question.read(reply.text, self.decoys)
            except ValueError:
                cause = Cause.UNPARSEABLE
        return {"score": score, "cause": cause, "rationale": evidence}


class Call(NamedTuple):
    slot: Slot
    question: JudgeQuestion
    shared_part: str
    own_part: str
    repeat: int = 0
    """How many other items of this system have had the very same prompt."""
    item: str = ""
    """The hash of its item, by which samples are drawn."""

    @property
    def input_tokens(self) -> int:
        """This is estimated from bytes, since scripts that take more bytes also take more tokens."""
        return len((self.shared_part + self.own_part).encode(errors="replace")) * 2 // 7 + 50

    @property
    def asked(self) -> SentCall:
        prompt = self.shared_part + self.own_part
        return SentCall(self.slot, self.question, self.input_tokens, least_tokens(prompt), decoys_in(prompt))


@dataclass(frozen=True)
class Judge:
    suite: Suite
    name: str
    settings: Live
    resource: Resource
    prompt: Prompt
    outputs: OutputStream
    identity: Sequence[str]
    """These columns make an item."""
    unshown: Unshown = Unshown()  # noqa: RUF009
    is_as_released: bool = False
    """Asks as release 0.1 did: without further columns of `identity`, and once for all items with the same prompt."""
    asked_before: Sequence[str] = ()
    """The criteria and prompt files of its pinned verdicts, whose spacing it keeps."""
    shows_turns: bool = True
    """False in a round that began when conversations were shown as the JSON that they came in."""
    wanted: Collection[str] | None = None
    """The systems that it judges now, if not all. It keeps what verdicts it has on the others."""
    samples: Sequence[Sample] = ()
    """If it stops early, the sample of each look."""
    sample: Sample | None = None
    """That of the present look. With none, every item is due."""

    @classmethod
    def of(cls, suite: Suite, name: str, outputs: OutputStream, resource: Resource | None = None) -> "Judge":
        settings = suite.config.live(name)
        if reserved := [key for key in RESERVED_PARAMS if settings.params.get(key) is not None]:
            raise InputError(
                f"{suite.project.show(suite.dir / 'suite.yaml')}: instruments.{name}.params cannot set "
                f"{', '.join(reserved)}. Remove it; `model` and `max_tokens` are keys of the instrument itself."
            )
        removed = {key for key, value in settings.params.items() if value is None}
        if suite.config.budget.dollars is not None and removed >= {"max_tokens", "max_completion_tokens"}:
            raise InputError(
                f"{suite.project.show(suite.dir / 'suite.yaml')}: instruments.{name}.params removes both caps on a "
                "reply, so budget.dollars could not be kept. Take out one of the nulls."
            )
        resource = resource or suite.project.resource(str(settings.resource))
        identity = [column_name(column) for column in suite.config.identity or ("input", "context")]
        return cls(suite, name, settings, resource, Prompt.of(suite, name, identity), outputs, identity)

    def spaced_as(self, asked: Sequence[str]) -> "Judge":
        return replace(self, prompt=Prompt.of(self.suite, self.name, self.identity, asked), asked_before=asked)

    def at(self, sample: Sample | None) -> "Judge":
        return replace(self, sample=sample)

    def at_first_look(self) -> "Judge":
        return self.at(next(iter(self.samples), None))

    @property
    def next_sample(self) -> Sample | None:
        return next(iter(self.samples[self.sample.look :]), None) if self.sample else None

    @property
    def is_selective(self) -> bool:
        """Whether its pinned round may have verdicts that are not due."""
        return bool(self.samples) or self.wanted is not None

    def wants(self, system: str) -> bool:
        return self.wanted is None or system in self.wanted

    def draws(self, item: str) -> bool:
        return self.sample is None or item in self.sample

    @property
    def texts(self) -> list[str]:
        """The user's own words in its prompts."""
        own_template = [self.prompt.template] if self.settings.prompt else []
        return [*own_template, *(question.text for question in self.prompt.questions)]

    @cached_property
    def as_released(self) -> "Judge":
        prompt = Prompt.of(self.suite, self.name, (), self.asked_before)
        return replace(self, prompt=prompt, is_as_released=True, shows_turns=False)

    @cached_property
    def as_json(self) -> "Judge":
        return replace(self, shows_turns=False)

    @cached_property
    def conversations(self) -> set[tuple[str, str]]:
        """The system and item of each output whose prompt holds a conversation."""
        return {
            (output.system, output.item_id)
            for output in self.outputs(self.prompt.columns)
            if any(read_turns(output.fields.get(column)) is not None for column in self.prompt.columns)
        }

    @cached_property
    def omitted(self) -> list[str]:
        """The columns that today's default prompt would show, and this judge's does not."""
        today = Prompt.of(self.suite, self.name, self.identity) if self.is_as_released else self.prompt
        return sorted(set(today.columns) - set(self.prompt.columns))

    def as_asked_in(self, verdicts: Iterable[Mapping[str, Any]]) -> "Judge":
        """A round that release 0.1 asked in its own way stays so: its verdicts would otherwise be bought again."""
        items: dict[tuple[str, str], str] = {}
        repeated = set()
        for row in (row for row in verdicts if row.get("max_tokens") is None):
            if items.setdefault((row["system"], row["key"]), row["item_id"]) != row["item_id"]:
                repeated.add((row["system"], row["key"]))
        released = self.as_released
        if items and released.omitted:
            keys = {key for _, key in items}
            return released if any(call.slot.key in keys for call in released.calls()) else self
        repeats = (call.slot for call in (released.calls() if repeated else ()) if call.repeat)
        return released if any((slot.system, slot.key) in repeated for slot in repeats) else self

    def as_shown_in(self, verdicts: Iterable[Mapping[str, Any]], paid: Iterable[str]) -> "Judge":
        """A round that has graded a conversation as JSON goes on so, and thus grades all systems alike.

        `paid` has the keys of the round's other calls: those in a batch, and those whose verdicts are lost.
        """
        keys, outputs = set(paid), set()
        for row in (row for row in verdicts if not row.get("as_turns")):
            keys.add(row["key"])
            outputs.add((row["system"], row["item_id"], row["output_hash"]))
        if not (self.shows_turns and keys and self.conversations):
            return self
        # A key outlasts a system's name, and an output outlasts a change of `max_tokens`.
        slots = (call.slot for call in self.as_json.calls() if call.slot[:2] in self.conversations)
        has_json = any(slot.key in keys or (slot.system, slot.item_id, slot.output_hash) in outputs for slot in slots)
        return self.as_json if has_json else self

    @property
    def model(self) -> str:
        return str(self.settings.model)

    @property
    def max_tokens(self) -> int:
        """The cap that is sent, which `params` can replace."""
        return cap if isinstance(cap := self.settings.params.get("max_tokens"), int) else self.settings.max_tokens

    @property
    def address_variable(self) -> str:
        return f"{self.resource.protocol.upper()}_BASE_URL"

    @cached_property
    def base_url(self) -> str:
        url = self.resource.base_url or os.environ.get(self.address_variable, "").strip()
        return url.rstrip("/") or VENDORS[self.resource.protocol]

    @cached_property
    def server(self) -> str:
        """A hash stands for the host and path that answer, since verdicts are committed and bundled."""
        return value_hash(re.sub(r"^(\w+://)?([^/]*@)?|\?.*", "", self.base_url))[:12]

    @cached_property
    def prices(self) -> Prices:
        return Prices(self.settings, self.resource.protocol, self.base_url)

    @cached_property
    def setup(self) -> str:
        """A hash of what shapes every call of this judge.

        It rests on the project's files alone, so that no clone's environment can replace the pinned verdicts.
        """
        address = self.resource.base_url and self.base_url
        request = [self.resource.protocol, address, self.model, self.settings.max_tokens, self.settings.params]
        return digest(json.dumps(request, sort_keys=True), self.prompt.version, length=12)

    def due_calls(self) -> Iterator[Call]:
        """Those that must be answered."""
        return self.calls(only_due=True)

    def calls(self, *, only_due: bool = False) -> Iterator[Call]:
        """A system's different items never share a call, even if their prompts are alike: it would count as several."""
        schemas = {question.name: json.dumps(question.schema) for question in self.prompt.questions}
        is_item_shown = set(self.identity) <= set(map(column_name, self.prompt.columns))
        for system, outputs in groupby(
            self.outputs(sorted({*self.prompt.columns, *self.identity})), lambda o: o.system
        ):
            if (self.settings.systems and system not in self.settings.systems) or (only_due and not self.wants(system)):
                continue
            alike: dict[str, dict[str, int]] = {}
            for output in outputs:
                fields, repeat = with_turns(output.fields) if self.shows_turns else output.fields, 0
                item = [fields.get(column) or "" for column in self.identity]
                if not (is_item_shown and any(item)):
                    items = alike.setdefault(digest(*(fields.get(name) or "" for name in self.prompt.columns)), {})
                    # An output with no content is an item of its own, known by its id.
                    repeat = items.setdefault(digest(*item) if any(item) else output.item_id, len(items))
                if only_due and not self.draws(output.item_hash):
                    continue
                shared = self.prompt.shared_part(fields)
                stem = digest(self.setup, shared, *([str(repeat)] if repeat and not self.is_as_released else []))
                for question in self.prompt.questions:
                    own = self.prompt.own_part(fields, question)
                    key = digest(stem, own, schemas[question.name])
                    slot = Slot(system, output.item_id, question.name, output.output_hash, key)
                    yield Call(slot, question, shared, own, repeat, output.item_hash)
