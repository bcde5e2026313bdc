"""The command that says which judge to trust."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from eval_assets.cli.common import HERE, BundleOption, ProjectOption, SuiteOrBundleArgument, print_document, printable

if TYPE_CHECKING:
    from eval_assets.analyses.audit.disagreements import Disagreement
    from eval_assets.analyses.audit.model import Audited
    from eval_assets.suite import Scoring

app = typer.Typer()
MOST_OUTPUTS = 10


@app.command()
def judges(
    suite: SuiteOrBundleArgument,
    judge: Annotated[
        str | None, typer.Argument(metavar="[JUDGE]", help="List the outputs on which this judge and people differ.")
    ] = None,
    project: ProjectOption = HERE,
    whole: Annotated[bool, typer.Option("--all", help="Print every criterion, or every output uncut.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole audit, as JSON.")] = False,
    bundle: BundleOption = None,
) -> None:
    """Measure every judge against people, and say which to use. Exits 1 if the audit is not current."""
    from eval_assets.analyses.audit import current_audit
    from eval_assets.analyses.audit.disagreements import largest
    from eval_assets.cli.reading import current_results
    from eval_assets.results import dump

    with current_results(project, suite, bundle) as (found, inputs):
        audit, most = current_audit(found, judge), None if whole or as_json else MOST_OUTPUTS
        outputs = largest(found.config, audit.people, judge, inputs, most) if judge else []
    if as_json:
        print_document((), **dump(audit), **({"disagreements": dump(outputs)} if judge else {}))
    elif judge:
        typer.echo(printable("\n".join(_disagreements(found.config, audit, judge, outputs, whole))))
    else:
        _print_audit(found.config, audit, suite, whole)


def _print_audit(config: "Scoring", audit: "Audited", suite: str, whole: bool) -> None:
    from eval_assets.analyses.audit import wording
    from eval_assets.cli.summary import open_console, print_section
    from eval_assets.display.texts import command

    console = open_console()
    typer.echo(printable(f"{suite}: {wording.basis(audit)}"))
    for name, judge in audit.judges.items():
        print_section(console, name, wording.judge_lines(judge, criteria=whole), {})
    listing = f"`{command('judges', suite, 'JUDGE')}` lists the outputs on which a judge and people differ."
    typer.echo(printable("\n".join(["", *filter(None, [wording.family_says(audit)]), listing, "", audit.verdict])))


def _disagreements(
    config: "Scoring", audit: "Audited", judge: str, outputs: list["Disagreement"], whole: bool
) -> Iterator[str]:
    from eval_assets.analyses.audit import wording
    from eval_assets.cli.reading import labelled_texts
    from eval_assets.display.units import count

    total = audit.judges[judge].differs
    if total is None:
        yield f"{judge} and {audit.people} score on different scales, so no output can be said to differ."
        return
    hidden = " Held-out items are never listed." if audit.holdout else ""
    yield f"{judge} and {audit.people} differ on {count(total, 'output')}, widest gap first.{hidden}"
    for found in outputs:
        heading = f"{found.item_id} of {found.system}: {wording.scores(config, audit.people, judge, found)}"
        yield f"\n  {' '.join(heading.split())}"
        texts = [("input", found.input), ("context", found.context), ("output", found.output)]
        texts += [
            ("", f"{who}: {words}" if words else who) for who, words in wording.said(config, audit.people, judge, found)
        ]
        yield from labelled_texts([(label, text) for label, text in texts if text], whole)
    if more := total - len(outputs):
        yield f"\n  and {more:,} more, which --all lists"
