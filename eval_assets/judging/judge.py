"""A live judge, and the calls that it has to answer."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from eval_assets.errors import InputError
from eval_assets.judging.cost import Prices
from eval_assets.judging.cutting import least_tokens
from eval_assets.judging.prompt import Prompt, Question, digest
from eval_assets.store.hashing import value_hash
from eval_assets.suite import Instrument, Resource, Suite

# These would replace the question or the reply's format, or let another model answer.
RESERVED_PARAMS = ("model", "messages", "stream", "n", "response_format", "fallbacks", "max_completion_tokens")
VENDORS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}


class Output(NamedTuple):
    system: str
    item_id: str
    output_hash: str
    fields: Mapping[str, str | None]
    """The columns that the prompt names."""


Outputs = Callable[[list[str]], Iterable[Output]]
"""Given column names, streams the frozen outputs in the order of system and item_id."""


class Slot(NamedTuple):
    """The rating that a call fills. Outputs with the same text share a key, and so one verdict."""

    system: str
    item_id: str
    criterion: str
    output_hash: str
    key: str


class Asked(NamedTuple):
    """What is needed of a call to read its reply. A batch keeps this, and not the prompts."""

    slot: Slot
    question: Question
    input_tokens: int = 0
    least_tokens: int = 0


class Call(NamedTuple):
    slot: Slot
    question: Question
    shared_part: str
    own_part: str

    @property
    def input_tokens(self) -> int:
        """An estimate. Bytes, since scripts that take more bytes also take more tokens."""
        return len((self.shared_part + self.own_part).encode(errors="replace")) * 2 // 7 + 50

    @property
    def id(self) -> str:
        return self.slot.key

    @property
    def asked(self) -> Asked:
        return Asked(self.slot, self.question, self.input_tokens, least_tokens(self.shared_part + self.own_part))


@dataclass(frozen=True)
class Judge:
    suite: Suite
    name: str
    settings: Instrument
    resource: Resource
    prompt: Prompt
    outputs: Outputs

    @classmethod
    def of(cls, suite: Suite, name: str, outputs: Outputs, resource: Resource | None = None) -> "Judge":
        settings = suite.config.instruments[name]
        if reserved := [key for key in RESERVED_PARAMS if settings.params.get(key) is not None]:
            raise InputError(
                f"{suite.project.show(suite.dir / 'suite.yaml')}: instruments.{name}.params cannot set "
                f"{', '.join(reserved)}. Remove it; `model` and `max_tokens` are keys of the instrument itself."
            )
        resource = resource or suite.project.resource(str(settings.resource))
        return cls(suite, name, settings, resource, Prompt.of(suite, name), outputs)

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
        """Who answers: a hash of the host and path, since verdicts are committed and bundled."""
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

    def calls(self) -> Iterator[Call]:
        schemas = {question.name: json.dumps(question.schema) for question in self.prompt.questions}
        for output in self.outputs(self.prompt.columns):
            if self.settings.systems and output.system not in self.settings.systems:
                continue
            shared = self.prompt.shared_part(output.fields)
            stem = digest(self.setup, shared)
            for question in self.prompt.questions:
                own = self.prompt.own_part(output.fields, question)
                key = digest(stem, own, schemas[question.name])
                yield Call(
                    Slot(output.system, output.item_id, question.name, output.output_hash, key), question, shared, own
                )
