"""The command that lists a comparison's items, worst first."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from eval_assets.cli.common import HERE, BundleOption, ProjectOption, SuiteOrBundleArgument, print_document, printable

if TYPE_CHECKING:
    from eval_assets.analyses.analysis import Findings
    from eval_assets.analyses.changes.reading import PairedItem
    from eval_assets.analyses.changes.wording import Wording
    from eval_assets.engine import Inputs

app = typer.Typer()
MOST_ITEMS = 10


@app.command()
def diff(
    suite: SuiteOrBundleArgument,
    comparison: Annotated[
        str | None, typer.Argument(metavar="[COMPARISON]", help="It may be left out if the suite has only one.")
    ] = None,
    project: ProjectOption = HERE,
    whole: Annotated[bool, typer.Option("--all", help="Print every item that changed, with its texts uncut.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every item, as JSON.")] = False,
    bundle: BundleOption = None,
) -> None:
    """List the items of a paired comparison, worst first. Exits 1 if they are not current."""
    from eval_assets.analyses.changes import diffing
    from eval_assets.cli.reading import current_results

    with current_results(project, suite, bundle) as (found, inputs):
        if as_json:
            print_document((), **diffing.diff(found, inputs, comparison).to_dict())
        else:
            typer.echo(printable("\n".join(_lines(found, inputs, comparison, whole))))


def _lines(found: "Findings", inputs: "Inputs", name: str | None, whole: bool) -> Iterator[str]:
    from eval_assets.analyses.changes.diffing import first_items, listable
    from eval_assets.analyses.changes.pairing import Status
    from eval_assets.analyses.changes.wording import Wording

    name, changed = listable(found, name)
    words = Wording(found.config, changed)
    yield f"{name}: {words.says(changed)}"
    titles = {
        Status.WORSE: "Worse, worst first" + f" ({changed.b} → {changed.a})" * words.has_arrows,
        Status.BETTER: "Better",
        Status.MISSING: "With a missing score",
        Status.NOT_COMPARED: "Not compared",
    }
    for status, items in first_items(found, inputs, name, dict.fromkeys(titles, None if whole else MOST_ITEMS)).items():
        if items:
            yield f"\n{titles[status]}"
        for item in items:
            in_full = whole or status == Status.WORSE
            yield from _item_lines(words, item, whole) if in_full else [f"  {_heading(words, item)}"]
        if more := changed.listed(status) - len(items):
            yield f"  and {more:,} more, which --all lists"


def _heading(words: "Wording", item: "PairedItem") -> str:
    moves = "; ".join(words.moves(item))
    return " ".join((f"{item.item_id}: {words.change(item)}" + (f" ({moves})" if moves else "")).split())


def _item_lines(words: "Wording", item: "PairedItem", whole: bool) -> Iterator[str]:
    from eval_assets.cli.reading import labelled_texts

    texts = [(label, text) for label, text in (("input", item.input), ("context", item.context)) if text]
    for system, side in ((words.pair.b, item.b), (words.pair.a, item.a)):
        if side:
            texts.append((system, side.output or ""))
            texts += [("", f"{who}: {text}" if text else who) for who, text in words.reasons(item, side)]
    yield f"\n  {_heading(words, item)}"
    yield from labelled_texts(texts, whole)
