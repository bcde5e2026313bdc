"""A live judge, and the calls that it has to answer."""

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from eval_assets.conversations import read_turns
from eval_assets.errors import InputError
from eval_assets.judging.calls import Call
from eval_assets.judging.cost import Prices
from eval_assets.judging.pairs import PairPrompt, in_both_orders
from eval_assets.judging.prompt import Prompt, Unshown, digest, with_turns
from eval_assets.judging.samples import Sample
from eval_assets.judging.subjects import OutputStream, OutputToJudge, PairStream, Subject
from eval_assets.readers import column_name
from eval_assets.store.hashing import value_hash
from eval_assets.suite import Live, Resource, Suite, SuiteConfig

# These would replace the question or the reply's format, or let another model answer.
RESERVED_PARAMS = ("model", "messages", "stream", "n", "response_format", "fallbacks", "max_completion_tokens")
VENDORS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}


def compared_by(config: SuiteConfig, judge: str) -> list[tuple[str, str]]:
    """The a and b of each comparison under a judge of pairs. Two systems are listed once, in the first one's order."""
    found: dict[frozenset[str], tuple[str, str]] = {}
    for use in config.uses if judge in config.voters() else ():
        if judge in use.instruments and len(set(use.systems)) == len(use.systems) == 2:
            found.setdefault(frozenset(use.systems), (use.systems[0], use.systems[1]))
    return sorted(found.values(), key=sorted)


def _no_pairs(a: str, b: str, columns: list[str]) -> tuple[()]:
    return ()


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
    pairs: PairStream = _no_pairs
    compared: Sequence[tuple[str, str]] = ()
    """If it votes, the systems that it sets against each other."""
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
    def of(
        cls,
        suite: Suite,
        name: str,
        outputs: OutputStream,
        resource: Resource | None = None,
        pairs: PairStream = _no_pairs,
    ) -> "Judge":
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
        prompt = (PairPrompt if settings.rates == "pair" else Prompt).of(suite, name, identity)
        return cls(suite, name, settings, resource, prompt, outputs, identity, pairs, compared_by(suite.config, name))

    @property
    def votes(self) -> bool:
        """Whether it chooses between two outputs. No earlier release could, so its rounds have no older ways."""
        return self.settings.rates == "pair"

    def spaced_as(self, asked: Sequence[str]) -> "Judge":
        return replace(self, prompt=self.prompt.of(self.suite, self.name, self.identity, asked), asked_before=asked)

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
        if self.votes:
            return self
        prompt = Prompt.of(self.suite, self.name, (), self.asked_before)
        return replace(self, prompt=prompt, is_as_released=True, shows_turns=False)

    @cached_property
    def as_json(self) -> "Judge":
        return replace(self, shows_turns=False)

    @cached_property
    def conversations(self) -> set[tuple[str, str]]:
        """The system and item of each output whose prompt holds a conversation that may have been shown as JSON."""
        return {
            (output.system, output.item_id)
            for output in (() if self.votes else self.outputs(self.prompt.columns))
            if any(read_turns(output.fields.get(column)) is not None for column in self.prompt.columns)
        }

    @cached_property
    def omitted(self) -> list[str]:
        """The columns that today's default prompt would show, and this judge's does not."""
        today = Prompt.of(self.suite, self.name, self.identity) if self.is_as_released else self.prompt
        return sorted(set(today.columns) - set(self.prompt.columns))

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

    def subjects(self, *, only_due: bool = False) -> Iterator[Iterator[Subject]]:
        """For each system or pair of systems in turn, what it may be asked about. Samples are not yet drawn."""
        columns = sorted({*self.prompt.columns, *self.identity})
        for a, b in map(sorted, self.compared):
            yield in_both_orders(self.pairs(a, b, columns), self.prompt.columns, self.identity)
        for system, outputs in groupby(() if self.votes else self.outputs(columns), lambda output: output.system):
            if system in (self.settings.systems or [system]) and (self.wants(system) or not only_due):
                yield map(self._alone, outputs)

    def _alone(self, output: OutputToJudge) -> Subject:
        shown = output._replace(fields=with_turns(output.fields)) if self.shows_turns else output
        return Subject(shown, shown.fields, shown)

    def calls(self, *, only_due: bool = False) -> Iterator[Call]:
        """A system's different items never share a call, even if their prompts are alike: it would count as several."""
        schemas = {question.name: json.dumps(question.schema) for question in self.prompt.questions}
        is_item_shown = set(self.identity) <= set(map(column_name, self.prompt.columns))
        for subjects in self.subjects(only_due=only_due):
            alike: dict[str, dict[str, int]] = {}
            for subject in (subject for subject in subjects if subject.is_asked):
                fields, repeat, of = subject.shown, 0, subject.item
                item = [of.fields.get(column) or "" for column in self.identity]
                if not (is_item_shown and any(item)):
                    items = alike.setdefault(self.prompt.fingerprint(fields), {})
                    # An output with no content is an item of its own, known by its id.
                    repeat = items.setdefault(digest(*item) if any(item) else of.item_id, len(items))
                if only_due and not self.draws(of.item_hash):
                    continue
                shared = self.prompt.shared_part(fields)
                stem = digest(self.setup, shared, *([str(repeat)] if repeat and not self.is_as_released else []))
                for question in self.prompt.questions:
                    own = self.prompt.own_part(fields, question)
                    slot = subject.slot(question.name, digest(stem, own, schemas[question.name]))
                    yield Call(slot, question, shared, own, repeat, of.item_hash)
