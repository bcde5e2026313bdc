"""Commands for live judges."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from eval_assets.cli.common import HERE, ProjectOption, SuiteArgument, complain, print_document, printable
from eval_assets.errors import EvalAssetsError, InputError, JudgingError

app = typer.Typer()


@app.command()
def pin(
    suite: SuiteArgument,
    instrument: Annotated[str, typer.Argument(metavar="INSTRUMENT", help="A live judge, or a panel of them.")],
    round_name: Annotated[
        str | None, typer.Argument(metavar="[ROUND]", help="A round's name, or its start. Default: the latest.")
    ] = None,
    project: ProjectOption = HERE,
) -> None:
    """Make a judge round the one that gates rest on."""
    from eval_assets import judging, sql
    from eval_assets.changes import changing
    from eval_assets.release import project_at
    from eval_assets.release.graph import judges_on_disk
    from eval_assets.suite.names import suggestion

    with changing(found := project_at(project), suite), sql.connect() as con:
        chosen = found.suite(suite)
        live = judging.live_judges(chosen)
        members = chosen.config.members(instrument) if instrument in chosen.config.instruments else []
        if not (names := [name for name in members if name in live]):
            raise InputError(f"Suite {suite!r} has no live judge {instrument!r}. {suggestion(instrument, live)}")
        pinned = judging.pin(judges_on_disk(chosen, names, con)[0], round_name)
    for name, (round_pinned, lacking) in pinned.items():
        gap = f" It lacks {lacking:,} calls that the suite asks now; the next run makes them." if lacking else ""
        folder = found.show(chosen.dir)
        typer.echo(printable(f"Pinned round {round_pinned} of {name}.{gap} Run the suite, and commit {folder}/."))


@app.command()
def rewrite(
    suite: SuiteArgument,
    resource: Annotated[str, typer.Option(metavar="NAME", help="The endpoint in resources/ that writes.")],
    model: Annotated[str, typer.Option(metavar="NAME", help="A third model: neither of the probe's judges.")],
    max_tokens: Annotated[int, typer.Option(min=1, help="The cap on each rewrite, thinking included.")] = 8192,
    price: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="IN OUT", min=0, help="Dollars for a million tokens, if the model is not listed."),
    ] = None,
    project: ProjectOption = HERE,
) -> None:
    """Restyle the probe's originals with a third model, and add the rewrites to the frozen set."""
    from eval_assets.analyses.probe.rewrites import update_rewrites
    from eval_assets.changes import changing
    from eval_assets.judging.spending_progress import to_stderr
    from eval_assets.release import project_at
    from eval_assets.suite import Live
    from eval_assets.suite.raters import Price

    if not (resource and model):
        raise InputError("--resource and --model each need a name.")
    own_price = Price(input=price[0], output=price[1]) if price else None
    writer = Live(kind="model", resource=resource, model=model, max_tokens=max_tokens, price=own_price)
    with changing(found := project_at(project), suite):
        done = update_rewrites(found.suite(suite), writer, to_stderr)
    typer.echo(f"Added {done.added:,} rewrites." if done.added else "Added no rewrites.")
    if done.replaced or done.removed:
        typer.echo(f"Replaced {done.replaced:,} whose original changed, and removed {done.removed:,} with none.")
    if done.added or done.replaced:
        typer.echo("Read some before you trust the probe.")
    if stale := done.stale_elsewhere:
        raise InputError(
            f"The originals of {len(stale):,} rewrites in your own files have changed or gone: items "
            f"{', '.join(map(repr, stale[:20]))}. Rewrite or remove those rows, and run `eval-assets freeze {suite}`."
        )
    if done.causes:
        why = ", ".join(f"{count:,} {cause}" for cause, count in done.causes.items())
        raise JudgingError(f"Some outputs got no rewrite: {why}. Ask for those with another --model or --max-tokens.")


def _estimate(project: Path, name: str, rejudge: bool) -> dict[str, Any]:
    """Its figures are the most that a run may cost, and those under `least` the least."""
    from eval_assets import judging, sql
    from eval_assets.release import project_at
    from eval_assets.release.graph import judges_on_disk

    suite = project_at(project).suite(name)
    with sql.connect() as con:
        judges, rule = judges_on_disk(suite, judging.live_judges(suite), con)
        fresh = judging.round_to_rejudge(suite) if rejudge else None
        least, most = judging.estimate_range(judges, fresh, stops_may_move=rule.reads_others)

    def plain(tally: judging.Tally) -> dict[str, Any]:
        return {key: getattr(tally, key) for key in ("calls", "input_tokens", "output_tokens", "cost")}

    def both(names: Sequence[str]) -> dict[str, Any]:
        low, high = (sum((tallies[judge] for judge in names), judging.Tally()) for tallies in (least, most))
        return plain(high) | {"least": plain(low)}

    return both(list(most)) | {
        "instruments": {judge: both([judge]) for judge in most},
        "refused": judging.refusal(suite, least),
    }


def _spending(part: dict[str, Any]) -> str:
    from eval_assets.judging.cost import show_dollars

    cost = "cost unknown" if part["cost"] is None else f"about {show_dollars(part['cost'])}"
    tokens = f"about {part['input_tokens']:,} tokens in and {part['output_tokens']:,} out"
    return f"{part['calls']:,} calls" + (f", {tokens}, {cost}" if part["calls"] else "")


def dry_run(project: Path, suites: Sequence[str], *, rejudge: bool, as_json: bool) -> int:
    """Print what a run would spend, and give the exit code: 3 if a budget would refuse it."""
    from eval_assets.engine.engine import plain_errors
    from eval_assets.release import project_at

    found, errors = {}, {}

    @contextmanager
    def noting_errors() -> Iterator[None]:
        try:
            with plain_errors():
                yield
        except EvalAssetsError as error:
            errors[str(error)] = error.exit_code

    with noting_errors():
        for name in suites or project_at(project).suite_names():
            with noting_errors():
                found[name] = _estimate(project, name, rejudge)
                if refused := found[name].pop("refused"):
                    raise JudgingError(refused)
    if as_json:
        print_document(errors, dry_run=True, suites=found)
    else:
        for name, total in found.items():
            for label, part in [(name, total), *((f"  {judge}", part) for judge, part in total["instruments"].items())]:
                least, most = _spending(part["least"]), _spending(part)
                typer.echo(printable(f"{label}: {most if least == most else f'at least {least}; at most {most}'}"))
    for message in errors:
        complain(message)
    return min(errors.values(), default=0)
