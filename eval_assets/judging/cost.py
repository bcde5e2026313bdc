"""What calls cost. A price that is not known is None, never zero."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from eval_assets.suite import Live

TYPICAL_REPLY_TOKENS = 200


class Usage(NamedTuple):
    input_tokens: int
    """This includes the cached tokens."""
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


@dataclass(frozen=True)
class Prices:
    settings: Live
    protocol: str
    base_url: str

    @cached_property
    def _provider(self) -> str | None:
        """Who lists the model: the host of `base_url`, or else the protocol's vendor behind a gateway."""
        from genai_prices import Usage as Tokens
        from genai_prices import calc_price

        choices: list[dict[str, Any]] = [{"provider_api_url": self.base_url}, {"provider_id": self.protocol}]
        for choice in choices:
            with suppress(LookupError):
                return str(calc_price(Tokens(input_tokens=1), str(self.settings.model), **choice).provider.id)
        return None

    def of(self, usage: Usage | None, *, batch: bool) -> float | None:
        if usage is None:
            return None
        if own := self.settings.price:
            dollars = (usage.input_tokens * own.input + usage.output_tokens * own.output) / 1e6
            return dollars / 2 if batch else dollars
        if not self._provider:
            return None
        from genai_prices import Usage as Tokens
        from genai_prices import calc_price

        try:
            price = calc_price(
                Tokens(**usage._asdict()),
                str(self.settings.model),
                provider_id=self._provider,
                price_context={"processing": "batch"} if batch else None,
            )
        except ValueError:  # The server's counts contradict each other.
            return None
        # Azure halves a batch's price as OpenAI does, which the list leaves out.
        if batch and self._provider == "azure":
            return (self.of(usage, batch=False) or 0) / 2
        return float(price.total_price)


@dataclass
class Tally:
    """Calls with their tokens and cost, whether estimated or spent."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float = 0.0
    unpriced: int = 0
    """Calls whose cost is unknown, and so not in `dollars`."""

    def add(self, usage: Usage | None, dollars: float | None) -> None:
        self.calls += 1
        self.input_tokens += usage.input_tokens if usage else 0
        self.output_tokens += usage.output_tokens if usage else 0
        self.dollars += dollars or 0.0
        self.unpriced += dollars is None

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    @property
    def cost(self) -> float | None:
        return None if self.unpriced else self.dollars

    def show_cost(self) -> str:
        if self.calls and self.unpriced == self.calls:
            return "cost unknown"
        known = show_dollars(self.dollars)
        return f"{known} and {self.unpriced:,} calls of unknown cost" if self.unpriced else known


def show_dollars(dollars: float) -> str:
    return f"${dollars:.4f}" if 0 < dollars < 0.1 else f"${dollars:,.2f}"
