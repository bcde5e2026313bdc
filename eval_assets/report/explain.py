"""From one number back to its design, rows, prompt versions and source files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from eval_assets import sql
from eval_assets.analyses.analysis import Findings
from eval_assets.analyses.claims import MeasureGate, OutcomeGate
from eval_assets.analyses.measures import Measure, Topic
from eval_assets.dataset.frozen import FROZEN
from eval_assets.dataset.items import ITEMS
from eval_assets.dataset.ratings import HAS_PROMPT, Rated, rated_table, ratings_assets
from eval_assets.dataset.votes import VOTES
from eval_assets.display import phrases
from eval_assets.display.charts import Plot
from eval_assets.display.units import Units, count
from eval_assets.engine import Inputs
from eval_assets.errors import InputError
from eval_assets.release.decision import Summary
from eval_assets.report.accounts import gate_accounts
from eval_assets.report.publish import REPORT
from eval_assets.report.snapshot import Snapshot
from eval_assets.store import Record
from eval_assets.suite.names import suggestion

Fact = tuple[str, str]
_PLAIN = Units(4)


@dataclass(frozen=True)
class _Subject:
    title: str
    asset: str
    topic: Topic
    facts: Sequence[Fact] = ()
    plot: Plot | None = None


@dataclass(frozen=True)
class Explanation:
    title: str
    facts: list[Fact]
    current: bool
    topic: Topic
    plot: Plot | None
    """For a gate that could be checked, its interval against its thresholds."""


def explain(snapshot: Snapshot, inputs: Inputs, name: str) -> list[Explanation]:
    """Of all that goes by `name`: a gate and a comparison may share one."""
    subjects = list(_subjects(snapshot.summary))
    found = [subject for key, subject in subjects if key == name]
    if not found and name in snapshot.standings and name != REPORT:
        found = [_Subject(f"The asset {name}", name, Topic(name, name, []))]
    if not found:
        names = {key for key, _ in subjects}
        raise InputError(f"{snapshot.suite.name} has no number named {name!r}. {suggestion(name, names)}")
    return [
        Explanation(s.title, list(_facts(snapshot, s, inputs)), s.asset in inputs.records, s.topic, s.plot)
        for s in found
    ]


def topic_of_gate(found: Findings, name: str) -> tuple[str, str]:
    """The asset and the topic that a gate rests on."""
    gate = found.config.gates[name]
    assert isinstance(gate, MeasureGate | OutcomeGate)
    return gate.tested() if isinstance(gate, OutcomeGate) else gate.target(found.config).place


def _subjects(summary: Summary) -> Iterator[tuple[str, _Subject]]:
    """Each gate, and then each topic, under every name that it has."""
    if not (found := summary.findings):
        return
    topics = {(asset, topic.name): topic for asset in found.stages for topic in found.topics_of(asset)}
    for account in gate_accounts(summary):
        asset, name = topic_of_gate(found, account.name)
        topic = topics.get((asset, name), Topic(name, f"the asset {asset}", []))
        facts = [("Status", f"{account.status}. {account.text}"), ("Rests on", topic.title)]
        yield account.name, _Subject(f"The gate {account.name}", asset, topic, facts, account.plot)
    for (asset, _), topic in topics.items():
        subject = _Subject(topic.title, asset, topic, [topic.note] if topic.note else [])
        yield from ((name, subject) for name in (*topic.aliases, topic.name))


def _facts(snapshot: Snapshot, subject: _Subject, inputs: Inputs) -> Iterator[Fact]:
    yield from subject.facts
    if isinstance(record := snapshot.standings[subject.asset], str):
        yield "Not current", record
        return
    suite, config, topic = snapshot.suite, snapshot.suite.config, subject.topic
    yield from ((measure.label, _number(measure)) for measure in topic.measures)
    designs = {phrases.design(measure.finding) for measure in topic.measures}
    yield from (("Design", design) for design in sorted(designs) if design)
    yield "Asset", f"{record.asset}, version {record.version}, made by run {record.run_id} at {record.created_at}"
    if topic.instruments:
        has_votes = set(topic.instruments) <= set(config.voters())
        yield from (_votes if has_votes else _rows)(suite.name, topic, inputs)
        yield from (("Instrument", f"{name}: {phrases.instrument_is(config, name)}") for name in topic.instruments)
    # A per-item table reads every instrument's ratings, but this number rests only on its own.
    own = [FROZEN, *ratings_assets(config, topic.instruments), subject.asset]
    sources: dict[str, str] = {}
    for asset in dict.fromkeys(own if topic.instruments else _ancestry(inputs.records, subject.asset)):
        if upstream := inputs.records.get(asset):
            sources |= upstream.sources
            yield from (("Warning", f"{asset}: {check.message}") for check in upstream.checks if not check.passed)
            if pinned := rated_table(upstream) and inputs.result(asset, Rated).round:
                yield "Pinned round", f"{asset}: {pinned}"
    yield from (("Source", f"{path} (SHA-256 {digest})") for path, digest in sources.items())
    yield "Source", suite.project.show(suite.dir / "suite.yaml")


def _number(measure: Measure) -> str:
    if not (finding := measure.finding).ok:
        return f"{_PLAIN.interval(finding)}. {finding.reason}"
    estimate, span = _PLAIN.parts(finding)
    said = f"{estimate}, {phrases.level(finding.confidence)} interval {span}; {phrases.size(finding)}"
    return " ".join([f"{said}; {finding.method}.", *phrases.flags(finding), measure.meaning]).rstrip()


def _rows(suite: str, topic: Topic, inputs: Inputs) -> Iterator[Fact]:
    if not any(ITEMS.name in record.tables for record in inputs.records.values()):
        return
    chosen = {"instrument": topic.instruments, "system": topic.systems}
    where = " AND ".join(f"{key} IN ({', '.join(map(sql.literal, names))})" for key, names in chosen.items() if names)
    for row in inputs.rows(
        f"""SELECT system, instrument, count(*) AS outputs, count(DISTINCT item_hash) AS items, count(score) AS scored,
                   coalesce(histogram(cause), MAP {{}}) AS causes,
                   list_sort(list(DISTINCT prompt_version) FILTER ({HAS_PROMPT})) AS prompts
            FROM {inputs.table(ITEMS)} WHERE covered AND {where} GROUP BY 1, 2 ORDER BY 1, 2"""
    ):
        gaps = f" ({phrases.tally(row['causes'])})" if row["causes"] else ""
        prompts = f"; prompt version {', '.join(row['prompts'])}" if row["prompts"] else ""
        scored = f"{row['scored']:,} of {count(row['outputs'], 'output')} scored{gaps}"
        yield "Rows", f"{row['system']} by {row['instrument']}: {scored}, on {count(row['items'], 'item')}{prompts}"
    yield "Query", f"FROM items WHERE suite = {sql.literal(suite)} AND {where}"


def _votes(suite: str, topic: Topic, inputs: Inputs) -> Iterator[Fact]:
    where = f"instrument IN ({', '.join(map(sql.literal, topic.instruments))})"
    if systems := ", ".join(map(sql.literal, topic.systems)):
        where += f" AND a IN ({systems}) AND b IN ({systems})"
    for row in inputs.rows(
        f"""SELECT instrument, count(*) AS due, count(winner) AS votes, count(DISTINCT rater) AS raters,
                   coalesce(histogram(cause), MAP {{}}) AS causes
            FROM {inputs.table(VOTES)} WHERE {where} GROUP BY 1 ORDER BY 1"""
    ):
        gaps = f" ({phrases.tally(row['causes'])})" if row["causes"] else ""
        cast = f"{row['votes']:,} of {count(row['due'], 'vote')} cast{gaps}"
        yield "Rows", f"{row['instrument']}: {cast}, by {count(row['raters'], 'rater')}"
    yield "Query", f"FROM votes WHERE suite = {sql.literal(suite)} AND {where}"


def _ancestry(records: Mapping[str, Record], asset: str) -> Iterator[str]:
    for needed in records[asset].inputs:
        yield from dict.fromkeys(_ancestry(records, needed))
    yield asset
