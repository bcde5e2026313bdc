"""A suite's dollars for one run. A call is sent only while the most that it can cost is still there."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import contextmanager

from eval_assets.judging.cost import show_dollars
from eval_assets.judging.replies import CallFailedError

LOOK_SECONDS = 0.02


class Purse:
    def __init__(self, cap: float | None) -> None:
        self.cap = cap
        self.spent = 0.0
        self._held: list[float] = []

    @property
    def free(self) -> float:
        return math.inf if self.cap is None else self.cap - self.spent - sum(self._held)

    async def wait_for(self, dollars: float) -> None:
        """Calls under way usually cost less than is held for them, which frees the rest."""
        while dollars > self.free:
            if not self._held:
                raise CallFailedError(
                    "fatal",
                    f"the budget of {show_dollars(self.cap or 0)} is spent as far as it can be: "
                    f"{show_dollars(self.spent)} is used, and the next call could cost {show_dollars(dollars)}. "
                    "Raise budget.dollars, or lower `max_tokens`",
                )
            await asyncio.sleep(LOOK_SECONDS)

    @contextmanager
    def holding(self, dollars: float) -> Iterator[None]:
        self._held.append(dollars)
        try:
            yield
        finally:
            self._held.remove(dollars)
