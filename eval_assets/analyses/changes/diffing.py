"""One comparison's items in full, for `eval-assets diff` and `Result.diff`."""

from dataclasses import dataclass

from eval_assets.analyses.analysis import Findings
from eval_assets.analyses.changes.counting import CHANGE_ROWS, Changed, pairing_of
from eval_assets.analyses.changes.pairing import COMPARED, Status
from eval_assets.analyses.changes.reading import PairedItem, read_items
from eval_assets.analyses.comparison import COMPARISONS
from eval_assets.engine import Inputs
from eval_assets.errors import InputError, RefusedError
from eval_assets.results import Json, dump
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
    if isinstance(standing := found.standings[f"changes/{name}"], str):
        raise RefusedError(f"The items of {name} are not current. {standing}")
    if (changed := found.result(f"changes/{name}", Changed)).reason:
        raise InputError(changed.reason)
    return name, changed


def stored_items(
    found: Findings, inputs: Inputs, name: str, *statuses: Status, most: int | None = None
) -> list[PairedItem]:
    """A comparison's items that have one of `statuses`, worst first."""
    asset = f"changes/{name}"
    pairs = f"FROM {inputs.table(CHANGE_ROWS, asset)} WHERE status IN {tuple(map(str, statuses))}"
    pairing = pairing_of(inputs, name, found.result(asset, Changed))
    return read_items(inputs, found.config, pairing, pairs if most is None else f"{pairs} ORDER BY place LIMIT {most}")


def diff(found: Findings, inputs: Inputs, name: str | None = None) -> Diff:
    name, changed = listable(found, name)
    items = stored_items(found, inputs, name, *COMPARED, Status.MISSING, Status.NOT_COMPARED)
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
        items=[item for item in items if item.status in COMPARED],
        missing=[item for item in items if item.status == Status.MISSING],
        not_compared=[item for item in items if item.status == Status.NOT_COMPARED],
    )
