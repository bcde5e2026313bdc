"""From one number back to its design, rows, prompt versions and source files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from eval_assets import sql
from eval_assets.engine import Engine, Inputs, Need
from eval_assets.errors import InputError
from eval_assets.report import wording
from eval_assets.report.publish import REPORT
from eval_assets.report.units import Finding, Units, count
from eval_assets.stages.agreement import AGREEMENT
from eval_assets.stages.findings import Verdicts
from eval_assets.stages.frozen import FROZEN
from eval_assets.stages.gates import summarize
from eval_assets.stages.ladder import LADDER
from eval_assets.stages.probe import PROBE
from eval_assets.stages.ratings import ratings_assets
from eval_assets.stages.scores import SCORES
from eval_assets.store import Record
from eval_assets.suite import Gate, SuiteConfig
from eval_assets.suite.names import suggestion

Fact = tuple[str, str]
_PLAIN = Units(4)


@dataclass(frozen=True)
class _Subject:
    title: str
    asset: str
    findings: Mapping[str, Finding]
    systems: Sequence[str] = ()
    """Whose rows it reads. Empty for all."""
    instruments: Sequence[str] = ()
    facts: Sequence[Fact] = ()


@dataclass(frozen=True)
class Explanation:
    title: str
    facts: list[Fact]
    current: bool


def explain(engine: Engine, name: str) -> list[Explanation]:
    """Of all that goes by `name`: a gate and a comparison may share one."""
    config, verdicts = engine.suite.config, engine.verify_all()
    summary = summarize(config, verdicts)
    subjects = [*_gates(config, summary), *_numbers(config, summary)]
    found = [subject for key, subject in subjects if key == name]
    if not found and name in verdicts and name != REPORT:
        found = [_Subject(f"The asset {name}", name, {})]
    if not found:
        names = {key for key, _ in subjects}
        raise InputError(f"{engine.suite.name} has no number named {name!r}. {suggestion(name, names)}")
    current = {asset: record for asset, record in verdicts.items() if isinstance(record, Record)}
    with engine.inputs([Need(asset) for asset in current], current) as inputs:
        return [
            Explanation(subject.title, list(_facts(engine, subject, verdicts, inputs)), subject.asset in current)
            for subject in found
        ]


def _numbers(config: SuiteConfig, summary: Finding) -> Iterator[tuple[str, _Subject]]:
    for name, asked in config.comparisons.items():
        title = f"The comparison {name}: {asked.a} minus {asked.b}, graded by {asked.instrument}"
        title += f" on {asked.criterion}" if asked.criterion else ""
        found = {"Difference": summary["comparisons"][name]}
        yield name, _Subject(title, f"interval/{name}", found, [asked.a, asked.b], [asked.instrument])
    cells = {*config.asked(), *((system, name) for system, by in summary[SCORES].items() for name in by)}
    for system, name in sorted(cells):
        score = summary[SCORES].get(system, {}).get(name)
        found = {"Score": score, **{f"On {c}": f for c, f in score.get("criteria", {}).items()}} if score else {}
        subject = _Subject(f"The score of {system}, graded by {name}", SCORES, found, [system], [name])
        yield from ((key, subject) for key in (system, f"{system}/{name}"))
    for name, fixed in config.corrected.items():
        found = {"Score": summary["corrected"][name]}
        title = f"The corrected score {name}: what {fixed.labels} would give {fixed.system}"
        yield name, _Subject(title, f"corrected/{name}", found, [fixed.system], [fixed.judge, fixed.labels])
    if (rungs := config.ladder) and (ladder := summary["ladder"]):
        found = {"Gap": ladder["gap"], **{f"{step['from']} to {step['to']}": step for step in ladder["steps"]}}
        found |= {key.replace("_", " ").capitalize(): ladder[key] for key in ladder if "_effect" in key and ladder[key]}
        systems = [rungs.system, *filter(None, [rungs.control])]
        yield "ladder", _Subject(f"The ladder of {rungs.system}", LADDER, found, systems, rungs.rungs)
    if probe := config.probe:
        found, judges = {"Effect": summary[PROBE]}, [probe.judge, probe.control]
        yield PROBE, _Subject("The probe", PROBE, found, [probe.original, probe.rewrite], judges)
    for name in config.instruments:
        among = summary[AGREEMENT].get(name, {})
        found = {metric.capitalize(): among[metric] for metric in ("pairwise", "alpha") if metric in among}
        against = among.get("against", {})
        found |= {f"{metric} against {people}": f for people, by in against.items() for metric, f in by.items()}
        yield f"{AGREEMENT}/{name}", _Subject(f"The agreement of {name}", AGREEMENT, found, (), [name, *against])
    for judge, drift in summary["drift"].items():
        facts = [("Drift", f"{drift['status']}. {drift['reason']}")]
        yield f"drift/{judge}", _Subject(f"The drift of {judge}", f"drift/{judge}", {}, (), [judge], facts)


def _gates(config: SuiteConfig, summary: Finding) -> Iterator[tuple[str, _Subject]]:
    numbers = {(key, subject.asset): subject for key, subject in _numbers(config, summary)}
    for account in wording.gate_accounts(config, summary):
        facts = [("Status", f"{account.status}. {account.text}")]
        rests_on = numbers.get(_gated(config.gates[account.name]), _Subject("the scores", SCORES, {}))
        facts.append(("Rests on", rests_on.title))
        yield account.name, replace(rests_on, title=f"The gate {account.name}", facts=facts)


def _gated(gate: Gate) -> tuple[str, str]:
    """The name and the asset of the number that a gate is about."""
    return {
        "comparison": (str(gate.comparison), f"interval/{gate.comparison}"),
        "system": (f"{gate.system}/{gate.instrument}", SCORES),
        "corrected": (str(gate.corrected), f"corrected/{gate.corrected}"),
        "agreement": (f"{AGREEMENT}/{gate.agreement}", AGREEMENT),
        "gap": ("ladder", LADDER),
        "drift": (f"drift/{gate.drift}", f"drift/{gate.drift}"),
    }[gate.subject]


def _facts(engine: Engine, subject: _Subject, verdicts: Verdicts, inputs: Inputs) -> Iterator[Fact]:
    yield from subject.facts
    if isinstance(record := verdicts[subject.asset], str):
        yield "Not current", record
        return
    for label, finding in subject.findings.items():
        yield label, _number(finding)
    designs = {wording.design(finding) for finding in subject.findings.values()}
    yield from (("Design", design) for design in sorted(designs) if design)
    yield "Asset", f"{record.asset}, version {record.version}, made by run {record.run_id} at {record.created_at}"
    config = engine.suite.config
    if subject.instruments:
        yield from _rows(engine.suite.name, subject, inputs)
        yield from (("Instrument", f"{name}: {wording.instrument_is(config, name)}") for name in subject.instruments)
    # A per-item table reads every instrument's ratings, but this number rests only on its own.
    own = [FROZEN, *ratings_assets(config, subject.instruments), subject.asset]
    sources: dict[str, str] = {}
    for asset in dict.fromkeys(own if subject.instruments else _ancestry(engine, subject.asset)):
        if upstream := inputs.records.get(asset):
            sources |= upstream.sources
            if pinned := "ratings" in upstream.tables and upstream.result.get("round"):
                yield "Pinned round", f"{asset}: {pinned}"
    yield from (("Source", f"{path} (SHA-256 {digest})") for path, digest in sources.items())
    yield "Source", engine.suite.project.show(engine.suite.dir / "suite.yaml")


def _number(finding: Finding) -> str:
    if finding["status"] != "ok":
        return f"{_PLAIN.interval(finding)}. {finding['reason']}"
    estimate, span = _PLAIN.parts(finding)
    said = f"{estimate}, {wording.level(finding['confidence'])} interval {span}; {wording.size(finding)}"
    return " ".join([f"{said}; {finding['method']}.", *wording.flags(finding)])


def _rows(suite: str, subject: _Subject, inputs: Inputs) -> Iterator[Fact]:
    if not any("items" in record.tables for record in inputs.records.values()):
        return
    chosen = {"instrument": subject.instruments, "system": subject.systems}
    where = " AND ".join(f"{key} IN ({', '.join(map(sql.literal, names))})" for key, names in chosen.items() if names)
    for row in inputs.rows(
        f"""SELECT system, instrument, count(*) AS outputs, count(DISTINCT item_hash) AS items, count(score) AS scored,
                   coalesce(histogram(cause), MAP {{}}) AS causes,
                   list_sort(list(DISTINCT prompt_version) FILTER (prompt_version IS NOT NULL)) AS prompts
            FROM {inputs.table("items")} WHERE covered AND {where} GROUP BY 1, 2 ORDER BY 1, 2"""
    ):
        gaps = f" ({wording.tally(row['causes'])})" if row["causes"] else ""
        prompts = f"; prompt version {', '.join(row['prompts'])}" if row["prompts"] else ""
        scored = f"{row['scored']:,} of {count(row['outputs'], 'output')} scored{gaps}"
        yield "Rows", f"{row['system']} by {row['instrument']}: {scored}, on {count(row['items'], 'item')}{prompts}"
    yield "Query", f"FROM items WHERE suite = {sql.literal(suite)} AND {where}"


def _ancestry(engine: Engine, asset: str) -> Iterator[str]:
    for need in engine.nodes[asset].needs:
        yield from dict.fromkeys(_ancestry(engine, need.asset))
    yield asset
