"""All that a page is made from, with nothing in it that is private to this machine."""

from dataclasses import dataclass
from functools import cached_property

from eval_assets.analyses import ANALYSES
from eval_assets.analyses.analysis import Findings
from eval_assets.dataset.items import ITEMS, Coverage, Covered
from eval_assets.dataset.ratings import HAS_PROMPT, Rated, rated_table
from eval_assets.display.pieces import Remark, Section
from eval_assets.engine import Inputs
from eval_assets.release.decision import Summary
from eval_assets.report.sharing import written_settings
from eval_assets.results import Json

PROMPTS_SHOWN = 5


@dataclass(frozen=True)
class Document:
    summary: Summary
    inputs: Inputs
    """The assets that are current."""
    made_at: str
    made_by: str
    """The version of eval-assets."""
    fingerprint: str = ""
    """That of the bundle, which only a released page has."""

    @property
    def findings(self) -> Findings:
        assert self.summary.findings, "A suite that cannot be read has a page of its own."
        return self.summary.findings

    @cached_property
    def settings(self) -> Json:
        return written_settings(self.findings.config)

    def sections(self) -> list[Section]:
        return [
            *(section for analysis in ANALYSES for section in analysis.sections(self.findings, self.inputs)),
            Section("missing", "Missing values", "report/templates/missing.html"),
            Section("lineage", "Lineage", "report/templates/lineage.html"),
        ]

    def headlines(self) -> list[Remark]:
        return [remark for analysis in ANALYSES for remark in analysis.headlines(self.findings)]

    def alarms(self) -> list[tuple[str, Remark]]:
        """Each with the key of its analysis."""
        remarks = ((analysis.key, remark) for analysis in ANALYSES for remark in analysis.remarks(self.findings))
        return [(key, remark) for key, remark in remarks if isinstance(remark, Remark) and remark.is_alarm]

    @cached_property
    def coverage(self) -> list[tuple[str, str, Coverage]]:
        return [cell for covered in self.inputs.results_with(ITEMS, Covered) for cell in covered.cells()]

    @property
    def gaps(self) -> list[tuple[str, str, Coverage]]:
        return [(s, i, cell) for s, i, cell in self.coverage if cell.scored < cell.outputs or cell.unfinished_ratings]

    @cached_property
    def rated(self) -> dict[str, Rated]:
        """By asset."""
        assets = (asset for asset, record in self.inputs.records.items() if rated_table(record))
        return {asset: self.inputs.result(asset, Rated) for asset in assets}

    def signature(self, asset: str) -> str:
        """How an asset's rows or numbers were made."""
        topics = self.findings.topics_of(asset) if asset in self.findings.stages else ()
        facts = sorted({measure.finding.method or "" for topic in topics for measure in topic.measures} - {""})
        if (rated := self.rated.get(asset)) and (table := rated_table(self.inputs.records[asset])):
            query = f"""SELECT DISTINCT prompt_version FROM {self.inputs.table(table, asset)}
                        WHERE {HAS_PROMPT} ORDER BY 1 LIMIT {PROMPTS_SHOWN}"""
            facts += [f"round {rated.round}"] if rated.round else []
            facts += [f"prompt {row['prompt_version']}" for row in self.inputs.rows(query)]
        return ", ".join(facts)
