"""Each kind of instrument is one file or folder here. docs/extending.md shows how to add one."""

from pkgutil import resolve_name

from eval_assets.instruments.kind import Kind
from eval_assets.suite import Panel

_LISTED = [
    "votes.RECORDED_VOTES",
    "recorded.RECORDED",
    "votes.live.LIVE_VOTES",
    "live.LIVE",
    "code.CODE",
    "code.RECORDED_CODE",
    "measure.MEASURE",
]
# A panel has no asset, since it is the mean of its members.
KINDS: list[Kind] = [Kind(Panel), *(resolve_name(f"{__name__}.{name}") for name in _LISTED)]
