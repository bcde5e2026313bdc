"""One comparison's items in full, for `eval-assets diff` and `Result.diff`."""

from collections.abc import Mapping
from dataclasses import dataclass

from eval_assets.analyses.analysis import Findings
from eval_assets.analyses.changes.counting import CHANGES_ASSET, Changed, Counted, pairing_of, scored_rows
from eval_assets.analyses.changes.pairing import COMPARED, Status, leading_items
from eval_assets.analyses.changes.reading import PairedItem, read_items
from eval_assets.analyses.comparison import COMPARISONS
from eval_assets.dataset.holdout import listable_rows
from eval_assets.engine import Inputs
from eval_assets.errors import InputError, RefusedError
from eval_assets.results import IfAny, Json, dump
from eval_assets.suite.names import suggestion


@dataclass(frozen=True, kw_only=True, repr=False)
class Diff:
    """The items of a paired comparison. Its fields are the keys of `eval-assets diff --json`."""

    comparison: str
    a: str
    b: str
    instrument: str
    criterion: str | None
    worse: int
    better: int
    same: int
    not_rated: int
    """How many items are outside the sample that was rated, or were marked n/a."""
    held_out: IfAny[int] = 0
    """How many items are counted but in no list, since they would show people's held-out labels."""
    items: list[PairedItem]
    """Those that are worse, the same and better, in that order and worst first."""
    missing: list[PairedItem]
    """Those that lack a score that was due."""
    not_compared: list[PairedItem]
    """Those that only one of the two systems has."""

    def __repr__(self) -> str:
        return f"<Diff of {self.comparison}: {self.worse} worse, {self.better} better, {self.same} same>"

    def to_dict(self) -> Json:
        """Give what `eval-assets diff --json` prints, as plain values."""
        document: Json = dump(self)
        return document


def listable(found: Findings, name: str | None) -> tuple[str, Changed]:
    """The comparison that is meant, with its counts. It must be paired and current."""
    declared = COMPARISONS.declared(found.config)
    if not declared:
        raise InputError("The suite has no comparison. Add one to suite.yaml, under `comparisons`.")
    if name is None and len(declared) > 1:
        raise InputError(f"The suite has {len(declared)} comparisons. Name one of: {', '.join(declared)}.")
    name = next(iter(declared)) if name is None else name
    if name not in declared:
        raise InputError(f"There is no comparison named {name!r}. {suggestion(name, declared)}")
    if isinstance(standing := found.standings[CHANGES_ASSET], str):
        raise RefusedError(f"The items of {name} are not current. {standing}")
    if (changed := found.result(CHANGES_ASSET, Counted).comparisons[name]).reason:
        raise InputError(changed.reason)
    return name, changed


def first_items(
    found: Findings, inputs: Inputs, name: str, most: Mapping[Status, int | None]
) -> dict[Status, list[PairedItem]]:
    """Of each status, that many of a comparison's items or all, worst first."""
    changed = found.result(CHANGES_ASSET, Counted).comparisons[name]
    wanted = {status: most[status] or changed.listed(status) for status in most if changed.listed(status)}
    items = []
    if wanted:
        pairing = pairing_of(inputs, name, changed)
        rows = scored_rows(inputs, found.config, pairing)
        rows = listable_rows(rows, inputs, found.config, pairing.instrument, pairing.key)
        items = read_items(inputs, found.config, pairing, leading_items(rows, found.config, pairing, wanted))
    return {status: [item for item in items if item.status == status] for status in most}


def diff(found: Findings, inputs: Inputs, name: str | None = None) -> Diff:
    name, changed = listable(found, name)
    items = first_items(found, inputs, name, dict.fromkeys([*COMPARED, Status.MISSING, Status.NOT_COMPARED]))
    return Diff(
        comparison=name,
        a=changed.a,
        b=changed.b,
        instrument=changed.instrument,
        criterion=changed.criterion,
        worse=changed.count(Status.WORSE),
        better=changed.count(Status.BETTER),
        same=changed.count(Status.SAME),
        not_rated=changed.count(Status.NOT_RATED),
        held_out=sum(changed.held_out.values()),
        items=[item for status in COMPARED for item in items[status]],
        missing=items[Status.MISSING],
        not_compared=items[Status.NOT_COMPARED],
    )
